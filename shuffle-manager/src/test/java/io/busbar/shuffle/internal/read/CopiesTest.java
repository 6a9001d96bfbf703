package io.busbar.shuffle.internal.read;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.busbar.shuffle.internal.fetch.OutputLocator;
import io.busbar.shuffle.internal.fetch.OutputMissingException;
import io.busbar.shuffle.internal.fetch.RemoteOutput;
import io.busbar.shuffle.internal.format.FrameCodec;
import io.busbar.shuffle.internal.format.FrameCopier;
import io.busbar.shuffle.internal.read.TestExecutors.Node;
import io.busbar.shuffle.internal.read.TestExecutors.Output;
import io.busbar.shuffle.internal.store.MapOutputId;
import io.busbar.shuffle.internal.store.OutputSummary;
import io.busbar.shuffle.internal.store.PendingOutput;
import io.busbar.shuffle.internal.store.ShuffleStore;
import io.busbar.shuffle.internal.store.StoredRange;
import io.busbar.transport.internal.TransportFixture;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import org.apache.spark.shuffle.FetchFailedException;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Copies outputs between real stores, and reads them while their holders fail. */
class CopiesTest {
  private static final int PARTITIONS = 3;

  private final Random random = new Random(1);
  private final Map<Long, List<String>> holders = new HashMap<>();
  private int pendingSearches;

  @ParameterizedTest
  @ValueSource(longs = {0, 64 << 20})
  void anOutputIsCopiedWhileItIsWrittenToMemoryOrToAFile(long memory) throws Exception {
    try (var executors = new TestExecutors(memory, FrameCodec.LZ4)) {
      Output original = write(executors, 1, 1);
      byte[] bytes = bytesOf(original);
      var bound = new OutputSummary(new MapOutputId(0, 2), PARTITIONS, 2L * bytes.length);
      ShuffleStore store = original.node().store();
      try (PendingOutput growing = store.create(bound.id(), PARTITIONS, 0, bound.bytes(), false);
          InputStream in = pull(executors, bound, 1, 0)) {
        store.share(bound.id(), PARTITIONS, growing);
        growing.write(bytes, 0, bytes.length / 2);
        assertThat(in.readNBytes(bytes.length / 2))
            .isEqualTo(Arrays.copyOf(bytes, bytes.length / 2));

        var rest = new FutureTask<>(in::readAllBytes);
        new Thread(rest).start();
        growing.write(bytes, bytes.length / 2, bytes.length - bytes.length / 2);
        assertThatThrownBy(() -> rest.get(100, TimeUnit.MILLISECONDS))
            .isInstanceOf(TimeoutException.class);
        growing.commit(original.result().lengths());
        assertThat(rest.get()).isEqualTo(Arrays.copyOfRange(bytes, bytes.length / 2, bytes.length));
      }
    }
  }

  @Test
  void aCopyFailsIfItsWriterGivesUpEvenAtTheEndOfABlock() throws Exception {
    try (var executors = new TestExecutors(64 << 20, FrameCodec.LZ4)) {
      Output original = write(executors, 1, 1);
      var bound = new OutputSummary(new MapOutputId(0, 2), PARTITIONS, 8 << 20);
      int firstBlock = (int) original.result().lengths()[0];
      ShuffleStore store = original.node().store();
      try (InputStream in = pull(executors, bound, 1, 0)) {
        try (PendingOutput growing =
            store.create(bound.id(), PARTITIONS, 0, bound.bytes(), false)) {
          store.share(bound.id(), PARTITIONS, growing);
          growing.write(bytesOf(original), 0, firstBlock);
          assertThat(in.readNBytes(firstBlock)).hasSize(firstBlock);
        }
        assertThatThrownBy(in::read).isInstanceOf(OutputMissingException.class);
      }
    }
  }

  @Test
  void aDamagedOrShortenedOutputIsNotCopied() throws Exception {
    try (var executors = new TestExecutors(64 << 20, FrameCodec.LZ4)) {
      Output output = write(executors, 1, 1);
      byte[] bytes = bytesOf(output);
      assertThat(lengthsOf(bytes)).isEqualTo(output.result().lengths());
      for (int trial = 0; trial < 50; trial++) {
        int at = trial < 20 ? trial : random.nextInt(bytes.length);
        byte[] damaged = bytes.clone();
        damaged[at] ^= (byte) (1 << random.nextInt(8));
        assertThatThrownBy(() -> lengthsOf(damaged)).isInstanceOf(IOException.class);
        assertThatThrownBy(() -> lengthsOf(Arrays.copyOf(bytes, at + 1)))
            .isInstanceOf(IOException.class);
      }
    }
  }

  @ParameterizedTest
  @CsvSource({"0, 0", "2, 0", "2, 5"})
  void aReaderTurnsToAnotherCopyInTheMiddleOfABlock(int holder, int searchesUntilItArrives)
      throws Exception {
    try (var executors = withLocator()) {
      List<Output> outputs = List.of(write(executors, 1, 1), write(executors, 1, 2));
      for (Output output : outputs) {
        copy(executors, output, holder);
      }
      UnsafeRowIterator reader = executors.open(outputs, 0, PARTITIONS);
      List<ByteBuffer> rows = new ArrayList<>();
      rows.add(ByteBuffer.wrap(((UnsafeRow) reader.next()._2()).copy().getBytes()));
      pendingSearches = searchesUntilItArrives;
      kill(executors, 1);
      rows.addAll(TestExecutors.drain(reader));

      TestExecutors.assertAreTheRowsOf(rows, outputs, 0, PARTITIONS);
      assertThat(pendingSearches).isZero();
      TransportFixture.eventually(() -> !executors.nodes.get(holder).served().isEmpty());
    }
  }

  @Test
  void anOutputThatItsExecutorLacksIsReadFromACopy() throws Exception {
    try (var executors = withLocator()) {
      List<Output> outputs = List.of(write(executors, 0, 1), write(executors, 1, 2));
      for (Output output : outputs) {
        copy(executors, output, 2);
        output.node().store().remove(output.id());
      }
      executors.assertReads(outputs, 1, PARTITIONS);
    }
  }

  @Test
  void anOutputWithNoCopyLeftIsAFetchFailure() throws Exception {
    try (var executors = withLocator()) {
      List<Output> outputs = List.of(write(executors, 1, 1), write(executors, 1, 2));
      copy(executors, outputs.get(0), 2);
      kill(executors, 1);

      assertThatThrownBy(() -> executors.assertReads(outputs, 0, PARTITIONS))
          .isInstanceOf(FetchFailedException.class)
          .hasMessageContaining("of map 2");
    }
  }

  private TestExecutors withLocator() throws IOException {
    var executors = new TestExecutors(64 << 20, FrameCodec.LZ4);
    executors.addNode();
    executors.locator =
        new OutputLocator() {
          @Override
          public Found find(Collection<Long> mapIds, Set<String> suspects) {
            var found = new Found(new HashMap<>(), new HashSet<>(), 0);
            if (pendingSearches > 0) {
              pendingSearches--;
              found.pending().addAll(mapIds);
              return found;
            }
            for (long mapId : mapIds) {
              holders.get(mapId).stream()
                  .filter(id -> !executors.dead.contains(id))
                  .min(Comparator.comparing(suspects::contains))
                  .ifPresent(id -> found.holders().put(mapId, id));
            }
            return found;
          }

          @Override
          public void giveUp(long mapId, String executorId) {
            holders.get(mapId).remove(executorId);
          }
        };
    return executors;
  }

  /** Each block takes several replies, and more than a reader's window. */
  private Output write(TestExecutors executors, int node, long mapId) throws IOException {
    holders.put(mapId, new ArrayList<>(List.of(String.valueOf(node))));
    return executors.write(
        node, 0, mapId, PARTITIONS, TestExecutors.randomRows(random, 2000, PARTITIONS, 4000));
  }

  private void copy(TestExecutors executors, Output output, int target) throws IOException {
    OutputSummary summary = output.node().store().summaryOf(output.id());
    ShuffleStore store = executors.nodes.get(target).store();
    try (InputStream in = pull(executors, summary, Integer.parseInt(output.node().id()), target);
        PendingOutput out = store.create(output.id(), PARTITIONS, 0, summary.bytes(), false)) {
      out.commit(FrameCopier.copy(in, out, PARTITIONS, summary.bytes()));
    }
    holders.get(output.id().mapId()).add(String.valueOf(target));
  }

  private static InputStream pull(TestExecutors executors, OutputSummary output, int from, int to) {
    return new RemoteOutput(
        executors.nodes.get(to).transport(),
        executors.transferPool,
        executors.nodes.get(from).transport().self(),
        output,
        TestExecutors.LIMITS.timeout());
  }

  private static void kill(TestExecutors executors, int index) {
    Node node = executors.nodes.get(index);
    executors.dead.add(node.id());
    node.transport().close();
  }

  private static byte[] bytesOf(Output output) throws IOException {
    try (StoredRange range = output.node().store().open(output.id(), 0, PARTITIONS)) {
      return range.stream().readAllBytes();
    }
  }

  private static long[] lengthsOf(byte[] output) throws IOException {
    return FrameCopier.copy(
        new ByteArrayInputStream(output),
        OutputStream.nullOutputStream(),
        PARTITIONS,
        output.length);
  }
}
