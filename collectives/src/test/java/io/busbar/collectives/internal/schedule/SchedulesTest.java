package io.busbar.collectives.internal.schedule;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.busbar.collectives.internal.schedule.Symbols.Value;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashSet;
import java.util.List;
import java.util.Random;
import java.util.Set;
import java.util.function.IntConsumer;
import java.util.function.IntFunction;
import java.util.function.IntUnaryOperator;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Checks every schedule, for 1 to 130 ranks; with {@code --slow}, for 1,000 and 1,024 too. */
class SchedulesTest {
  private static final Tuning AUTO = tuning(Algorithm.AUTO, false);

  private static final int MOST_RANKS = Boolean.getBoolean("busbar.test.slow") ? 1024 : 130;

  private static void forEachSize(IntConsumer check) {
    // The two large sizes take the longest, so they stand at the ends, and go to different threads.
    IntStream.concat(
            IntStream.of(1000), IntStream.concat(IntStream.rangeClosed(1, 130), IntStream.of(1024)))
        .filter(size -> size <= MOST_RANKS)
        .parallel()
        .forEach(check);
  }

  private static Tuning tuning(Algorithm algorithm, boolean deterministic) {
    return new Tuning(algorithm, deterministic, 8, 32, 128, 128, 1024);
  }

  /** Returns the planners of ranks that each have a host to themselves. */
  private static IntFunction<Planner> flat(int size) {
    Topology topology = Topology.flat(size);
    return rank -> new Planner(rank, topology, AUTO);
  }

  /** A host for each rank; four ranks an executor and two executors a host; and any placement. */
  private static List<Topology> topologies(int size) {
    int[] scattered = new Random(size).ints(size, 0, size / 3 + 1).toArray();
    return List.of(
        Topology.flat(size),
        placed(IntStream.range(0, size).map(rank -> rank / 4).toArray()),
        placed(scattered));
  }

  private static Topology placed(int[] executors) {
    return Topology.withoutGpus(
        executors, Arrays.stream(executors).map(executor -> executor / 2).toArray(), false);
  }

  /** Returns counts of 0 to 2 elements; mostly 0 for many ranks, to keep the test quick. */
  private static long[] counts(int size, long seed) {
    return new Random(seed)
        .longs(size, 0, size > 200 ? 60 : 3)
        .map(count -> count > 2 ? 0 : count)
        .toArray();
  }

  private static void assertCovers(Value[] output, int ranks) {
    for (int i = 0; i < output.length; i++) {
      if (output[i].element() != i
          || output[i].ranks().nextClearBit(0) != ranks
          || output[i].ranks().length() != ranks) {
        throw new AssertionError("element " + i + " of " + ranks + " ranks is " + output[i]);
      }
    }
  }

  private static void assertAllAre(Value[][] outputs, Value[] expected) {
    assertThat(Arrays.stream(outputs).filter(output -> !Arrays.equals(output, expected)).count())
        .isZero();
  }

  /** Returns the first elements of each rank's input, one rank after another. */
  private static Value[] gathered(long[] counts) {
    return IntStream.range(0, counts.length)
        .boxed()
        .flatMap(rank -> LongStream.range(0, counts[rank]).mapToObj(i -> Value.of(rank, i)))
        .toArray(Value[]::new);
  }

  @ParameterizedTest
  @EnumSource(Algorithm.class)
  void anAllReduceGivesEveryRankEveryInputOnceAndInTheSameOrder(Algorithm algorithm) {
    forEachSize(
        size -> {
          int count = size < 200 ? size + 3 : 5;
          for (Topology topology : topologies(size)) {
            Value[][] outputs =
                Symbols.inPlace(
                    size,
                    count,
                    rank ->
                        new Planner(rank, topology, tuning(algorithm, false))
                            .allReduce(count, 8, false));
            assertCovers(outputs[0], size);
            assertAllAre(outputs, outputs[0]);
          }
        });
  }

  @Test
  void aSmallAllReduceSuitsSlots() {
    forEachSize(
        size -> {
          for (Topology topology : topologies(size)) {
            List<Schedule> schedules =
                IntStream.range(0, size)
                    .mapToObj(rank -> new Planner(rank, topology, AUTO).smallAllReduce(2))
                    .toList();
            Value[][] outputs = Symbols.inPlace(size, 2, schedules::get);
            assertCovers(outputs[0], size);
            assertAllAre(outputs, outputs[0]);
            schedules.forEach(SchedulesTest::assertSuitsSlots);
          }
          assertThat(new Planner(0, Topology.flat(size), AUTO).smallAllReduce(1).rounds())
              .hasSize(32 - Integer.numberOfLeadingZeros(size - 1));
        });
  }

  private static void assertSuitsSlots(Schedule schedule) {
    Set<Integer> receivers = new HashSet<>();
    for (Schedule.Round round : schedule.rounds()) {
      for (int i = 0; i < round.steps().size(); i++) {
        Schedule.Step step = round.steps().get(i);
        if (step.action().sends()
            ? !receivers.add(step.peer()) || !step.range().equals(round.steps().get(0).range())
            : i != round.steps().size() - 1) {
          throw new AssertionError(step + " does not suit slots in " + schedule);
        }
      }
    }
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void treesReachEveryRankOnceAndEnterEachHostOnce(boolean streams) {
    forEachSize(
        size -> {
          for (Topology topology : topologies(size)) {
            int root = new Random(size).nextInt(size);
            List<Planner> planners =
                IntStream.range(0, size)
                    .mapToObj(rank -> new Planner(rank, topology, AUTO))
                    .toList();
            assertAllAre(
                Symbols.inPlace(size, 1, rank -> planners.get(rank).broadcast(root, 1, streams)),
                new Value[] {Value.of(root, 0)});
            assertCovers(
                Symbols.run(
                    size,
                    rank -> 2,
                    rank -> 2,
                    rank -> planners.get(rank).reduce(root, 2, streams))[root],
                size);
            assertThat(
                    bytesBetweenHosts(
                        topology, rank -> planners.get(rank).broadcast(root, 1, streams)))
                .isEqualTo(Arrays.stream(topology.hosts()).distinct().count() - 1);
          }
        });
  }

  @Test
  void scansAndObjectMergesGroupOnlyAdjacentRanks() {
    forEachSize(
        size -> {
          Topology topology = topologies(size).get(2);
          Value[][] outputs =
              Symbols.inPlace(size, 1, rank -> new Planner(rank, topology, AUTO).scan(1));
          for (int rank = 0; rank < size; rank++) {
            assertCovers(outputs[rank], rank + 1);
            assertThat(outputs[rank][0].adjacent()).isTrue();
          }
          Value[] merged =
              Symbols.inPlace(
                  size,
                  1,
                  rank -> {
                    var out = new Schedule.Builder();
                    SpanningTree.binomial(rank, size).addReduce(out, new Range(0, 1));
                    return out.build();
                  })[0];
          assertCovers(merged, size);
          assertThat(merged[0].adjacent()).isTrue();
        });
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void anAllGatherPutsEveryBlockInItsPlace(boolean small) {
    forEachSize(
        size -> {
          long[] counts = counts(size, size);
          BlockLayout blocks = BlockLayout.of(counts);
          Value[] all = gathered(counts);
          Topology topology = topologies(size).get(2);
          IntFunction<Schedule> schedules =
              rank -> new Planner(rank, topology, AUTO).allGather(blocks, small);
          assertAllAre(
              Symbols.run(size, rank -> (int) counts[rank], rank -> all.length, schedules), all);
          if (small) {
            IntStream.range(0, size).mapToObj(schedules).forEach(SchedulesTest::assertSuitsSlots);
          }
        });
  }

  @Test
  void gatherScatterAndReduceScatterMoveEachBlockToItsRank() {
    forEachSize(
        size -> {
          long[] counts = counts(size, size);
          BlockLayout blocks = BlockLayout.of(counts);
          int total = (int) Arrays.stream(counts).sum();
          int root = size / 3;
          IntFunction<Planner> planners = flat(size);
          IntUnaryOperator own = rank -> (int) counts[rank];
          assertThat(
                  Symbols.run(
                      size,
                      own,
                      rank -> total,
                      rank -> planners.apply(rank).gather(root, blocks, counts[rank]))[root])
              .isEqualTo(gathered(counts));
          assertThat(
                  joined(
                      Symbols.run(
                          size,
                          rank -> total,
                          own,
                          rank -> planners.apply(rank).scatter(root, blocks, counts[rank]))))
              .isEqualTo(IntStream.range(0, total).mapToObj(i -> Value.of(root, i)).toArray());
          assertCovers(
              joined(
                  Symbols.run(
                      size,
                      rank -> total,
                      own,
                      rank -> planners.apply(rank).reduceScatter(blocks))),
              size);
        });
  }

  @Test
  void anAllToAllTransposes() {
    forEachSize(
        size -> {
          long[][] sent =
              IntStream.range(0, size).mapToObj(rank -> counts(size, rank)).toArray(long[][]::new);
          IntFunction<Planner> planners = flat(size);
          BlockLayout[] out = Arrays.stream(sent).map(BlockLayout::of).toArray(BlockLayout[]::new);
          IntFunction<BlockLayout> in =
              to -> BlockLayout.of(Arrays.stream(sent).mapToLong(row -> row[to]).toArray());
          Value[][] outputs =
              Symbols.run(
                  size,
                  rank -> (int) out[rank].between(0, size).count(),
                  rank -> (int) in.apply(rank).between(0, size).count(),
                  rank -> planners.apply(rank).allToAll(out[rank], in.apply(rank)));
          for (int to = 0; to < size; to++) {
            List<Value> expected = new ArrayList<>();
            for (int from = 0; from < size; from++) {
              for (int i = 0; i < sent[from][to]; i++) {
                expected.add(Value.of(from, out[from].of(to).start() + i));
              }
            }
            assertThat(outputs[to]).isEqualTo(expected.toArray());
          }
        });
  }

  @Test
  void closeRanksCombineFirst() {
    Topology interleaved = placed(IntStream.range(0, 32).map(rank -> rank % 8).toArray());
    Tuning ring = tuning(Algorithm.RING, false);
    assertThat(
            bytesBetweenHosts(
                interleaved,
                rank -> new Planner(rank, interleaved, ring).allReduce(3200, 8, false)))
        .isEqualTo(2 * (4 - 1) * 3200);
    assertThat(
            bytesBetweenHosts(
                interleaved, rank -> new Planner(rank, interleaved, AUTO).smallAllReduce(1)))
        .isEqualTo(4 * 2);
  }

  @Test
  void deterministicSumsDoNotDependOnPlacementOrMemory() {
    for (int size : new int[] {6, 13, 32}) {
      Set<List<Value>> orders = new HashSet<>();
      for (Topology topology : topologies(size)) {
        for (boolean onDevice : new boolean[] {false, true}) {
          IntFunction<Planner> planner =
              rank -> new Planner(rank, topology, tuning(Algorithm.AUTO, true));
          List<Value> order = new ArrayList<>();
          order.addAll(
              List.of(
                  Symbols.inPlace(
                      size, 40, rank -> planner.apply(rank).allReduce(40, 1 << 16, onDevice))[0]));
          order.addAll(
              List.of(Symbols.inPlace(size, 1, rank -> planner.apply(rank).smallAllReduce(1))[0]));
          order.addAll(
              List.of(
                  Symbols.inPlace(size, 1, rank -> planner.apply(rank).reduce(2, 1, false))[2]));
          order.add(
              Value.of(
                  0,
                  planner
                      .apply(0)
                      .allReduceWindowBytes(onDevice ? Placement.DEVICE : Placement.HOST)));
          orders.add(order);
        }
      }
      assertThat(orders).hasSize(1);
    }
  }

  @Test
  void theCostModelGoesFromFewRoundsToFewBytes() {
    assertThat(CostModel.FIXED.cheapest(64, 1000, true)).isEqualTo(Algorithm.BUTTERFLY);
    assertThat(CostModel.FIXED.cheapest(64, 1 << 20, true)).isEqualTo(Algorithm.HALVING_DOUBLING);
    assertThat(CostModel.FIXED.cheapest(48, 48 << 20, true)).isEqualTo(Algorithm.RING);
  }

  @Test
  void theCheckerFindsADeadlockThatOnlyChunksCause() {
    Range one = new Range(0, 1);
    List<Schedule> schedules =
        List.of(
            new Schedule.Builder()
                .round(Schedule.sendInput(1, one), Schedule.receive(2, one))
                .build(),
            new Schedule.Builder()
                .round(Schedule.receive(2, one))
                .round(Schedule.receive(0, one))
                .build(),
            new Schedule.Builder()
                .round(Schedule.send(0, one))
                .round(Schedule.send(1, one))
                .build());
    assertThatThrownBy(() -> Symbols.inPlace(3, 1, schedules::get))
        .hasMessageContaining("no rank is stuck");
  }

  private static Value[] joined(Value[][] outputs) {
    return Arrays.stream(outputs).flatMap(Arrays::stream).toArray(Value[]::new);
  }

  private static long bytesBetweenHosts(Topology topology, IntFunction<Schedule> schedules) {
    return IntStream.range(0, topology.size())
        .mapToLong(
            rank ->
                schedules.apply(rank).rounds().stream()
                    .flatMap(round -> round.steps().stream())
                    .filter(
                        step ->
                            step.action().sends()
                                && topology.hosts()[step.peer()] != topology.hosts()[rank])
                    .mapToLong(step -> step.range().count())
                    .sum())
        .sum();
  }
}
