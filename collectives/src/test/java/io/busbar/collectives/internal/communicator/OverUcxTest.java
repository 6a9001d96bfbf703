package io.busbar.collectives.internal.communicator;

import static org.assertj.core.api.Assertions.assertThat;

import io.busbar.collectives.ReduceOp;
import io.busbar.collectives.internal.schedule.Algorithm;
import io.busbar.collectives.internal.schedule.Tuning;
import io.busbar.transport.internal.TestLinks;
import io.busbar.transport.internal.TrafficCounters;
import java.util.Arrays;
import java.util.List;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;

/** Collectives over real UCX: shared memory, or verbs under {@code bin/busbar test --rdma}. */
class OverUcxTest {
  @Test
  void smallAndLargeSumsAreRight() throws Exception {
    TestRanks ranks = new TestRanks();
    ranks.links = TestLinks::ucx;
    ranks.tuning = new Tuning(Algorithm.AUTO, false);
    List<Object> results =
        ranks.run(
            3,
            comm -> {
              boolean right = true;
              for (int count : new int[] {1, 100, 3, 100, 20_000, 300_000}) {
                long[] data = LongStream.range(0, count).map(i -> i * (comm.rank() + 1)).toArray();
                comm.allReduce(data, ReduceOp.SUM);
                right &= Arrays.equals(data, LongStream.range(0, count).map(i -> 6 * i).toArray());
              }
              return right;
            });
    assertThat(results).containsOnly(true);
    ranks.paths.remove(TrafficCounters.SAME_EXECUTOR);
    assertThat(String.join(" ", ranks.paths))
        .matches((TestLinks.ON_VERBS ? "" : TrafficCounters.MAPPED + " ") + TestLinks.UCX_PATH);
  }
}
