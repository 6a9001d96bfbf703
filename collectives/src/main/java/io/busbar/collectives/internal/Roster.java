package io.busbar.collectives.internal;

import java.io.Serializable;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.IntPredicate;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * The driver's view of one group. Ranks that disagree may never exchange a message, so each reports
 * here when it has waited a while, and learns whether to go on. Its size does not depend on how
 * many calls are made. Thread-safe.
 */
public final class Roster {
  /**
   * A rank, as it introduces itself.
   *
   * @param sharesMemory whether it can map the memory of others on its host
   * @param gpu Spark's address of its GPU, or nothing
   */
  public record Member(
      String executorId,
      String executorName,
      String host,
      boolean sharesMemory,
      String gpu,
      long mailbox)
      implements Serializable {
    public Member at(long otherMailbox) {
      return new Member(executorId, executorName, host, sharesMemory, gpu, otherMailbox);
    }
  }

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

  /** The last calls of the ranks that have left. */
  private final Map<Integer, List<Call>> left = new HashMap<>();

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
    if (call.operation().isPointToPoint()) {
      return waitingForOne(rank, call);
    }
    latest[rank] = call;
    for (int other = 0; other < members.length && failure == null; other++) {
      Call theirs = latest[other];
      if (theirs != null && theirs.number() == call.number() && !theirs.equals(call)) {
        failure = Call.disagreement(describe(rank), call, describe(other), theirs);
      } else if (left.containsKey(other) && isBehind(other, call)) {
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
  public synchronized boolean leave(int rank, List<Call> lastCalls, @Nullable String reason) {
    latest[rank] =
        lastCalls.stream()
            .filter(call -> !call.operation().isPointToPoint())
            .findAny()
            .orElse(null);
    left.put(rank, lastCalls);
    if (failure == null && reason != null) {
      failure = describe(rank) + " failed: " + reason;
    }
    return left.size() == members.length;
  }

  private Verdict waitingForOne(int rank, Call call) {
    int other = call.argument();
    List<Call> lastCalls = left.get(other);
    if (lastCalls == null) {
      return new Verdict(failure, List.of(other), List.of());
    }
    Call.Operation needed =
        call.operation() == Call.Operation.SEND ? Call.Operation.RECEIVE : Call.Operation.SEND;
    if (failure == null
        && lastCalls.stream()
            .noneMatch(
                theirs ->
                    theirs.operation() == needed
                        && theirs.argument() == rank
                        && theirs.number() - call.number() >= 0)) {
      failure =
          describe(other)
              + " left without the "
              + needed
              + " for "
              + call.name()
              + " of "
              + describe(rank)
              + ".";
    }
    return new Verdict(failure, List.of(), List.of());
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
