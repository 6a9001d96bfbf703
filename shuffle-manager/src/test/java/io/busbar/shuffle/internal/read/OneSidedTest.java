package io.busbar.shuffle.internal.read;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.busbar.shuffle.internal.format.FrameCodec;
import io.busbar.shuffle.internal.store.ShuffleStore;
import io.busbar.transport.internal.TestLinks;
import io.busbar.transport.internal.TrafficCounters;
import io.busbar.transport.internal.TransportFixture;
import java.io.IOException;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Random;
import org.apache.spark.shuffle.FetchFailedException;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/**
 * Fetches over real UCX, where the reader takes stored output from its owner's memory by itself:
 * through a mapping, or through verbs under {@code bin/busbar test --rdma}.
 */
class OneSidedTest {
  private static final int PARTITIONS = 50;
  private static final String ONE_SIDED =
      TestLinks.ON_VERBS ? TestLinks.UCX_PATH + TrafficCounters.ONE_SIDED : TrafficCounters.MAPPED;

  private TestExecutors cluster;
  private ShuffleStore owner;
  private List<TestExecutors.Output> outputs;

  @BeforeEach
  void write() throws IOException {
    cluster = new TestExecutors(3 << 20, FrameCodec.NONE, TestLinks::ucx, true);
    owner = cluster.nodes.get(1).store();
    outputs = List.of(write(0, 0), write(0, 1));
  }

  @AfterEach
  void nothingLeaks() throws Exception {
    if (cluster != null) {
      cluster.close();
    }
  }

  @Test
  void theOwnerSendsNoneOfTheBytesOfLargeBlocks() throws Exception {
    cluster.assertReads(outputs, 0, PARTITIONS);
    cluster.assertReads(outputs, 7, 8);
    long stored = outputs.stream().flatMapToLong(o -> Arrays.stream(o.result().lengths())).sum();
    TransportFixture.eventually(() -> paths().getOrDefault(ONE_SIDED, 0L) > 0.98 * stored);
    assertThat(owner.spilledBytes()).isZero();
  }

  @Test
  void anOwnerThatEvictsInMidReadReusesNothingThatIsBeingRead() throws Exception {
    UnsafeRowIterator reader = startReading();
    for (int map = 0; map < 4; map++) {
      write(1, map);
    }
    assertThat(owner.estimateBytesInMemory(outputs.get(0).id(), 0, 1)).isNegative();
    TestExecutors.assertAreTheRowsOf(TestExecutors.drain(reader), outputs, 0, PARTITIONS);
    TransportFixture.eventually(() -> paths().containsKey(ONE_SIDED));
  }

  @Test
  void anOwnerThatUnregistersInMidReadLeavesWhatIsLeasedIntactAndRefusesTheRest() throws Exception {
    UnsafeRowIterator reader = startReading();
    owner.remove(0);
    if (!TestLinks.ON_VERBS) { // Over RDMA the reader has already copied the bytes.
      assertThat(owner.memoryBytes()).as("pinned").isPositive();
    }
    for (int map = 0; map < 4; map++) {
      write(1, map);
    }
    assertThatThrownBy(() -> TestExecutors.drain(reader))
        .isInstanceOf(FetchFailedException.class)
        .hasMessageContaining("cleaned up");
  }

  @Test
  void memoryLeasedToADeadReaderIsFreed() throws Exception {
    UnsafeRowIterator reader = startReading();
    owner.remove(0);
    cluster.nodes.get(0).transport().close();
    TransportFixture.eventually(() -> owner.memoryBytes() == 0);
    reader.finish();
  }

  private TestExecutors.Output write(int shuffle, int map) throws IOException {
    var rows = TestExecutors.randomRows(new Random(10L * shuffle + map), 4000, PARTITIONS, 500);
    return cluster.write(1, shuffle, map, PARTITIONS, rows);
  }

  private UnsafeRowIterator startReading() {
    UnsafeRowIterator reader = cluster.open(outputs, 0, PARTITIONS);
    assertThat(reader.hasNext()).isTrue();
    return reader;
  }

  private Map<String, Long> paths() {
    return cluster.nodes.get(1).served();
  }
}
