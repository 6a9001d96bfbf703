package io.busbar.shuffle.internal.read;

import static org.assertj.core.api.Assertions.assertThat;

import io.busbar.shuffle.internal.format.FrameCodec;
import io.busbar.shuffle.internal.store.ShuffleStore;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.stream.IntStream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** An executor may have 64 tasks, so reading a block must take no lock that they share. */
class SharedLocksTest {
  private static final int PARTITIONS = 100;

  @ParameterizedTest
  @ValueSource(longs = {4096, 8 << 20})
  void blocksAreReadWhileAnotherThreadHoldsTheStoresLocks(long memoryLimit) throws Exception {
    try (var cluster = new TestExecutors(memoryLimit, FrameCodec.NONE)) {
      List<TestExecutors.Output> outputs = new ArrayList<>();
      for (int map = 0; map < 5; map++) {
        var rows = TestExecutors.randomRows(new Random(map), 500, PARTITIONS, 100);
        outputs.add(cluster.write(0, 0, map, PARTITIONS, rows));
      }
      cluster.assertReads(outputs, 0, PARTITIONS);
      ShuffleStore store = cluster.nodes.get(0).store();
      assertThat(store.diskBytes() > 0).isEqualTo(memoryLimit == 4096);
      UnsafeRowIterator reader = cluster.open(outputs, 0, PARTITIONS);

      synchronized (store.diskCache()) {
        synchronized (store.pool()) {
          synchronized (store.shuffleMetrics()) {
            CompletableFuture.runAsync(() -> IntStream.range(0, 2400).forEach(row -> reader.next()))
                .get(30, TimeUnit.SECONDS);
          }
        }
      }

      assertThat(TestExecutors.drain(reader)).hasSize(100);
    }
  }
}
