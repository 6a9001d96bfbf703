package io.busbar.collectives.internal;

import static org.assertj.core.api.Assertions.assertThat;

import io.busbar.collectives.internal.Schedule.Step;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.BitSet;
import java.util.HashMap;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

/**
 * Runs schedules on symbols. A send completes only once it has met its receive, so a schedule that
 * ends here cannot deadlock, whatever a transport buffers.
 */
class AlgorithmsTest {
  private static IntStream sizes() {
    return IntStream.concat(IntStream.rangeClosed(1, 130), IntStream.of(1000, 1024));
  }

  /** Which inputs a value holds, and a hash of the order in which they were combined. */
  private record Value(BitSet inputs, long shape) {
    static Value of(int rank) {
      BitSet inputs = new BitSet();
      inputs.set(rank);
      return new Value(inputs, rank);
    }

    Value combine(Value other) {
      if (inputs.intersects(other.inputs)) {
        throw new AssertionError("counted twice: " + inputs + " and " + other.inputs);
      }
      BitSet union = (BitSet) inputs.clone();
      union.or(other.inputs);
      return new Value(union, mix(mix(shape) + mix(other.shape)));
    }

    private static long mix(long value) {
      return new SplittableRandom(value).nextLong();
    }
  }

  @Test
  void theButterflyGivesEveryRankEveryInputOnceInTheFewestRounds() {
    sizes()
        .forEach(
            size -> {
              assertAllReduced(run(size, 2, rank -> Algorithms.butterfly(rank, size, 2)));
              assertThat(Algorithms.butterfly(0, size, 1).rounds())
                  .hasSize(32 - Integer.numberOfLeadingZeros(size - 1));
            });
  }

  @Test
  void theRingGivesEveryRankEveryInputOnce() {
    sizes()
        .forEach(
            size -> {
              int count = size < 200 ? 2 * size + 3 : 5;
              assertAllReduced(run(size, count, rank -> Algorithms.ring(rank, size, count)));
            });
  }

  @Test
  void aBroadcastReachesEveryRank() {
    sizes()
        .forEach(
            size -> {
              for (int root : new int[] {0, size / 2, size - 1}) {
                assertThat(
                        Arrays.stream(
                                run(size, 1, rank -> Algorithms.broadcast(rank, size, root, 1)))
                            .map(row -> row[0]))
                    .containsOnly(Value.of(root));
              }
            });
  }

  private static void assertAllReduced(Value[][] values) {
    assertThat(values[0]).allMatch(value -> value.inputs.cardinality() == values.length);
    assertThat(Arrays.stream(values).filter(row -> !Arrays.equals(row, values[0]))).isEmpty();
  }

  private static final class Message {
    Value[] values;
    boolean received;
  }

  private static final class Rank {
    Iterator<List<Step>> rounds;
    List<Step> round;
    List<Message> messages;
  }

  private static Value[][] run(int size, int count, IntFunction<Schedule> algorithm) {
    Value[][] values = new Value[size][count];
    Rank[] ranks = new Rank[size];
    for (int r = 0; r < size; r++) {
      Arrays.fill(values[r], Value.of(r));
      ranks[r] = new Rank();
      ranks[r].rounds = algorithm.apply(r).rounds().iterator();
    }
    Map<Integer, ArrayDeque<Message>> unmatched = new HashMap<>();
    for (boolean moved = true; moved; ) {
      moved = false;
      for (int r = 0; r < size; r++) {
        Rank rank = ranks[r];
        if (rank.round == null && rank.rounds.hasNext()) {
          rank.round = rank.rounds.next();
          rank.messages = new ArrayList<>();
          for (Step step : rank.round) {
            boolean send = step.action() == Schedule.Action.SEND;
            int pair = send ? r * size + step.peer() : step.peer() * size + r;
            rank.messages.add(
                post(unmatched.computeIfAbsent(pair, p -> new ArrayDeque<>()), step, values[r]));
          }
          moved = true;
        }
        if (rank.round != null
            && rank.messages.stream().allMatch(m -> m.received && m.values != null)) {
          finishRound(rank, values[r]);
          moved = true;
        }
      }
    }
    assertThat(ranks).as("no rank is stuck").allMatch(rank -> rank.round == null);
    return values;
  }

  private static Message post(ArrayDeque<Message> unmatched, Step step, Value[] own) {
    boolean send = step.action() == Schedule.Action.SEND;
    boolean meets = !unmatched.isEmpty() && unmatched.peek().received == send;
    Message message = meets ? unmatched.remove() : new Message();
    if (!meets) {
      unmatched.add(message);
    }
    if (send) {
      message.values =
          Arrays.copyOfRange(
              own, (int) step.range().start(), (int) (step.range().start() + step.range().count()));
    } else {
      message.received = true;
    }
    return message;
  }

  private static void finishRound(Rank rank, Value[] own) {
    for (int i = 0; i < rank.round.size(); i++) {
      Step step = rank.round.get(i);
      Value[] came = rank.messages.get(i).values;
      if (came.length != step.range().count()) {
        throw new AssertionError(came.length + " elements came for " + step);
      }
      for (int e = 0; e < came.length && step.action() != Schedule.Action.SEND; e++) {
        int at = (int) step.range().start() + e;
        own[at] = step.action() == Schedule.Action.REDUCE ? own[at].combine(came[e]) : came[e];
      }
    }
    rank.round = null;
  }
}
