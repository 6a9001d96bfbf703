package io.busbar.collectives.internal.schedule;

import static org.assertj.core.api.Assertions.assertThat;

import io.busbar.collectives.internal.schedule.Schedule.Action;
import io.busbar.collectives.internal.schedule.Schedule.Round;
import io.busbar.collectives.internal.schedule.Schedule.Step;
import java.util.Arrays;
import java.util.BitSet;
import java.util.List;
import java.util.Objects;
import java.util.SplittableRandom;
import java.util.function.IntFunction;
import java.util.function.IntUnaryOperator;
import java.util.stream.IntStream;

/**
 * Runs schedules on symbols. A send completes only once it has met its receive, and each round goes
 * in two chunks, one after the other. So what ends here cannot deadlock in the engine, whatever a
 * transport buffers and however a step is cut.
 */
final class Symbols {
  /**
   * An element of some ranks' inputs.
   *
   * @param shape a hash of the order in which they were combined
   * @param adjacent whether only neighbouring ranks have been combined
   */
  record Value(BitSet ranks, int element, long shape, boolean adjacent) {
    static Value of(int rank, long element) {
      BitSet ranks = new BitSet();
      ranks.set(rank);
      return new Value(ranks, (int) element, rank, true);
    }

    Value combine(Value other) {
      if (ranks.intersects(other.ranks) || element != other.element) {
        throw new AssertionError(this + " was combined with " + other);
      }
      BitSet union = (BitSet) ranks.clone();
      union.or(other.ranks);
      boolean gapless = union.length() - union.nextSetBit(0) == union.cardinality();
      return new Value(
          union,
          element,
          mix(mix(shape) + mix(other.shape)),
          adjacent && other.adjacent && gapless);
    }

    private static long mix(long value) {
      return new SplittableRandom(value).nextLong();
    }
  }

  private static final class Message {
    Value[] values;
    boolean received;

    /** The next unmatched message of the same pair of ranks. */
    Message next;
  }

  private static final class Rank {
    List<Round> rounds;
    Value[] input;
    Value[] output;

    /** Counts chunks: two for each round. */
    int at;

    Message[] messages;
  }

  /** By sender and receiver, the oldest message that has only its send or only its receive. */
  private final Message[][] unmatched;

  private final Rank[] ranks;

  private Symbols(int size) {
    unmatched = new Message[size][size];
    ranks = new Rank[size];
  }

  /** Returns each rank's output, which is also its input. */
  static Value[][] inPlace(int size, int count, IntFunction<Schedule> schedules) {
    return run(size, rank -> count, null, schedules);
  }

  /** Returns each rank's output. */
  static Value[][] run(
      int size,
      IntUnaryOperator inputs,
      IntUnaryOperator outputs,
      IntFunction<Schedule> schedules) {
    Symbols symbols = new Symbols(size);
    for (int r = 0; r < size; r++) {
      Rank rank = new Rank();
      symbols.ranks[r] = rank;
      Schedule schedule = schedules.apply(r);
      int own = r;
      rank.rounds = schedule.rounds();
      rank.input =
          IntStream.range(0, inputs.applyAsInt(r))
              .mapToObj(i -> Value.of(own, i))
              .toArray(Value[]::new);
      rank.output = outputs == null ? rank.input : new Value[outputs.applyAsInt(r)];
      if (schedule.copy() != null) {
        Range from = schedule.copy().from();
        System.arraycopy(
            rank.input,
            (int) from.start(),
            rank.output,
            (int) schedule.copy().to(),
            (int) from.count());
      }
    }
    for (boolean moved = true; moved; ) {
      moved = false;
      for (int r = 0; r < size; r++) {
        while (symbols.advance(r)) {
          moved = true;
        }
      }
    }
    assertThat(symbols.ranks)
        .as("no rank is stuck")
        .allMatch(rank -> rank.at == 2 * rank.rounds.size());
    return Arrays.stream(symbols.ranks).map(rank -> rank.output).toArray(Value[][]::new);
  }

  private boolean advance(int r) {
    Rank rank = ranks[r];
    if (rank.at == 2 * rank.rounds.size()) {
      return false;
    }
    List<Step> steps = rank.rounds.get(rank.at / 2).steps();
    if (rank.messages == null) {
      rank.messages = new Message[steps.size()];
      for (int i = 0; i < steps.size(); i++) {
        rank.messages[i] = post(r, steps.get(i));
      }
      return true;
    }
    for (Message message : rank.messages) {
      if (!message.received || message.values == null) {
        return false;
      }
    }
    if (rank.at++ % 2 == 1) {
      for (int i = 0; i < steps.size(); i++) {
        take(rank.output, steps.get(i), rank.messages[i].values);
      }
    }
    rank.messages = null;
    return true;
  }

  private Message post(int r, Step step) {
    boolean sends = step.action().sends();
    Message message = sends ? match(r, step.peer(), true) : match(step.peer(), r, false);
    if (sends) {
      Value[] source = step.action() == Action.SEND ? ranks[r].output : ranks[r].input;
      int start =
          (int)
              Objects.checkFromIndexSize(step.range().start(), step.range().count(), source.length);
      message.values = Arrays.copyOfRange(source, start, start + (int) step.range().count());
    } else {
      message.received = true;
    }
    return message;
  }

  /** Takes the oldest message that waits for this send or receive, or else queues a new one. */
  private Message match(int from, int to, boolean sends) {
    Message oldest = unmatched[from][to];
    if (oldest != null && oldest.received == sends) {
      unmatched[from][to] = oldest.next;
      return oldest;
    }
    Message message = new Message();
    if (oldest == null) {
      unmatched[from][to] = message;
    } else {
      Message last = oldest;
      while (last.next != null) {
        last = last.next;
      }
      last.next = message;
    }
    return message;
  }

  private static void take(Value[] output, Step step, Value[] came) {
    if (came.length != step.range().count()) {
      throw new AssertionError(came.length + " elements came for " + step);
    }
    for (int i = 0; i < came.length && !step.action().sends(); i++) {
      int at = (int) step.range().start() + i;
      output[at] = step.action() == Action.REDUCE ? output[at].combine(came[i]) : came[i];
    }
  }
}
