package io.busbar.shuffle.internal.read;

import static io.busbar.shuffle.internal.read.TestExecutors.drain;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.busbar.memory.internal.RawMemory;
import io.busbar.shuffle.internal.format.Frame;
import io.busbar.shuffle.internal.format.FrameCodec;
import io.busbar.shuffle.internal.read.TestExecutors.Output;
import io.busbar.transport.internal.TransportFixture;
import io.busbar.transport.internal.link.MessageHeader;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.util.List;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import org.apache.spark.shuffle.FetchFailedException;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Whatever goes wrong, a reader gets exactly its rows, or a fetch failure. */
class FetchFaultTest {
  private static final int PARTITIONS = 3;

  private TestExecutors cluster;

  @AfterEach
  void nothingLeaks() throws Exception {
    cluster.close();
  }

  /** Writes about 1 MB on one executor: ten replies' worth. */
  private List<Output> write(int node, long memoryLimit) throws IOException {
    cluster = new TestExecutors(memoryLimit, FrameCodec.NONE);
    return List.of(
        cluster.write(
            node,
            0,
            0,
            PARTITIONS,
            TestExecutors.randomRows(new Random(1), 2000, PARTITIONS, 1000)));
  }

  private void assertFetchFails(List<Output> outputs, String... parts) {
    assertThatThrownBy(() -> drain(cluster.open(outputs, 0, PARTITIONS)))
        .isInstanceOf(FetchFailedException.class)
        .hasMessageContainingAll(parts);
  }

  private static boolean isReply(MessageHeader header) {
    return header.type == MessageHeader.Type.PIECE && header.offset == 0;
  }

  @ParameterizedTest
  @ValueSource(ints = {0, 5, 9, 13, 17, 5000, 99_995, 99_999})
  void aByteFlippedOnTheWireIsFetchedAgain(int position) throws Exception {
    List<Output> outputs = write(1, 8 << 20);
    AtomicInteger replies = new AtomicInteger();
    cluster.fast.tamper =
        (header, bytes) -> {
          if (isReply(header) && replies.incrementAndGet() % 4 == 1 && position < bytes.length) {
            bytes[position] ^= 0x10;
          }
        };
    cluster.assertReads(outputs, 0, PARTITIONS);
    assertThat(replies).hasValueGreaterThan(10);
  }

  @Test
  void aLinkThatKeepsCorruptingRepliesFallsBackToTheNextLink() throws Exception {
    List<Output> outputs = write(1, 8 << 20);
    cluster.fast.tamper =
        (header, bytes) -> {
          if (isReply(header)) {
            bytes[100] ^= 1;
          }
        };
    cluster.assertReads(outputs, 0, PARTITIONS);
    TransportFixture.eventually(
        () -> cluster.nodes.get(1).served().getOrDefault("slow", 0L) > 900_000);
  }

  @Test
  void aReaderGetsItsLastAttemptWhereAnotherHasChangedTheLink() throws Exception {
    List<Output> outputs = write(1, 8 << 20);
    cluster.nodes.get(0).transport().fallBack(cluster.nodes.get(1).transport().self(), "a test");
    AtomicInteger replies = new AtomicInteger();
    cluster.slow.tamper =
        (header, bytes) -> {
          if (isReply(header)
              && replies.incrementAndGet() <= TestExecutors.LIMITS.maxRetries() + 1) {
            bytes[100] ^= 1;
          }
        };
    cluster.assertReads(outputs, 0, PARTITIONS);
    assertThat(replies).hasValueGreaterThan(10);
  }

  @Test
  void anOutputIsServedAndRemovedWhileItIsBeingEvicted() throws Exception {
    List<Output> outputs = write(1, 2_500_000);
    cluster.write(1, 1, 0, 1, TestExecutors.randomRows(new Random(2), 2000, 1, 1000));
    AtomicInteger evictions = new AtomicInteger();
    cluster.onNewFile =
        () -> {
          if (evictions.incrementAndGet() == 1) {
            CompletableFuture.runAsync(
                    () -> {
                      cluster.assertReads(outputs, 0, PARTITIONS);
                      cluster.nodes.get(1).store().remove(0);
                    })
                .join();
          }
        };
    cluster.write(1, 1, 1, 1, TestExecutors.randomRows(new Random(3), 2000, 1, 1000));
    assertThat(evictions).hasValue(1);
    assertThat(cluster.files()).isEmpty();
  }

  @Test
  void aLostReplyIsRequestedAgain() throws Exception {
    List<Output> outputs = write(1, 8 << 20);
    AtomicInteger replies = new AtomicInteger();
    cluster.fast.drop = header -> isReply(header) && replies.incrementAndGet() == 4;
    cluster.assertReads(outputs, 0, PARTITIONS);
    assertThat(replies).hasValueGreaterThan(4);
    cluster.nodes.get(1).transport().close(); // It still offers the lost reply.
  }

  @ParameterizedTest
  @CsvSource({"0, 4", "0, 400000", "0, -1", "0, -30", "1, 9", "1, 400000", "1, -2", "1, -25"})
  void aByteFlippedOnDiskIsAFetchFailure(int node, long position) throws Exception {
    List<Output> outputs = write(node, 4096);
    try (var file = new RandomAccessFile(cluster.files().get(0), "rw")) {
      long at = Math.floorMod(position, file.length());
      file.seek(at);
      int value = file.read();
      file.seek(at);
      file.write(value ^ 4);
    }
    assertFetchFails(outputs, "map 0 in shuffle 0 from executor " + node);
  }

  @ParameterizedTest
  @ValueSource(ints = {0, 1})
  void aByteFlippedInMemoryIsAFetchFailure(int node) throws Exception {
    List<Output> outputs = write(node, 8 << 20);
    RawMemory.view(cluster.lastSlab.get() + 1000, 1)
        .put(0, (byte) ~RawMemory.view(cluster.lastSlab.get() + 1000, 1).get(0));
    assertFetchFails(outputs, "checksum");
  }

  @ParameterizedTest
  @ValueSource(ints = {0, 1})
  void aTruncatedFileIsAFetchFailure(int node) throws Exception {
    List<Output> outputs = write(node, 4096);
    try (var file = new RandomAccessFile(cluster.files().get(0), "rw")) {
      file.setLength(file.length() / 2);
    }
    assertFetchFails(outputs, "cut short");
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void anIndexThatEndsAtAFrameOrABlockIsAFetchFailure(boolean atBlock) throws Exception {
    List<Output> outputs = write(0, 4096);
    try (var file = new RandomAccessFile(cluster.files().get(0), "rw")) {
      file.seek(file.length() - Long.BYTES);
      file.writeLong(
          atBlock
              ? outputs.get(0).result().lengths()[0]
              : Frame.HEADER_BYTES + Frame.MAX_CONTENT_BYTES);
    }
    assertFetchFails(outputs, "of 3 blocks");
  }

  @Test
  void aShuffleRemovedUnderARemoteReaderIsAFetchFailure() throws Exception {
    UnsafeRowIterator reader = startReading(write(1, 8 << 20));
    cluster.nodes.get(1).store().remove(0);
    assertThatThrownBy(() -> drain(reader))
        .isInstanceOf(FetchFailedException.class)
        .hasMessageContaining("cleaned up");
  }

  @Test
  void anOpenLocalRangeOutlivesItsShuffle() throws Exception {
    List<Output> outputs = write(0, 8 << 20);
    UnsafeRowIterator reader = startReading(outputs);
    cluster.nodes.get(0).store().remove(0);
    cluster.write(0, 1, 0, 1, TestExecutors.randomRows(new Random(2), 2000, 1, 1000));
    TestExecutors.assertAreTheRowsOf(drain(reader), outputs, 0, PARTITIONS);
    assertFetchFails(outputs, "cleaned up");
  }

  @Test
  void aDeadExecutorIsAFetchFailureNeverAnEmptyBlock() throws Exception {
    List<Output> outputs = write(1, 8 << 20);
    UnsafeRowIterator reader = startReading(outputs);
    cluster.nodes.get(1).transport().close();
    cluster.dead.add("1");
    assertThatThrownBy(() -> drain(reader)).isInstanceOf(FetchFailedException.class);
    assertFetchFails(outputs, "is gone");
  }

  @Test
  void aSilentHostFailsTheFetchOnceTheDriverReportsItDead() throws Exception {
    UnsafeRowIterator reader = startReading(write(1, 8 << 20));
    cluster.fast.drop = header -> true;
    cluster.dead.add("1");
    assertThatThrownBy(() -> drain(reader))
        .isInstanceOf(FetchFailedException.class)
        .hasMessageContaining("is gone");
    cluster.nodes.forEach(node -> node.transport().close()); // They still offer what was lost.
  }

  @Test
  void anErrorOnTheServingThreadFailsTheReader() throws Exception {
    List<Output> outputs = write(1, 8 << 20);
    cluster.nodes.get(1).store().remove(0);
    cluster.onLookUp = new StackOverflowError("deep");
    assertFetchFails(outputs, "StackOverflowError: deep");
  }

  @Test
  void aThousandReadersThatStopEarlyLeakNothing() throws Exception {
    List<Output> outputs = write(1, 8 << 20);
    for (int i = 0; i < 1000; i++) {
      (i % 2 == 0 ? startReading(outputs) : cluster.open(outputs, 0, PARTITIONS)).finish();
    }
    cluster.assertReads(outputs, 0, PARTITIONS);
  }

  @ParameterizedTest
  @ValueSource(ints = {3000, 10_000})
  void aFullDiskNamesTheFixAndLosesNothing(int rows) throws Exception {
    List<Output> outputs = write(0, 3_200_000);
    cluster.write(0, 1, 0, 1, TestExecutors.randomRows(new Random(2), 3000, 1, 1000));
    cluster.diskFull = true;
    cluster.maxRunBytes = 1;
    assertThatThrownBy(
            () -> cluster.write(0, 1, 1, 1, TestExecutors.randomRows(new Random(2), rows, 1, 1000)))
        .hasMessageContainingAll("No space left", "spark.local.dir");
    cluster.assertReads(outputs, 0, PARTITIONS);
  }

  private UnsafeRowIterator startReading(List<Output> outputs) {
    UnsafeRowIterator reader = cluster.open(outputs, 0, PARTITIONS);
    assertThat(reader.hasNext()).isTrue();
    return reader;
  }
}
