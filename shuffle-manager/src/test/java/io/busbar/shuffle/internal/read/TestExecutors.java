package io.busbar.shuffle.internal.read;

import static org.assertj.core.api.Assertions.assertThat;

import io.busbar.memory.MemoryKind;
import io.busbar.memory.internal.pool.BufferPool;
import io.busbar.memory.internal.pool.SharedSlabs;
import io.busbar.memory.internal.pool.SlabSource;
import io.busbar.plugin.internal.PeerDirectory;
import io.busbar.plugin.internal.status.Fallbacks;
import io.busbar.shuffle.internal.fetch.FetchContext;
import io.busbar.shuffle.internal.fetch.FetchLimits;
import io.busbar.shuffle.internal.fetch.FetchMemory;
import io.busbar.shuffle.internal.fetch.FetchServer;
import io.busbar.shuffle.internal.fetch.Fetcher;
import io.busbar.shuffle.internal.fetch.OutputLocator;
import io.busbar.shuffle.internal.fetch.ReadMetrics;
import io.busbar.shuffle.internal.fetch.ReadPlan;
import io.busbar.shuffle.internal.fetch.WireCodecSelector;
import io.busbar.shuffle.internal.format.BlockRange;
import io.busbar.shuffle.internal.format.FrameCodec;
import io.busbar.shuffle.internal.format.FrameReader;
import io.busbar.shuffle.internal.format.RowEncoder;
import io.busbar.shuffle.internal.format.RowLayout;
import io.busbar.shuffle.internal.store.MapOutputId;
import io.busbar.shuffle.internal.store.ShuffleFiles;
import io.busbar.shuffle.internal.store.ShuffleStore;
import io.busbar.shuffle.internal.write.BlockSizeEstimator;
import io.busbar.shuffle.internal.write.ChunkCache;
import io.busbar.shuffle.internal.write.MapOutputWriter;
import io.busbar.shuffle.internal.write.StockRowSizeEstimator;
import io.busbar.shuffle.internal.write.StockSizeEstimator;
import io.busbar.transport.internal.InProcessNetwork;
import io.busbar.transport.internal.TestLinks;
import io.busbar.transport.internal.Transport;
import io.busbar.transport.internal.TransportFixture;
import java.io.File;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.apache.commons.io.function.IOFunction;
import org.apache.spark.TaskContext$;
import org.apache.spark.executor.TempShuffleReadMetrics;
import org.apache.spark.io.CompressionCodec;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;
import org.apache.spark.storage.BlockManagerId;
import org.apache.spark.unsafe.Platform;
import scala.Option;

/** Two executors' shuffles in one JVM, on a network that misbehaves on request. */
final class TestExecutors implements AutoCloseable {
  static final FetchLimits LIMITS =
      new FetchLimits(
          100_000,
          400_000,
          500_000,
          100_000,
          1000,
          1_600_000,
          2,
          2,
          Duration.ofMillis(10),
          Duration.ofSeconds(3L * TestLinks.PATIENCE));

  static final List<FrameCodec> CODECS =
      List.of(FrameCodec.NONE, FrameCodec.LZ4, FrameCodec.forSparkCodec("zstd", 1));

  final InProcessNetwork fast = new InProcessNetwork(1);
  final InProcessNetwork slow = new InProcessNetwork(2);
  final BufferPool transferPool = new BufferPool(SlabSource.HOST, 1 << 20, Long.MAX_VALUE);
  final BufferPool servingPool;
  final Path folder = Files.createTempDirectory("busbar-test");
  final List<Node> nodes = new ArrayList<>();
  final Set<String> dead = ConcurrentHashMap.newKeySet();

  /** The address of the slab that a store has allocated last. */
  final AtomicLong lastSlab = new AtomicLong();

  final FetchMemory fetchMemory = new FetchMemory(LIMITS.sharedBytes());
  final TempShuffleReadMetrics metrics = new TempShuffleReadMetrics();

  CompressionCodec codec;
  OutputLocator locator = OutputLocator.FIXED;
  RowLayout layout = RowLayout.UNKNOWN;
  WireCodecSelector codecSelector = new WireCodecSelector();

  /** What the map statuses say of each range. */
  long estimate = 100;

  long maxRunBytes = Long.MAX_VALUE;
  MapOutputWriter.TaskMemory taskMemory;
  volatile boolean diskFull;
  volatile Error onLookUp;
  volatile Runnable onNewFile = () -> {};

  private final IOFunction<String, Node> newNode;

  record Node(String id, Transport transport, ShuffleStore store, FetchServer server) {
    /** The bytes served, by path. They count when a send ends, which may be after its read. */
    Map<String, Long> served() {
      return transport.traffic().byPath("shuffle");
    }
  }

  /** A row of a map task. */
  record Input(int partition, byte[] bytes) {}

  /** A committed map output, with the rows that each partition must give. */
  record Output(
      Node node,
      MapOutputId id,
      MapOutputWriter.Result result,
      List<Input> rows,
      boolean spilled) {}

  TestExecutors(long limitBytes, FrameCodec compression) throws IOException {
    this(limitBytes, compression, null, false);
  }

  /** {@code real} replaces the two simulated links, and {@code shared} lets peers map the slabs. */
  TestExecutors(long limitBytes, FrameCodec compression, TestLinks.Source real, boolean shared)
      throws IOException {
    SlabSource slabs = shared ? new SharedSlabs() : new WatchedSlabs();
    servingPool = new BufferPool(shared ? slabs : SlabSource.HOST, 1 << 20, Long.MAX_VALUE);
    newNode =
        id -> {
          Transport transport =
              TestLinks.transport(
                  id,
                  LIMITS.timeout(),
                  real != null
                      ? List.of(real.open())
                      : List.of(fast.newLink("fast"), slow.newLink("slow")));
          ShuffleStore store = new ShuffleStore(slabs, limitBytes, new TestFiles(), compression);
          return new Node(
              id, transport, store, new FetchServer(transport, servingPool, store, LIMITS));
        };
    addNode();
    addNode();
  }

  void addNode() throws IOException {
    nodes.add(newNode.apply(String.valueOf(nodes.size())));
  }

  static List<Input> randomRows(Random random, int count, int partitions, int maxBytes) {
    List<Input> rows = new ArrayList<>();
    for (int i = 0; i < count; i++) {
      byte[] bytes = new byte[8 * random.nextInt(maxBytes / 8 + 1)];
      if (random.nextBoolean()) {
        random.nextBytes(bytes);
      } else {
        Arrays.fill(bytes, (byte) i);
      }
      rows.add(new Input(random.nextInt(partitions), bytes));
    }
    return rows;
  }

  Output write(int node, int shuffle, long mapId, int partitions, List<Input> rows)
      throws IOException {
    var id = new MapOutputId(shuffle, mapId);
    try (var writer = newWriter(node, id, partitions, new StockRowSizeEstimator(codec, layout))) {
      if (taskMemory != null) {
        writer.chargeTo(taskMemory);
      }
      var encoder = new RowEncoder(layout);
      for (Input row : rows) {
        writer.addRow(
            row.partition, encoder, row.bytes, Platform.BYTE_ARRAY_OFFSET, row.bytes.length);
      }
      return new Output(
          nodes.get(node),
          id,
          writer.commit(MapOutputWriter.Observer.NONE),
          rows,
          writer.spilledDiskBytes() > 0);
    }
  }

  MapOutputWriter newWriter(int node, MapOutputId id, int partitions) {
    return newWriter(node, id, partitions, new StockSizeEstimator(codec));
  }

  private MapOutputWriter newWriter(
      int node, MapOutputId id, int partitions, BlockSizeEstimator estimator) {
    return new MapOutputWriter(
        id,
        partitions,
        false,
        nodes.get(node).store,
        new ChunkCache(1 << 20),
        maxRunBytes,
        null,
        estimator);
  }

  /** Opens a reader on executor 0. */
  UnsafeRowIterator open(List<Output> outputs, int first, int end) {
    return new UnsafeRowIterator(
        0, layout, frames(outputs, first, end), TaskContext$.MODULE$.empty(), metrics);
  }

  FrameReader frames(List<Output> outputs, int first, int end) {
    Map<String, List<BlockRange>> ranges = new HashMap<>();
    for (Output output : outputs) {
      int blocks =
          (int)
              Arrays.stream(output.result.reportedSizes(), first, end)
                  .filter(size -> size > 0)
                  .count();
      if (blocks > 0) {
        var location = BlockManagerId.apply(output.node.id, "host", 1, Option.empty());
        ranges
            .computeIfAbsent(output.node.id, id -> new ArrayList<>())
            .add(
                new BlockRange(
                    location,
                    output.id.mapId(),
                    (int) output.id.mapId(),
                    first,
                    end,
                    blocks,
                    estimate));
      }
    }
    var peers =
        new PeerDirectory(
            ids ->
                nodes.stream()
                    .filter(node -> ids.contains(node.id) && !dead.contains(node.id))
                    .collect(Collectors.toMap(Node::id, node -> node.transport.self())));
    Node self = nodes.get(0);
    var context =
        new FetchContext(
            outputs.get(0).id.shuffleId(),
            self.id,
            self.store,
            self.transport,
            transferPool,
            peers,
            locator,
            LIMITS,
            fetchMemory,
            codecSelector,
            new Fallbacks(),
            new ReadMetrics(metrics, false, location -> location.executorId().equals(self.id)),
            () -> {});
    return new FrameReader(new Fetcher(context, new ReadPlan(ranges, List.of(), true), null), null);
  }

  /** Reads the rest. Each row is copied only after {@code hasNext}, which must leave it intact. */
  static List<ByteBuffer> drain(UnsafeRowIterator reader) {
    List<ByteBuffer> rows = new ArrayList<>();
    try {
      for (boolean more = reader.hasNext(); more; ) {
        UnsafeRow row = (UnsafeRow) reader.next()._2();
        more = reader.hasNext();
        rows.add(ByteBuffer.wrap(row.copy().getBytes()));
      }
    } finally {
      reader.finish();
    }
    return rows;
  }

  static void assertAreTheRowsOf(List<ByteBuffer> rows, List<Output> outputs, int first, int end) {
    List<ByteBuffer> expected =
        outputs.stream()
            .flatMap(output -> output.rows.stream())
            .filter(row -> row.partition >= first && row.partition < end)
            .map(row -> ByteBuffer.wrap(row.bytes))
            .sorted()
            .toList();
    assertThat(rows.size()).isEqualTo(expected.size());
    assertThat(rows.stream().sorted().toList().equals(expected))
        .as("the rows are those written")
        .isTrue();
  }

  void assertReads(List<Output> outputs, int first, int end) {
    assertAreTheRowsOf(drain(open(outputs, first, end)), outputs, first, end);
  }

  List<File> files() {
    return List.of(folder.toFile().listFiles());
  }

  /** Waits for the transfers to end, for at most ten seconds. */
  void awaitIdle() throws InterruptedException {
    for (long start = System.nanoTime();
        transferPool.usedBytes() + servingPool.usedBytes() > 0
            && System.nanoTime() - start < 10e9; ) {
      Thread.sleep(10);
    }
  }

  /** Also checks that removing the shuffles leaves no memory and no file. */
  @Override
  public void close() throws IOException, InterruptedException {
    awaitIdle();
    assertThat(transferPool.leaks()).isEmpty();
    assertThat(servingPool.leaks()).isEmpty();
    for (Node node : nodes) {
      IntStream.range(0, 10).forEach(node.store::remove);
      TransportFixture.eventually(
          () -> node.store.memoryBytes() + node.store.diskCache().handles() == 0);
      assertThat(node.store.diskBytes()).isZero();
      node.transport.close();
      node.server.close();
      node.store.close();
    }
    assertThat(files()).isEmpty();
    Files.delete(folder);
    fast.close();
    slow.close();
    transferPool.close();
    servingPool.close();
  }

  private final class WatchedSlabs implements SlabSource {
    @Override
    public MemoryKind kind() {
      return MemoryKind.HOST;
    }

    @Override
    public long allocate(long bytes) {
      lastSlab.set(HOST.allocate(bytes));
      return lastSlab.get();
    }

    @Override
    public void free(long address, long bytes) {
      HOST.free(address, bytes);
    }
  }

  private final class TestFiles implements ShuffleFiles {
    @Override
    public File newFile() throws IOException {
      onNewFile.run();
      Path file = folder.resolve(UUID.randomUUID().toString());
      return (diskFull ? Files.createSymbolicLink(file, Path.of("/dev/full")) : file).toFile();
    }

    @Override
    public Segment findDurable(MapOutputId id, int first, int end) {
      if (onLookUp != null) {
        throw onLookUp;
      }
      return null;
    }

    @Override
    public File newDurableFile(MapOutputId id) {
      throw new AssertionError("no output here is durable");
    }

    @Override
    public Durable commitDurable(MapOutputId id, long[] lengths, File data) {
      throw new AssertionError("no output here is durable");
    }

    @Override
    public void removeDurable(MapOutputId id) {
      throw new AssertionError("no output here is durable");
    }
  }
}
