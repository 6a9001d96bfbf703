package io.busbar.collectives.spark.internal.gang;

import java.util.Arrays;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * The driver's view of ranks that run as ordinary tasks. It lets them start together and end
 * together, and keeps apart the tries that Spark's retries and speculation bring. Not thread-safe.
 *
 * <pre>
 * FORMING --(every seat is taken)--> RUNNING --(every rank has finished)--> FINISHED
 *    ^                                  |
 *    +---------(a rank fails)-----------+     and the next try begins
 * </pre>
 */
final class Gang {
  /** What a task that asks for a seat is to do. */
  enum Order {
    START,
    WAIT,
    /** Give the slot back, without counting as a failure. */
    YIELD,
    /** Nothing in this attempt of the stage can give its result any more. */
    ALONE
  }

  private enum Phase {
    FORMING,
    RUNNING,
    FINISHED
  }

  private static final class Seat {
    final long task;
    final int tryNumber;
    boolean finished;
    boolean ended;
    boolean succeeded;
    boolean blamesOthers;

    Seat(long task, int tryNumber) {
      this.task = task;
      this.tryNumber = tryNumber;
    }
  }

  /** A task keeps its seat until it ends, also when its try has failed. */
  private final @Nullable Seat[] seats;

  private Phase phase = Phase.FORMING;
  private int tryNumber;
  private int seated;
  private int finished;
  private @Nullable String lastFailure;
  private boolean failedLate;

  /** The last try in which a rank was lost, or failed for a reason of its own. */
  private int tryWithACause = -1;

  Gang(int size) {
    seats = new Seat[size];
  }

  int size() {
    return seats.length;
  }

  int seated() {
    return seated;
  }

  int tryNumber() {
    return tryNumber;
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
  Order join(int rank, long task, boolean hasTurn, boolean mayYield) {
    Seat seat = seats[rank];
    if (seat != null && seat.task != task) {
      return answerToACopy(seat, mayYield);
    }
    if (seat == null || seat.tryNumber != tryNumber) {
      seat = new Seat(task, tryNumber);
      seats[rank] = seat;
      phase = ++seated == seats.length ? Phase.RUNNING : Phase.FORMING;
    }
    if (phase != Phase.FORMING) {
      return Order.START;
    }
    if (!hasTurn && mayYield) {
      seats[rank] = null;
      seated--;
      return Order.YIELD;
    }
    return Order.WAIT;
  }

  /**
   * Hears that a rank has finished, and returns whether it may end.
   *
   * @param atOnce whether it will not wait for the others, so that none can be tried again
   */
  boolean finish(int rank, int ofTry, boolean atOnce) {
    Seat seat = seats[rank];
    if (ofTry != tryNumber || seat == null) {
      return false;
    }
    finished += seat.finished ? 0 : 1;
    seat.finished = true;
    phase = atOnce || finished == seats.length ? Phase.FINISHED : phase;
    return phase == Phase.FINISHED;
  }

  /** Ends a try for all its ranks. Only the first reason is kept. */
  void fail(int ofTry, String reason) {
    if (failureOf(ofTry) != null) {
      return;
    }
    lastFailure = reason;
    if (phase == Phase.FINISHED) {
      failedLate = true;
      return;
    }
    phase = Phase.FORMING;
    tryNumber++;
    seated = 0;
    finished = 0;
  }

  /** Notes that one rank is the cause of a try's failure, so that the others need take no blame. */
  void noteCause(int ofTry) {
    tryWithACause = Math.max(tryWithACause, ofTry);
  }

  /**
   * Hears of a rank that has failed in a collective call, and returns whether another caused that.
   */
  boolean isVictim(int rank, int ofTry) {
    Seat seat = seats[rank];
    if (seat != null && seat.tryNumber == ofTry) {
      seat.blamesOthers = true;
    }
    return tryWithACause == ofTry;
  }

  /** Returns why a try has failed, or null. */
  @Nullable String failureOf(int ofTry) {
    return ofTry != tryNumber || failedLate ? lastFailure : null;
  }

  /**
   * Hears that a task has ended, or that the output of one that succeeded is lost.
   *
   * @param failure null if it succeeded
   */
  void ended(long task, @Nullable String failure) {
    for (int rank = 0; rank < seats.length; rank++) {
      Seat seat = seats[rank];
      if (seat == null || seat.task != task) {
        continue;
      }
      seat.ended = true;
      seat.succeeded = failure == null;
      if (seat.tryNumber == tryNumber && phase == Phase.FORMING) {
        seated--;
      } else if (failure != null && (phase != Phase.FINISHED || !seat.finished)) {
        fail(seat.tryNumber, "rank " + rank + " was lost: " + failure);
        if (!seat.blamesOthers) {
          noteCause(seat.tryNumber);
        }
      }
      seats[rank] = phase == Phase.FINISHED ? seat : null;
    }
  }

  /** Answers a task whose rank another has: a speculative copy, or a retry. */
  private Order answerToACopy(Seat holder, boolean mayYield) {
    if (phase == Phase.FORMING) {
      return mayYield ? Order.YIELD : Order.WAIT;
    }
    if (holder.succeeded) {
      return mayYield ? Order.YIELD : Order.WAIT;
    }
    // Until all have ended, one of them might yet hand in its output.
    return holder.ended
            && Arrays.stream(seats).filter(Objects::nonNull).allMatch(seat -> seat.ended)
        ? Order.ALONE
        : Order.WAIT;
  }
}
