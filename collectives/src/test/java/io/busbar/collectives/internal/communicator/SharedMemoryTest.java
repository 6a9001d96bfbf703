package io.busbar.collectives.internal.communicator;

import static org.assertj.core.api.Assertions.assertThat;

import io.busbar.collectives.Data;
import io.busbar.collectives.ReduceOp;
import io.busbar.collectives.internal.schedule.Algorithm;
import io.busbar.collectives.internal.schedule.CostModel;
import io.busbar.collectives.internal.schedule.Tuning;
import io.busbar.transport.internal.TestLinks;
import java.util.Arrays;
import java.util.HashSet;
import java.util.List;
import java.util.Random;
import java.util.Set;
import java.util.stream.LongStream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;

/** Calls among ranks of which some, or all, are on one host. */
class SharedMemoryTest {
  private static final int ONE_HOST = 99;

  private final TestRanks ranks = new TestRanks();

  @BeforeEach
  void onOneHost() {
    ranks.hasGpu = false;
    ranks.ranksPerExecutor = 1;
    ranks.executorsPerDomain = ONE_HOST;
  }

  @ParameterizedTest
  @CsvSource({"2,99,false", "5,99,false", "9,99,false", "4,2,false", "7,3,false", "5,3,true"})
  void everyOperationWorksWithAllOrSomeLocalPeers(int size, int perHost, boolean gpus)
      throws Exception {
    ranks.executorsPerDomain = perHost;
    ranks.hasGpu = gpus;
    Longs.Form[] forms =
        gpus ? Longs.Form.values() : new Longs.Form[] {Longs.Form.ARRAY, Longs.Form.HOST};
    ranks.check(size, comm -> OperationsTest.everyOperation(comm, forms));
    assertThat(ranks.shmBytes.sum()).isPositive();
  }

  @ParameterizedTest
  @EnumSource(Algorithm.class)
  void everyAlgorithmWorksAndOnOneHostNeedsNoMessage(Algorithm algorithm) throws Exception {
    ranks.tuning = TestRanks.tiny(algorithm);
    ranks.costs.set(new CostModel(1e-6, 20_000, 15_000)); // So that a payload is cut into parts.
    for (int perHost : new int[] {ONE_HOST, 3}) {
      ranks.executorsPerDomain = perHost;
      for (int size : new int[] {2, 5, 6}) {
        ranks.check(
            size,
            comm -> {
              for (Longs.Form form : List.of(Longs.Form.ARRAY, Longs.Form.HOST)) {
                Longs data =
                    Longs.of(
                        comm,
                        form,
                        LongStream.range(0, 500).map(i -> i * (comm.rank() + 1)).toArray());
                comm.allReduce(data.data(), ReduceOp.SUM);
                data.assertAre(
                    LongStream.range(0, 500).map(i -> i * size * (size + 1) / 2).toArray());
                data = Longs.of(comm, form, OperationsTest.inputOf(comm.rank(), 0, 500));
                comm.allReduce(data.data(), ReduceOp.AVERAGE);
                data.assertAre(
                    LongStream.of(OperationsTest.sumOf(size, 0, 500))
                        .map(sum -> sum / size)
                        .toArray());
              }
            });
      }
      assertThat(ranks.paths.isEmpty()).isEqualTo(perHost == ONE_HOST);
    }
  }

  /**
   * Of 30 ranks, the 15th reduces what comes in large frames, and sends that range in small ones.
   */
  @Test
  void aRangeIsSentBeforeItIsReducedWhereFramesDifferInSize() throws Exception {
    ranks.tuning = new Tuning(Algorithm.BUTTERFLY, false);
    ranks.check(
        30,
        comm -> {
          long[] data = OperationsTest.inputOf(comm.rank(), 0, 40_000);
          comm.allReduce(data, ReduceOp.SUM);
          assertThat(Arrays.mismatch(data, OperationsTest.sumOf(30, 0, 40_000))).isEqualTo(-1);
        });
  }

  @Test
  void deterministicSumsHaveTheSameBitsOnAnyPlacementAndAtAnyCost() throws Exception {
    ranks.tuning = new Tuning(Algorithm.AUTO, true, 64, 32, 128, 128, 1024);
    Set<Object> results = new HashSet<>();
    for (int perHost : new int[] {0, 2, 3, ONE_HOST}) {
      ranks.executorsPerDomain = perHost;
      ranks.costs.set(new CostModel(Math.pow(10, 2 - perHost), 50_000, 15_000));
      results.add(
          ranks.run(
              6,
              comm -> {
                double[] all =
                    new Random(comm.rank()).doubles(600).map(x -> Math.pow(x, -3)).toArray();
                double[] mine = new double[100];
                comm.reduceScatter(Data.of(all), Data.of(mine), ReduceOp.SUM);
                comm.allReduce(Data.of(all).slice(0, 8), ReduceOp.SUM);
                comm.allReduce(all, ReduceOp.SUM);
                return Arrays.toString(mine) + Arrays.toString(all);
              }));
    }
    assertThat(results).hasSize(1);
  }

  @Test
  void aLaneIsMeasuredOnceAndAllRanksGoByThat() throws Exception {
    ranks.costs.set(null);
    TestRanks.Check sum =
        comm -> {
          int[] ones = new int[100];
          Arrays.fill(ones, 1);
          comm.allReduce(ones, ReduceOp.SUM);
          assertThat(ones).containsOnly(3);
        };
    ranks.check(3, sum);
    long withProbe = ranks.shmBytes.sumThenReset();
    assertThat(ranks.costs.get().roundMicros()).isPositive();
    assertThat(ranks.costs.get().moveBytesPerMicro()).isPositive().isFinite();
    ranks.check(3, sum);
    assertThat(ranks.shmBytes.sum()).isLessThan(withProbe - 6 * 128);
  }

  @Test
  void aRootMayRunAheadOfASlowReader() throws Exception {
    ranks.check(
        3,
        comm -> {
          for (long call = 0; call < 2000; call++) {
            long[] value = {comm.rank() == 0 ? call : -1};
            if (comm.rank() == 2 && call % 500 == 0) {
              Thread.sleep(120);
            }
            comm.broadcast(value, 0);
            assertThat(value).containsExactly(call);
          }
        });
  }

  @Test
  void callsThatDifferShowBothSides() throws Exception {
    for (int odd : new int[] {3, 100}) {
      ranks.assertFails(
          4,
          comm -> comm.allReduce(new double[comm.rank() == 3 ? odd : 4], ReduceOp.SUM),
          "with 4 doubles",
          "with " + odd + " doubles");
    }
    ranks.assertFails(
        2,
        comm -> comm.allReduce(new int[1], comm.rank() == 0 ? ReduceOp.MAX : ReduceOp.SUM),
        "1 ints (MAX)",
        "1 ints (SUM)");
  }

  @Test
  void ranksThatAllOnlyWriteFailWithBothCalls() throws Exception {
    ranks.assertFails(
        2, comm -> comm.broadcast(new int[1], comm.rank()), "broadcast #1", "(root 0)", "(root 1)");
  }

  @Test
  void aRankThatHasLeftIsNamed() throws Exception {
    for (int count : new int[] {1, 1000}) {
      ranks.assertFails(
          2,
          comm -> {
            if (comm.rank() == 0) {
              comm.broadcast(new int[count], 0);
            }
          },
          "broadcast #1",
          "rank 1 left without a call");
    }
  }

  @Test
  void aLocalPeerWhoseExecutorDiesIsNamed() throws Exception {
    ranks.links = () -> TestLinks.netty("127.0.0.1");
    List<Object> outcomes =
        ranks.run(
            2,
            comm -> {
              comm.barrier();
              if (comm.rank() == 0) {
                comm.barrier();
              }
              Thread.sleep(300);
              ranks.transports.get(1).close();
              Thread.sleep(1000);
              return null;
            });
    assertThat((Throwable) outcomes.get(0)).hasMessageContaining("rank 1 cannot be reached");
  }
}
