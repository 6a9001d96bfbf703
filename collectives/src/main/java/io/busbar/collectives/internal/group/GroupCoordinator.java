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
 * The driver's view of one group. Ranks that disagree may never exchange a message, so each reports
 * here when it has waited a while, and learns whether to go on. Some never wait, so each also
 * reports when it leaves. Its size does not depend on how many calls are made, and a rank is
 * compared only with those that it has had to do with. Thread-safe.
 */
public final class GroupCoordinator {
  /**
   * A rank, as it introduces itself.
   *
   * @param memory the same for ranks that can map each other's memory, or nothing if it can map
   *     none
   * @param gpu the UUID of its GPU, or nothing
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

  /** Some ranks: how many, and the first few. */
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
  public record Verdict(@Nullable String failure, Missing missing, List<Member> members)
      implements Serializable {}

  private final @Nullable Member[] members;
  private final TreeSet<Integer> absent = new TreeSet<>();
  private final RankProgress standings;
  private final @Nullable MessageCounts[] tallies;

  /** The last calls of the ranks that make no more. */
  private final Map<Integer, List<CollectiveCall>> finalCalls = new HashMap<>();

  /** The sends that each rank has made over a connection that broke. */
  private final Map<Integer, List<CollectiveCall>> sendsInDoubt = new HashMap<>();

  private final Set<Integer> left = new HashSet<>();

  /** For each rank, those that it has exchanged messages with, by either's account. */
  private final Map<Integer, Set<Integer>> partners = new HashMap<>();

  /** Slots join every pair of ranks, but only in a group on one host. */
  private boolean usesSlots;

  /** Of the ranks that make no more calls, the one that stopped earliest, or -1. */
  private int firstToStop = -1;

  private @Nullable String failure;

  public GroupCoordinator(int size) {
    members = new Member[size];
    IntStream.range(0, size).forEach(absent::add);
    standings = new RankProgress(size);
    tallies = new MessageCounts[size];
  }

  public static String describe(int rank, @Nullable Member member) {
    return "rank " + rank + (member == null ? "" : " (" + member.executorName() + ")");
  }

  public synchronized Verdict join(int rank, Member member) {
    members[rank] = member;
    absent.remove(rank);
    return new Verdict(
        failure, Missing.of(List.of(absent)), absent.isEmpty() ? List.of(members) : List.of());
  }

  public synchronized Verdict waiting(
      int rank,
      CollectiveCall call,
      List<CollectiveCall> doubtfulSends,
      MessageCounts messageCounts) {
    sendsInDoubt.put(rank, doubtfulSends);
    if (call.operation().isPointToPoint()) {
      return waitingForOne(rank, call);
    }
    standings.set(rank, call);
    note(rank, messageCounts);
    if (failure == null) {
      failure =
          standings
              .rivalOf(call)
              .map(
                  rival ->
                      CollectiveCall.disagreement(
                          describe(rank), call, describe(rival.getKey()), rival.getValue()))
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
    return new Verdict(failure, standings.behind(call), List.of());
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

  /** Returns the mistake that this rank's leaving shows, if the group has not failed before. */
  public synchronized @Nullable String leave(
      int rank,
      List<CollectiveCall> lastCalls,
      MessageCounts messageCounts,
      @Nullable String reason) {
    closing(rank, lastCalls);
    standings.set(rank, finalCollective(rank));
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

  /** Returns the mistake that two ranks' tallies show, or null. */
  private @Nullable String imbalance(int rank, int other) {
    String mistake = unanswered(rank, other);
    return mistake != null ? mistake : unanswered(other, rank);
  }

  /** Tallies are of different moments, so the other must be known to have passed the call. */
  private @Nullable String unanswered(int rank, int other) {
    MessageCounts ours = tallies[rank];
    MessageCounts theirs = tallies[other];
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

  /** Returns the mistake of a sender and a receiver that have both left, or null. */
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
    tallies[rank] = messageCounts;
    usesSlots |= messageCounts.slotRuns() > 0;
    messageCounts.partners().forEach(other -> pair(rank, other));
  }

  private void pair(int rank, int other) {
    partners.computeIfAbsent(rank, none -> new TreeSet<>()).add(other);
    partners.computeIfAbsent(other, none -> new TreeSet<>()).add(rank);
  }

  private @Nullable String firstAmongPartners(int rank, IntFunction<@Nullable String> mistakeWith) {
    IntStream others =
        usesSlots
            ? IntStream.range(0, members.length)
            : partners.getOrDefault(rank, Set.of()).stream().mapToInt(Integer::intValue);
    return others.mapToObj(mistakeWith).filter(Objects::nonNull).findFirst().orElse(null);
  }

  private Verdict waitingForOne(int rank, CollectiveCall call) {
    int other = call.argument();
    List<CollectiveCall> lastCalls = finalCalls.get(other);
    if (failure == null && lastCalls != null && !answers(lastCalls, rank, call)) {
      failure = leftWithoutCounterpart(rank, call);
    }
    boolean reached =
        left.contains(other) || answers(sendsInDoubt.getOrDefault(other, List.of()), rank, call);
    return new Verdict(failure, reached ? Missing.NONE : Missing.of(other), List.of());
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
