package io.busbar.collectives.spark.internal.gang;

import java.util.Arrays;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * The state of one gang, on the driver. A gang is a stage of ordinary tasks that must start, fail
 * and finish together, as in gang scheduling. Spark retries and speculates on single tasks, so the
 * gang numbers its own attempts, and never mixes the tasks of two. Not thread-safe.
 *
 * <pre>
 * FORMING --(every rank has joined)--> RUNNING --(every rank has finished)--> FINISHED
 *    ^                                    |
 *    +----------(a rank fails)------------+     and the next attempt begins
 * </pre>
 */
final class Gang {
  /** What a task that asks to join is to do. */
  enum Command {
    START,
    WAIT,
    /** Give the slot back, without counting as a failure. */
    YIELD,
    /**
     * The rank cannot run in this attempt of the stage any more, so the whole stage must run again.
     */
    RERUN_STAGE
  }

  private enum Phase {
    FORMING,
    RUNNING,
    FINISHED
  }

  private static final class Member {
    final long task;
    final int attemptNumber;
    boolean finished;
    boolean ended;
    boolean succeeded;
    boolean failedInCollective;

    Member(long task, int attemptNumber) {
      this.task = task;
      this.attemptNumber = attemptNumber;
    }
  }

  /** By rank. A task stays here until it ends, also when its attempt has failed. */
  private final @Nullable Member[] members;

  private Phase phase = Phase.FORMING;
  private int attemptNumber;
  private int joined;
  private int finished;
  private @Nullable String lastFailure;
  private boolean failedLate;

  /** The last attempt in which a rank was lost, or failed for a reason of its own. */
  private int lastAttemptWithCause = -1;

  Gang(int size) {
    members = new Member[size];
  }

  int size() {
    return members.length;
  }

  int joined() {
    return joined;
  }

  int attemptNumber() {
    return attemptNumber;
  }

  boolean isForming() {
    return phase == Phase.FORMING;
  }

  /**
   * Answers a task that wants to be a rank. It asks again for as long as it is told to wait.
   *
   * @param hasTurn whether the gang may hold slots while it lacks others
   * @param mayYield whether the task has waited long enough for a gang that fits to have formed
   */
  Command join(int rank, long task, boolean hasTurn, boolean mayYield) {
    Member member = members[rank];
    if (member != null && member.task != task) {
      return answerToDuplicate(member, mayYield);
    }
    if (member == null || member.attemptNumber != attemptNumber) {
      member = new Member(task, attemptNumber);
      members[rank] = member;
      phase = ++joined == members.length ? Phase.RUNNING : Phase.FORMING;
    }
    if (phase != Phase.FORMING) {
      return Command.START;
    }
    if (!hasTurn && mayYield) {
      members[rank] = null;
      joined--;
      return Command.YIELD;
    }
    return Command.WAIT;
  }

  /**
   * Records that a rank has finished, and returns whether it may end.
   *
   * @param atOnce whether it will not wait for the others, after which none can be retried
   */
  boolean finish(int rank, int attempt, boolean atOnce) {
    Member member = members[rank];
    if (attempt != attemptNumber || member == null) {
      return false;
    }
    finished += member.finished ? 0 : 1;
    member.finished = true;
    phase = atOnce || finished == members.length ? Phase.FINISHED : phase;
    return phase == Phase.FINISHED;
  }

  /** Ends an attempt for all its ranks. Only the first reason is kept. */
  void fail(int attempt, String reason) {
    if (failureOf(attempt) != null) {
      return;
    }
    lastFailure = reason;
    if (phase == Phase.FINISHED) {
      failedLate = true;
      return;
    }
    phase = Phase.FORMING;
    attemptNumber++;
    joined = 0;
    finished = 0;
  }

  /**
   * Notes that one rank is the cause of an attempt's failure, so that the others' failures need not
   * count.
   */
  void noteCause(int attempt) {
    lastAttemptWithCause = Math.max(lastAttemptWithCause, attempt);
  }

  /**
   * Records that a rank has failed in a collective call, and returns whether another caused that.
   */
  boolean isVictim(int rank, int attempt) {
    Member member = members[rank];
    if (member != null && member.attemptNumber == attempt) {
      member.failedInCollective = true;
    }
    return lastAttemptWithCause == attempt;
  }

  /** Returns why an attempt has failed, or null. */
  @Nullable String failureOf(int attempt) {
    return attempt != attemptNumber || failedLate ? lastFailure : null;
  }

  /**
   * Records that a task has ended, or that the output of one that succeeded is lost.
   *
   * @param failure null if it succeeded
   */
  void ended(long task, @Nullable String failure) {
    for (int rank = 0; rank < members.length; rank++) {
      Member member = members[rank];
      if (member == null || member.task != task) {
        continue;
      }
      member.ended = true;
      member.succeeded = failure == null;
      if (member.attemptNumber == attemptNumber && phase == Phase.FORMING) {
        joined--;
      } else if (failure != null && (phase != Phase.FINISHED || !member.finished)) {
        fail(member.attemptNumber, "rank " + rank + " was lost: " + failure);
        if (!member.failedInCollective) {
          noteCause(member.attemptNumber);
        }
      }
      members[rank] = phase == Phase.FINISHED ? member : null;
    }
  }

  /** Answers a task whose rank another has: a speculative copy, or a retry. */
  private Command answerToDuplicate(Member holder, boolean mayYield) {
    if (phase == Phase.FORMING) {
      return mayYield ? Command.YIELD : Command.WAIT;
    }
    if (holder.succeeded) {
      return mayYield ? Command.YIELD : Command.WAIT;
    }
    // Until all have ended, one of them might yet hand in its output.
    return holder.ended
            && Arrays.stream(members).filter(Objects::nonNull).allMatch(member -> member.ended)
        ? Command.RERUN_STAGE
        : Command.WAIT;
  }
}
