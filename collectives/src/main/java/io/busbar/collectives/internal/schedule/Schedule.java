package io.busbar.collectives.internal.schedule;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * What one rank does in a collective, as data. It may first copy a range of its input to its
 * output. Then the steps of each round run together, and all sends of a round carry what was there
 * before it. A round's reductions have one range, and are made in their order; where that range is
 * sent too, the sends come first.
 *
 * <p>Between two ranks, the nth send meets the nth receive.
 */
public record Schedule(@Nullable Copy copy, List<Round> rounds) {
  /** What a step does with its range, which is in the output unless this says otherwise. */
  public enum Action {
    SEND,
    SEND_INPUT,
    /** Overwrites the range. */
    RECEIVE,
    /** Combines what comes with the range. */
    REDUCE;

    public boolean sends() {
      return this == SEND || this == SEND_INPUT;
    }
  }

  /** A copy from a range of the input, to the output from an element on. */
  public record Copy(Range from, long to) {}

  /** One message. */
  public record Step(Action action, int peer, Range range) {}

  /**
   * Steps that run together.
   *
   * @param inPlace whether a range is both sent and reduced into
   * @param repeatsPeers whether two steps go to one rank, or come from one
   * @param averages whether its last reduction also divides by the number of ranks, which only host
   *     memory allows
   */
  public record Round(List<Step> steps, boolean inPlace, boolean repeatsPeers, boolean averages) {}

  /**
   * Turns an allreduce of sums into one of averages. A rank divides only the sums that it
   * completes, before it sends them on. A sum is complete if no later round writes to its range.
   */
  Schedule averaging() {
    Deque<Round> changed = new ArrayDeque<>();
    List<Range> writtenLater = new ArrayList<>();
    for (int i = rounds.size() - 1; i >= 0; i--) {
      Round round = rounds.get(i);
      boolean completes =
          round.steps.stream()
              .filter(step -> step.action == Action.REDUCE)
              .anyMatch(step -> writtenLater.stream().noneMatch(step.range::overlaps));
      changed.addFirst(new Round(round.steps, round.inPlace, round.repeatsPeers, completes));
      round.steps.stream()
          .filter(step -> !step.action.sends())
          .forEach(step -> writtenLater.add(step.range));
    }
    return new Schedule(copy, List.copyOf(changed));
  }

  /** Collects rounds. */
  static final class Builder {
    private final List<Round> rounds = new ArrayList<>();
    private @Nullable Copy copy;

    Builder copy(Range from, long to) {
      copy = new Copy(from, to);
      return this;
    }

    Builder round(Step... steps) {
      return round(List.of(steps));
    }

    Builder round(List<Step> steps) {
      boolean inPlace = false;
      for (Step send : steps) {
        for (Step other : steps) {
          inPlace |=
              send.action == Action.SEND
                  && !other.action.sends()
                  && send.range.overlaps(other.range);
        }
      }
      if (!steps.isEmpty()) {
        long directions =
            steps.stream()
                .map(step -> step.action.sends() ? step.peer : ~step.peer)
                .distinct()
                .count();
        rounds.add(new Round(List.copyOf(steps), inPlace, directions < steps.size(), false));
      }
      return this;
    }

    Schedule build() {
      return new Schedule(copy, List.copyOf(rounds));
    }
  }

  public static Step send(int to, Range range) {
    return new Step(Action.SEND, to, range);
  }

  public static Step sendInput(int to, Range range) {
    return new Step(Action.SEND_INPUT, to, range);
  }

  public static Step receive(int from, Range range) {
    return new Step(Action.RECEIVE, from, range);
  }

  static Step reduce(int from, Range range) {
    return new Step(Action.REDUCE, from, range);
  }

  /** Returns a schedule of one round. */
  public static Schedule of(List<Step> steps) {
    return new Builder().round(steps).build();
  }
}
