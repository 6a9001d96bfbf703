package io.busbar.collectives.internal.group;

import java.io.Serializable;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Detects, on the driver, that the ranks of one group disagree or that one has gone. Thread-safe.
 *
 * <p>Ranks that are in different calls may never exchange a message, and would hang. So a rank that
 * has waited a while reports its call here, and learns whether to go on. A rank that only sends
 * never waits, so each also reports when it leaves. The state does not grow with the number of
 * calls, and a rank is compared only with those that it has exchanged messages with.
 */
public final class GroupCoordinator {
  /**
   * What a rank tells the others when it joins.
   *
   * @param memory equal for ranks that can map each other's memory; empty if it can map none
   * @param gpu the UUID of its GPU, or empty
   */
  public record Member(
      String executorId,
      String executorName,
      String host,
      String memory,
      String gpu,
      long mailbox,
      long inbox)
      implements Serializable {
    public Member at(long otherMailbox, long otherInbox) {
      return new Member(executorId, executorName, host, memory, gpu, otherMailbox, otherInbox);
    }
  }

  /** The ranks that a wait is for: their number, and the first few. */
  public record Missing(int count, List<Integer> named) implements Serializable {
    static final int MAX_NAMED = 10;
    static final Missing NONE = new Missing(0, List.of());

    public static Missing of(int rank) {
      return new Missing(1, List.of(rank));
    }

    static Missing of(List<? extends Set<Integer>> groups) {
      return new Missing(
          groups.stream().mapToInt(Set::size).sum(),
          groups.stream().flatMap(Set::stream).limit(MAX_NAMED).toList());
    }

    public boolean isEmpty() {
      return count == 0;
    }
  }

  /**
   * The answer to a rank that waits.
   *
   * @param failure why the wait can never end, or null
   * @param missing the ranks that have not been seen to get as far
   * @param members all ranks, in the answer to a join that completes the group; else empty
   */
  public record WaitStatus(@Nullable String failure, Missing missing, List<Member> members)
      implements Serializable {}

  private final @Nullable Member[] members;
  private final TreeSet<Integer> absent = new TreeSet<>();
  private final RankProgress progress;
  private final @Nullable MessageCounts[] countsByRank;

  /** The last calls of the ranks that make no more. */
  private final Map<Integer, List<CollectiveCall>> finalCalls = new HashMap<>();

  /** The sends that each rank has made over a connection that broke. */
  private final Map<Integer, List<CollectiveCall>> sendsInDoubt = new HashMap<>();

  private final Set<Integer> left = new HashSet<>();

  /** For each rank, those that it has exchanged messages with, by either's account. */
  private final Map<Integer, Set<Integer>> partners = new HashMap<>();

  /**
   * One-sided writes are not counted by peer, so once any are used, all pairs of ranks are
   * compared.
   */
  private boolean usesOneSidedWrites;

  /** Of the ranks that make no more calls, the one that stopped earliest, or -1. */
  private int firstToStop = -1;

  private @Nullable String failure;

  public GroupCoordinator(int size) {
    members = new Member[size];
    IntStream.range(0, size).forEach(absent::add);
    progress = new RankProgress(size);
    countsByRank = new MessageCounts[size];
  }

  public static String describe(int rank, @Nullable Member member) {
    return "rank " + rank + (member == null ? "" : " (" + member.executorName() + ")");
  }

  public synchronized WaitStatus join(int rank, Member member) {
    members[rank] = member;
    absent.remove(rank);
    return new WaitStatus(
        failure, Missing.of(List.of(absent)), absent.isEmpty() ? List.of(members) : List.of());
  }

  public synchronized WaitStatus waiting(
      int rank,
      CollectiveCall call,
      List<CollectiveCall> doubtfulSends,
      MessageCounts messageCounts) {
    sendsInDoubt.put(rank, doubtfulSends);
    if (call.operation().isPointToPoint()) {
      return waitingForOne(rank, call);
    }
    progress.set(rank, call);
    note(rank, messageCounts);
    if (failure == null) {
      failure =
          progress
              .conflictingCall(call)
              .map(
                  conflicting ->
                      CollectiveCall.disagreement(
                          describe(rank),
                          call,
                          describe(conflicting.getKey()),
                          conflicting.getValue()))
              .orElse(null);
    }
    if (failure == null && firstToStop >= 0 && isBehind(finalCollective(firstToStop), call)) {
      failure =
          describe(firstToStop)
              + howItLeft(firstToStop)
              + ", and never called "
              + call.name()
              + ". Every rank must make the same calls.";
    }
    failure = failure != null ? failure : firstAmongPartners(rank, other -> imbalance(rank, other));
    return new WaitStatus(failure, progress.behind(call), List.of());
  }

  /** A rank will make no calls after these, which may not have started. */
  public synchronized void closing(int rank, List<CollectiveCall> lastCalls) {
    finalCalls.put(rank, lastCalls);
    lastCalls.stream()
        .filter(call -> call.operation() == CollectiveCall.Operation.SEND)
        .forEach(send -> pair(rank, send.argument()));
    CollectiveCall earliest = firstToStop < 0 ? null : finalCollective(firstToStop);
    if (firstToStop < 0 || (earliest != null && isBehind(finalCollective(rank), earliest))) {
      firstToStop = rank;
    }
  }

  /**
   * Records that a rank has left, and returns the mismatch that this reveals, if the group has not
   * failed before.
   */
  public synchronized @Nullable String leave(
      int rank,
      List<CollectiveCall> lastCalls,
      MessageCounts messageCounts,
      @Nullable String reason) {
    closing(rank, lastCalls);
    progress.set(rank, finalCollective(rank));
    note(rank, messageCounts);
    left.add(rank);
    if (failure == null && reason != null) {
      failure = describe(rank) + " failed: " + reason;
    }
    if (failure != null) {
      return null;
    }
    failure = firstAmongPartners(rank, other -> imbalance(rank, other));
    failure =
        failure != null ? failure : firstAmongPartners(rank, other -> unreceived(rank, other));
    failure =
        failure != null ? failure : firstAmongPartners(rank, other -> unreceived(other, rank));
    return failure;
  }

  public synchronized boolean haveAllLeft() {
    return left.size() == members.length;
  }

  /** Returns the mismatch that two ranks' message counts reveal, or null. */
  private @Nullable String imbalance(int rank, int other) {
    String mismatch = unanswered(rank, other);
    return mismatch != null ? mismatch : unanswered(other, rank);
  }

  /**
   * The counts were taken at different times, so they prove a mismatch only if the other rank has
   * passed the call.
   */
  private @Nullable String unanswered(int rank, int other) {
    MessageCounts ours = countsByRank[rank];
    MessageCounts theirs = countsByRank[other];
    if (ours == null || theirs == null) {
      return null;
    }
    for (CollectiveCall call : ours.unanswered(rank, theirs, other).toList()) {
      CollectiveCall instead = theirs.callNumbered(call.number());
      if (instead != null && !instead.equals(call)) {
        return CollectiveCall.disagreement(describe(rank), call, describe(other), instead);
      }
      CollectiveCall now = theirs.latest();
      if (left.contains(other) || (now != null && isBehind(call, now))) {
        return describe(rank)
            + " called "
            + call
            + ", but "
            + describe(other)
            + (left.contains(other) ? howItLeft(other) : " went on to " + now)
            + ", and had no part in it. Every rank must make the same calls.";
      }
    }
    return null;
  }

  /**
   * Returns an error if both ranks have left and a send between them was never received, or else
   * null.
   */
  private @Nullable String unreceived(int sender, int receiver) {
    if (left.contains(sender) && left.contains(receiver)) {
      for (CollectiveCall call : finalCalls.getOrDefault(sender, List.of())) {
        if (call.operation() == CollectiveCall.Operation.SEND
            && call.argument() == receiver
            && !answers(finalCalls.getOrDefault(receiver, List.of()), sender, call)) {
          return leftWithoutCounterpart(sender, call);
        }
      }
    }
    return null;
  }

  private String howItLeft(int rank) {
    CollectiveCall last = finalCollective(rank);
    return " left " + (last == null ? "without a call" : "after " + last.name());
  }

  private String leftWithoutCounterpart(int rank, CollectiveCall call) {
    return describe(call.argument())
        + " left without the "
        + counterpart(call)
        + " for "
        + call.name()
        + " of "
        + describe(rank)
        + ".";
  }

  private void note(int rank, MessageCounts messageCounts) {
    countsByRank[rank] = messageCounts;
    usesOneSidedWrites |= messageCounts.oneSidedCalls() > 0;
    messageCounts.partners().forEach(other -> pair(rank, other));
  }

  private void pair(int rank, int other) {
    partners.computeIfAbsent(rank, none -> new TreeSet<>()).add(other);
    partners.computeIfAbsent(other, none -> new TreeSet<>()).add(rank);
  }

  private @Nullable String firstAmongPartners(
      int rank, IntFunction<@Nullable String> mismatchWith) {
    IntStream others =
        usesOneSidedWrites
            ? IntStream.range(0, members.length)
            : partners.getOrDefault(rank, Set.of()).stream().mapToInt(Integer::intValue);
    return others.mapToObj(mismatchWith).filter(Objects::nonNull).findFirst().orElse(null);
  }

  private WaitStatus waitingForOne(int rank, CollectiveCall call) {
    int other = call.argument();
    List<CollectiveCall> lastCalls = finalCalls.get(other);
    if (failure == null && lastCalls != null && !answers(lastCalls, rank, call)) {
      failure = leftWithoutCounterpart(rank, call);
    }
    boolean reached =
        left.contains(other) || answers(sendsInDoubt.getOrDefault(other, List.of()), rank, call);
    return new WaitStatus(failure, reached ? Missing.NONE : Missing.of(other), List.of());
  }

  /** Returns whether a rank with these last calls has got to the other half of a rank's call. */
  private static boolean answers(List<CollectiveCall> lastCalls, int rank, CollectiveCall call) {
    return lastCalls.stream()
        .anyMatch(
            theirs ->
                theirs.operation() == counterpart(call)
                    && theirs.argument() == rank
                    && !isBehind(theirs, call));
  }

  private static CollectiveCall.Operation counterpart(CollectiveCall call) {
    return call.operation() == CollectiveCall.Operation.SEND
        ? CollectiveCall.Operation.RECEIVE
        : CollectiveCall.Operation.SEND;
  }

  private @Nullable CollectiveCall finalCollective(int rank) {
    return finalCalls.getOrDefault(rank, List.of()).stream()
        .filter(call -> !call.operation().isPointToPoint())
        .findAny()
        .orElse(null);
  }

  private static boolean isBehind(@Nullable CollectiveCall theirs, CollectiveCall call) {
    return theirs == null || theirs.number() - call.number() < 0;
  }

  private String describe(int rank) {
    return describe(rank, members[rank]);
  }
}
