package io.busbar.collectives.internal;

import java.io.Serializable;
import java.util.BitSet;
import java.util.List;
import java.util.function.IntPredicate;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * The driver's view of one group. Ranks that disagree may never exchange a message, so each reports
 * here when it has waited a while, and learns whether to go on. Its size is that of the group,
 * however many calls are made. Thread-safe.
 */
public final class Roster {
  /** A rank, as it introduces itself. */
  public record Member(String executorId, String executorName, long mailbox)
      implements Serializable {}

  /**
   * The answer to a rank that waits.
   *
   * @param failure why the wait can never end, or null
   * @param missing the ranks that have not been seen to get as far
   * @param members all ranks, in the answer to a join that completes the group; else empty
   */
  public record Verdict(@Nullable String failure, List<Integer> missing, List<Member> members)
      implements Serializable {}

  private final @Nullable Member[] members;
  private final @Nullable Call[] latest;
  private final BitSet left = new BitSet();
  private @Nullable String failure;

  public Roster(int size) {
    members = new Member[size];
    latest = new Call[size];
  }

  public static String describe(int rank, @Nullable Member member) {
    return "rank " + rank + (member == null ? "" : " (" + member.executorName() + ")");
  }

  public synchronized Verdict join(int rank, Member member) {
    members[rank] = member;
    List<Integer> missing = ranks(other -> members[other] == null);
    return new Verdict(failure, missing, missing.isEmpty() ? List.of(members) : List.of());
  }

  public synchronized Verdict waiting(int rank, Call call) {
    latest[rank] = call;
    for (int other = 0; other < members.length && failure == null; other++) {
      Call theirs = latest[other];
      if (theirs != null && theirs.number() == call.number() && !theirs.equals(call)) {
        failure = Call.disagreement(describe(rank), call, describe(other), theirs);
      } else if (left.get(other) && isBehind(other, call)) {
        failure =
            describe(other)
                + " left "
                + (theirs == null ? "without a call" : "after " + theirs.name())
                + ", and never called "
                + call.name()
                + ". Every rank must make the same calls.";
      }
    }
    return new Verdict(failure, ranks(other -> isBehind(other, call)), List.of());
  }

  /** Returns whether every rank has now left. */
  public synchronized boolean leave(int rank, @Nullable Call lastCall, @Nullable String reason) {
    latest[rank] = lastCall;
    left.set(rank);
    if (failure == null && reason != null) {
      failure = describe(rank) + " failed: " + reason;
    }
    return left.cardinality() == members.length;
  }

  private boolean isBehind(int rank, Call call) {
    Call theirs = latest[rank];
    return theirs == null || theirs.number() - call.number() < 0;
  }

  private List<Integer> ranks(IntPredicate test) {
    return IntStream.range(0, members.length).filter(test).boxed().toList();
  }

  private String describe(int rank) {
    return describe(rank, members[rank]);
  }
}
