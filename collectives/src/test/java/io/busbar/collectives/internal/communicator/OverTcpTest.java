package io.busbar.collectives.internal.communicator;

import static org.assertj.core.api.Assertions.assertThat;

import io.busbar.collectives.Data;
import io.busbar.collectives.ReduceOp;
import io.busbar.collectives.internal.schedule.Algorithm;
import io.busbar.collectives.internal.schedule.Tuning;
import io.busbar.transport.internal.TestLinks;
import io.busbar.transport.internal.TrafficCounters;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Calls among ranks that read and write their own sockets. */
class OverTcpTest {
  private final TestRanks ranks = new TestRanks();

  @BeforeEach
  void onNetty() {
    ranks.hasGpu = false;
    ranks.ranksPerExecutor = 1;
    ranks.links = () -> TestLinks.netty("127.0.0.1");
  }

  @ParameterizedTest
  @CsvSource({"2,1,0,false", "5,1,0,false", "5,2,0,false", "7,2,2,false", "4,1,2,true"})
  void everyOperationWorksBesideTheOtherChannels(
      int size, int perExecutor, int perHost, boolean gpus) throws Exception {
    ranks.ranksPerExecutor = perExecutor;
    ranks.executorsPerDomain = perHost;
    ranks.hasGpu = gpus;
    Longs.Form[] forms =
        gpus ? Longs.Form.values() : new Longs.Form[] {Longs.Form.ARRAY, Longs.Form.HOST};
    ranks.check(size, comm -> OperationsTest.everyOperation(comm, forms));
    assertThat(ranks.paths).contains(TrafficCounters.POLLED);
  }

  /** The payload is more than the kernel buffers, so a rank that did not read would block. */
  @ParameterizedTest
  @EnumSource(Algorithm.class)
  void everyAlgorithmSumsALargePayloadWithoutMessages(Algorithm algorithm) throws Exception {
    ranks.tuning = new Tuning(algorithm, false, 16 << 10, 32 << 10, 256 << 10, 16 << 20, 1024);
    ranks.executorsPerDomain = 2;
    int count = 1_000_003;
    long[] expected = OperationsTest.sumOf(3, 0, count);
    ranks.check(
        3,
        comm -> {
          for (Longs.Form form : List.of(Longs.Form.ARRAY, Longs.Form.HOST)) {
            Longs data = Longs.of(comm, form, OperationsTest.inputOf(comm.rank(), 0, count));
            comm.allReduce(data.data(), ReduceOp.SUM);
            data.assertAre(expected);
          }
        });
    assertThat(ranks.paths).containsExactly(TrafficCounters.POLLED);
  }

  /** A butterfly of five ranks reduces a range while it sends that to another rank. */
  @ParameterizedTest
  @EnumSource(names = {"BUTTERFLY", "RING"})
  void encryptedSocketsWorkWithKernelBuffersSmallerThanARecord(Algorithm algorithm)
      throws Exception {
    Map<String, String> settings =
        Map.of(
            "spark.network.crypto.enabled", "true",
            "spark.shuffle.io.sendBuffer", "4096",
            "spark.shuffle.io.receiveBuffer", "4096");
    ranks.links = () -> TestLinks.authenticated(settings, "only-for-this-test");
    ranks.tuning = new Tuning(algorithm, false);
    ranks.check(
        5,
        comm -> {
          long[] data = OperationsTest.inputOf(comm.rank(), 0, 20_001);
          comm.allReduce(data, ReduceOp.SUM);
          assertThat(Arrays.mismatch(data, OperationsTest.sumOf(5, 0, 20_001))).isEqualTo(-1);
        });

    assertThat(ranks.paths).containsExactly(TrafficCounters.POLLED);
  }

  @Test
  void aLargeGroupOpensNoSocketBetweenEveryTwoRanks() throws Exception {
    int size = 34;
    ranks.ranksPerExecutor = size / 2;
    ranks.check(size, comm -> comm.allToAll(Data.of(new long[size]), Data.of(new long[size])));
    assertThat(ranks.paths).contains(TrafficCounters.NETTY).doesNotContain(TrafficCounters.POLLED);
  }

  @Test
  void callsThatDifferShowBothSides() throws Exception {
    for (int odd : new int[] {3, 100}) {
      ranks.assertFails(
          3,
          comm -> comm.allReduce(new double[comm.rank() == 2 ? odd : 4], ReduceOp.SUM),
          "with 4 doubles",
          "with " + odd + " doubles");
    }
  }

  @ParameterizedTest
  @ValueSource(ints = {0, 1})
  void aRankThatHasLeftIsNamed(int stays) throws Exception {
    ranks.assertFails(
        2,
        comm -> {
          if (comm.rank() == stays) {
            comm.barrier();
          }
        },
        "barrier #1",
        "rank " + (1 - stays) + " left without a call");
  }

  @Test
  void whatASenderMayLeaveBehindGoesAsMessages() throws Exception {
    ranks.check(
        2,
        comm -> {
          comm.broadcast(new long[500], 0);
          comm.reduce(Data.of(new long[500]), ReduceOp.SUM, 0);
        });
    assertThat(ranks.paths).containsExactly(TrafficCounters.NETTY);
  }

  @Test
  void aPeerWhoseExecutorDiesIsNamed() throws Exception {
    List<Object> outcomes =
        ranks.run(
            2,
            comm -> {
              comm.barrier();
              if (comm.rank() == 0) {
                comm.barrier();
              }
              ranks.transports.get(1).close();
              Thread.sleep(1000);
              return null;
            });
    assertThat((Throwable) outcomes.get(0)).hasMessageContaining("rank 1 cannot be reached");
  }

  @Test
  void aConnectionThatBreaksBetweenLiveRanksEndsTheCall() throws Exception {
    List<Object> outcomes =
        ranks.run(
            2,
            comm -> {
              comm.barrier();
              if (comm.rank() == 0) {
                ranks.mailboxes.get(0).sockets().close();
              }
              comm.barrier();
              return null;
            });
    TestRanks.assertAllFailed(outcomes, "the connection to rank", "has broken");
  }
}
