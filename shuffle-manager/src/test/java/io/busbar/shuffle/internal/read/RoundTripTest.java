package io.busbar.shuffle.internal.read;

import static io.busbar.shuffle.internal.read.TestExecutors.randomRows;
import static java.nio.charset.StandardCharsets.US_ASCII;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import io.busbar.shuffle.internal.fetch.TestCodecSelectors;
import io.busbar.shuffle.internal.format.FrameCodec;
import io.busbar.shuffle.internal.read.TestExecutors.Input;
import io.busbar.shuffle.internal.read.TestExecutors.Output;
import io.busbar.shuffle.internal.write.MapOutputWriter;
import io.busbar.transport.internal.TestLinks;
import io.busbar.transport.internal.TransportFixture;
import io.busbar.transport.internal.link.MessageHeader;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledIfSystemProperty;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class RoundTripTest {

  private final Random random = new Random(1);

  @Property(seed = "3", tries = 60)
  void rowsRoundTripForAnyPartitionsAndLimits(@ForAll long seed) throws Exception {
    Random draw = new Random(seed);
    int partitions = 1 + draw.nextInt(1 << draw.nextInt(13));
    int maxRowBytes = 1 << draw.nextInt(20);
    long limit = 1L << (12 + draw.nextInt(14));
    try (var cluster = new TestExecutors(limit, TestExecutors.CODECS.get(draw.nextInt(3)))) {
      cluster.maxRunBytes = 1L << (20 + draw.nextInt(4));
      List<Output> outputs = new ArrayList<>();
      for (int map = draw.nextInt(5); map >= 0; map--) {
        int count = draw.nextInt(Math.min(20_000, (12 << 20) / maxRowBytes));
        outputs.add(
            cluster.write(
                draw.nextInt(2),
                0,
                map,
                partitions,
                randomRows(draw, count, partitions, maxRowBytes)));
      }
      int split = draw.nextInt(partitions);
      cluster.assertReads(outputs, 0, split);
      cluster.assertReads(outputs, split, split + 1);
      cluster.assertReads(outputs, split + 1, partitions);
      assertThat(cluster.nodes).allMatch(node -> node.store().reservedBytes() <= limit);
    }
  }

  @Test
  void manyBlocksShareOneRequest() throws Exception {
    try (var cluster = new TestExecutors(1 << 20, FrameCodec.NONE)) {
      List<Output> outputs = new ArrayList<>();
      for (int map = 0; map < 450; map++) {
        outputs.add(cluster.write(1, 0, map, 2, randomRows(random, 4, 2, 32)));
      }
      cluster.estimate = 30;
      AtomicInteger requests = new AtomicInteger();
      cluster.fast.tamper =
          (header, bytes) -> requests.addAndGet(header.type == MessageHeader.Type.REQUEST ? 1 : 0);
      cluster.assertReads(outputs, 0, 1);
      assertThat(requests).hasValue(1);
    }
  }

  @Test
  void theOldestShuffleMovesToDiskEvenWhileItIsRead() throws Exception {
    try (var cluster = new TestExecutors(4 << 20, FrameCodec.NONE)) {
      List<Output> old = List.of(cluster.write(1, 0, 0, 1, randomRows(random, 3000, 1, 1000)));
      assertThat(cluster.files()).isEmpty();
      UnsafeRowIterator reader = cluster.open(old, 0, 1);
      assertThat(reader.hasNext()).isTrue();
      List<Output> recent = new ArrayList<>();
      for (int map = 0; map < 2; map++) {
        recent.add(cluster.write(1, 1, map, 1, randomRows(random, 3000, 1, 1000)));
      }
      assertThat(cluster.nodes.get(1).store().diskBytes())
          .isEqualTo(old.get(0).result().lengths()[0]);
      TestExecutors.assertAreTheRowsOf(TestExecutors.drain(reader), old, 0, 1);
      cluster.assertReads(recent, 0, 1);
    }
  }

  @ParameterizedTest
  @ValueSource(ints = {2, 20_000})
  void aWriterKeepsToItsGrantWhateverTheNumberOfPartitions(int partitions) throws Exception {
    AtomicLong held = new AtomicLong();
    try (var cluster = new TestExecutors(1 << 20, FrameCodec.NONE)) {
      cluster.taskMemory =
          new MapOutputWriter.TaskMemory() {
            @Override
            public boolean acquire(long bytes) {
              return held.get() + bytes <= 4 << 20 && held.addAndGet(bytes) > 0;
            }

            @Override
            public void release(long bytes) {
              held.addAndGet(-bytes);
            }
          };
      assertThat(
              cluster
                  .write(0, 1, 0, partitions, randomRows(random, 20_000, partitions, 32))
                  .spilled())
          .isFalse();
      Output large =
          cluster.write(0, 0, 0, partitions, randomRows(random, 40_000, partitions, 600));
      assertThat(large.spilled()).isTrue();
      assertThat(held).hasValue(0);
      cluster.assertReads(List.of(large), 0, partitions);
    }
  }

  @Test
  void twoAttemptsOfAMapTaskStayApart() throws Exception {
    try (var cluster = new TestExecutors(1 << 20, FrameCodec.NONE)) {
      Output first = cluster.write(1, 0, 7, 2, randomRows(random, 100, 2, 64));
      Output second = cluster.write(1, 0, 8, 2, randomRows(random, 100, 2, 64));
      cluster.assertReads(List.of(first), 0, 2);
      cluster.assertReads(List.of(second), 0, 2);
    }
  }

  @Test
  void onASlowLinkRepliesAreSmallerThanWhatIsStored() throws Exception {
    List<Input> digits = new ArrayList<>();
    for (int i = 0; i < 5000; i++) {
      digits.add(
          new Input(
              0,
              random
                  .ints(64, 0, 10)
                  .mapToObj(String::valueOf)
                  .collect(joining())
                  .getBytes(US_ASCII)));
    }
    try (var cluster =
        new TestExecutors(8 << 20, FrameCodec.LZ4, () -> TestLinks.netty("127.0.0.1"), false)) {
      cluster.codecSelector = TestCodecSelectors.forSlowLink();
      Output output = cluster.write(1, 0, 0, 1, digits);
      cluster.assertReads(List.of(output), 0, 1);
      cluster.awaitIdle();
      TransportFixture.eventually(() -> output.node().served().containsKey("netty"));
      assertThat(output.node().served().get("netty"))
          .isLessThan(output.result().lengths()[0] * 9 / 10);
    }
  }

  @Test
  void anOutputThatOutgrowsTheMemoryContinuesInAFile() throws Exception {
    try (var cluster = new TestExecutors(2 << 20, FrameCodec.LZ4)) {
      Output output = cluster.write(1, 0, 0, 3, randomRows(random, 12_000, 3, 1000));
      assertThat(cluster.files()).hasSize(1);
      assertThat(output.node().store().memoryBytes()).isZero();
      assertThat(output.node().store().reservedBytes()).as("it began in memory").isPositive();
      cluster.assertReads(List.of(output), 0, 3);
    }
  }

  @Test
  @EnabledIfSystemProperty(named = "busbar.test.slow", matches = "true")
  void aBlockMayExceedTwoGibibytes() throws Exception {
    byte[] bytes = TestExecutors.randomRows(new Random(4), 1, 1, 1 << 20).get(0).bytes();
    int count = (int) ((2100L << 20) / bytes.length);
    try (var cluster = new TestExecutors(1 << 20, FrameCodec.NONE)) {
      cluster.maxRunBytes = 256 << 20;
      Output output = cluster.write(1, 0, 0, 1, Collections.nCopies(count, new Input(0, bytes)));
      assertThat(output.result().lengths()[0]).isGreaterThan(1L << 31);
      int equal = 0;
      for (UnsafeRowIterator reader = cluster.open(List.of(output), 0, 1); reader.hasNext(); ) {
        equal += Arrays.equals(((UnsafeRow) reader.next()._2()).getBytes(), bytes) ? 1 : 0;
      }
      assertThat(equal).isEqualTo(count);
    }
  }
}
