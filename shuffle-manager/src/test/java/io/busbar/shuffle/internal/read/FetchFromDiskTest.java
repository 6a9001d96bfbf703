package io.busbar.shuffle.internal.read;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.busbar.memory.internal.pool.BufferPool;
import io.busbar.shuffle.internal.format.FrameCodec;
import io.busbar.shuffle.internal.store.DiskCache;
import io.busbar.shuffle.internal.store.StoredRange;
import io.busbar.transport.internal.TestLinks;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** Output that has not fitted in memory, served over Netty. */
class FetchFromDiskTest {
  private static final int PARTITIONS = 600;

  private TestExecutors cluster;
  private DiskCache cache;
  private final List<TestExecutors.Output> outputs = new ArrayList<>();

  @BeforeEach
  void write() throws IOException {
    cluster = new TestExecutors(4096, FrameCodec.NONE, () -> TestLinks.netty("127.0.0.1"), false);
    cache = cluster.nodes.get(1).store().diskCache();
    for (int map = 0; map < 3; map++) {
      var rows = TestExecutors.randomRows(new Random(map), 4000, PARTITIONS, 500);
      outputs.add(cluster.write(1, 0, map, PARTITIONS, rows));
    }
  }

  @AfterEach
  void nothingLeaks() throws Exception {
    cluster.close();
  }

  @Test
  void eachFileIsOpenedOnceForAllItsReadersAndClosedWithItsShuffle() {
    for (int partition = 0; partition < PARTITIONS; partition += 5) {
      cluster.assertReads(outputs, partition, partition + 1);
    }
    assertThat(cache.opens()).isEqualTo(outputs.size());
    cluster.nodes.get(1).store().remove(0);
    assertThat(cache.handles()).isZero();
  }

  @Test
  void largeBlocksGoFromTheFileToTheSocketWithoutABuffer() throws Exception {
    BufferPool served = cluster.servingPool;
    var rows = List.of(new TestExecutors.Input(0, new byte[80_000]));
    cluster.estimate = 80_000;
    cluster.assertReads(List.of(cluster.write(1, 1, 0, 1, rows)), 0, 1);
    assertThat(served.reservedBytes()).isZero();
    cluster.assertReads(outputs, 0, PARTITIONS);
  }

  @Test
  void anInterruptedReaderDoesNotCloseTheFileForOthers() throws Exception {
    try (StoredRange range =
        cluster.nodes.get(1).store().open(outputs.get(0).id(), 0, PARTITIONS)) {
      Thread.currentThread().interrupt();
      assertThatThrownBy(() -> range.read(0, ByteBuffer.allocate(1)))
          .isInstanceOf(IOException.class);
      assertThat(Thread.interrupted()).isTrue();
    }
    cluster.assertReads(outputs, 0, PARTITIONS);
  }
}
