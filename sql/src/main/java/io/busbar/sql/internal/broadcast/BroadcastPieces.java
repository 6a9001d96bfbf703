package io.busbar.sql.internal.broadcast;

import io.busbar.plugin.internal.Settings;
import io.busbar.sql.internal.compat.BlockManagerShims;
import io.busbar.sql.internal.rows.ProjectionFactory;
import java.io.IOException;
import java.io.InputStream;
import java.io.Serializable;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.NoSuchElementException;
import java.util.Optional;
import java.util.Set;
import java.util.stream.IntStream;
import org.apache.spark.HashPartitioner;
import org.apache.spark.Partition;
import org.apache.spark.SparkContext;
import org.apache.spark.SparkEnv;
import org.apache.spark.TaskContext;
import org.apache.spark.api.java.JavaPairRDD;
import org.apache.spark.broadcast.Broadcast;
import org.apache.spark.rdd.RDD;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.UnsafeProjection;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;
import org.apache.spark.sql.catalyst.expressions.XXH64;
import org.apache.spark.storage.BlockManager;
import org.apache.spark.storage.BroadcastBlockId;
import org.apache.spark.util.io.ChunkedByteBuffer;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import scala.Option;
import scala.Tuple2;
import scala.collection.Iterator;
import scala.reflect.ClassTag$;

/**
 * The rows of a broadcast, in pieces that only executors hold.
 *
 * <p>The pieces are the partitions of a shuffle by the join's key, so Spark computes a lost one
 * again, with the same rows. In a large cluster, an executor that has read a piece also keeps it on
 * disk, and serves it to others. Each reads the pieces in a random order from random holders. So
 * each piece spreads along a tree of its own, and no executor sends much more than it receives.
 */
public final class BroadcastPieces implements Serializable {
  private static final long serialVersionUID = 1;
  private static final Logger LOG = LoggerFactory.getLogger(BroadcastPieces.class);

  private static final int MIN_PIECES = 4;
  private static final int MAX_PIECES = 64;
  private static final int PIECE_BYTES = 16 << 20;

  /**
   * In a cluster of up to this many cores for each map task, the shuffle alone serves all
   * executors.
   */
  private static final int CORES_PER_MAP = 4;

  /**
   * The size of the rows whose keys have no null.
   *
   * @param hasUniqueKeys false if any key may occur twice
   */
  public record Size(long rows, long bytes, boolean hasUniqueKeys) implements Serializable {}

  /** {@code collected} has all the chunks, or is null if they are too large for the driver. */
  public record Computed(Size size, @Nullable List<byte[]> collected) {}

  private final RDD<Tuple2<Integer, byte[]>> shuffled;
  private final Partition[] partitions;
  private final ProjectionFactory key;
  private final int columns;

  /** Lends its id to the pieces' blocks, so that Spark deletes them when it deletes this. */
  private final Broadcast<Integer> owner;

  /** Whether executors serve the pieces that they have read. */
  private final boolean isRelayed;

  /** Runs nothing yet. {@code key} computes the key of the hash table. */
  public BroadcastPieces(
      RDD<InternalRow> rows, int columns, ProjectionFactory key, double estimatedBytes) {
    this.columns = columns;
    this.key = key;
    SparkContext spark = rows.context();
    owner = spark.broadcast(0, ClassTag$.MODULE$.apply(Integer.class));
    isRelayed =
        !spark.isLocal()
            && (new Settings(spark.conf()).isOn("spark.dynamicAllocation.enabled")
                || spark.defaultParallelism() > CORES_PER_MAP * rows.getNumPartitions());
    int count = (int) Math.min(MAX_PIECES, MIN_PIECES + estimatedBytes / PIECE_BYTES);
    shuffled =
        JavaPairRDD.fromJavaRDD(
                rows.toJavaRDD()
                    .mapPartitionsWithIndex(
                        (map, all) -> new Splitter(map, all, key.create(), count), false))
            .partitionBy(new HashPartitioner(count))
            .rdd();
    partitions = shuffled.partitions();
  }

  public long id() {
    return owner.id();
  }

  /** A stage whose tasks read the pieces must depend on this RDD's shuffle. */
  public RDD<?> shuffled() {
    return shuffled;
  }

  /**
   * Runs the job that computes the pieces. A piece that has no more than its share of {@code
   * maxCollectedBytes} also comes to the driver.
   */
  public Computed compute(long maxCollectedBytes) {
    long share = maxCollectedBytes / partitions.length;
    long rows = 0;
    long bytes = 0;
    boolean hasUniqueKeys = true;
    List<byte[]> collected = new ArrayList<>();
    for (Object result :
        shuffled
            .toJavaRDD()
            .mapPartitionsWithIndex(
                (piece, chunks) -> measure(piece, inOrder(chunks), share).iterator(), false)
            .collect()) {
      if (result instanceof long[] size) {
        rows += size[0];
        bytes += size[1];
        hasUniqueKeys &= size[0] == size[2];
      } else {
        collected.add((byte[]) result);
      }
    }
    return new Computed(
        new Size(rows, bytes, hasUniqueKeys),
        RowChunk.countRows(collected) == rows ? collected : null);
  }

  /**
   * Returns an array of a piece's rows, its bytes, and the number of different hashes among its
   * keys. Its chunks follow if it is small.
   */
  private List<Object> measure(int piece, List<byte[]> chunks, long maxCollectedBytes) {
    UnsafeProjection keyOf = key.create();
    var hashes = new long[Math.toIntExact(RowChunk.countRows(chunks))];
    Iterator<InternalRow> rows = RowChunk.rows(chunks.iterator(), columns);
    Arrays.setAll(hashes, i -> hash(keyOf.apply(rows.next())));
    Arrays.sort(hashes);
    long bytes = chunks.stream().mapToLong(chunk -> chunk.length).sum();
    long different =
        IntStream.range(0, hashes.length).filter(i -> i == 0 || hashes[i] != hashes[i - 1]).count();
    List<Object> result = new ArrayList<>();
    result.add(new long[] {hashes.length, bytes, different});
    if (bytes <= maxCollectedBytes) {
      result.addAll(chunks);
    } else {
      offer(piece, chunks);
    }
    return result;
  }

  /** Runs a job that brings the different values of some columns to the driver, as chunks. */
  public List<byte[]> collectDistinct(ProjectionFactory values) {
    return rows()
        .toJavaRDD()
        .mapPartitions(
            rows -> {
              UnsafeProjection projection = values.create();
              Set<UnsafeRow> distinct = new HashSet<>();
              rows.forEachRemaining(row -> distinct.add(projection.apply(row).copy()));
              return SmallResult.chunksOf(distinct.iterator(), Long.MAX_VALUE).iterator();
            })
        .collect();
  }

  /** Returns the rows, with a partition for each piece. */
  public RDD<InternalRow> rows() {
    return shuffled.mapPartitions(
        new Decode(columns), false, ClassTag$.MODULE$.apply(InternalRow.class));
  }

  /** In a task: returns all rows. Those of one key come in the order of the broadcast's input. */
  Iterator<InternalRow> read(TaskContext task) {
    List<Integer> order = new ArrayList<>(IntStream.range(0, partitions.length).boxed().toList());
    Collections.shuffle(order);
    return RowChunk.rows(
        order.stream().flatMap(piece -> fetch(piece, task).stream()).iterator(), columns);
  }

  private List<byte[]> fetch(int piece, TaskContext task) {
    task.killTaskIfInterrupted();
    try {
      Optional<List<byte[]>> held = isRelayed ? fromHolder(piece) : Optional.empty();
      if (held.isPresent()) {
        return held.get();
      }
    } catch (IOException e) {
      LOG.warn(
          "Busbar reads a piece of a broadcast from its shuffle, because a copy is damaged.", e);
    }
    List<byte[]> chunks = inOrder(asJava(shuffled.iterator(partitions[piece], task)));
    offer(piece, chunks);
    return chunks;
  }

  private Optional<List<byte[]>> fromHolder(int piece) throws IOException {
    BlockManager blocks = SparkEnv.get().blockManager();
    Option<org.apache.spark.storage.BlockData> local = blocks.getLocalBytes(blockOf(piece));
    if (local.isDefined()) {
      try (InputStream in = local.get().toInputStream()) {
        return Optional.of(RowChunk.readAll(in, local.get().size()));
      } finally {
        blocks.releaseLockAndDispose(blockOf(piece), local.get(), Option.empty());
      }
    }
    Option<ChunkedByteBuffer> remote = blocks.getRemoteBytes(blockOf(piece));
    if (remote.isEmpty()) {
      return Optional.empty();
    }
    long bytes = remote.get().size();
    try (InputStream in = remote.get().toInputStream(true)) {
      List<byte[]> chunks = RowChunk.readAll(in, bytes);
      offer(piece, chunks);
      return Optional.of(chunks);
    }
  }

  /** Keeps a piece where other executors find it. */
  private void offer(int piece, List<byte[]> chunks) {
    BlockManager blocks = SparkEnv.get().blockManager();
    if (isRelayed && !chunks.isEmpty()) {
      var bytes =
          new ChunkedByteBuffer(chunks.stream().map(ByteBuffer::wrap).toArray(ByteBuffer[]::new));
      try {
        BlockManagerShims.putOnDisk(blocks, blockOf(piece), bytes);
      } catch (IOException e) {
        LOG.warn("Busbar cannot serve a piece of a broadcast to other executors.", e);
      }
    }
  }

  private BroadcastBlockId blockOf(int piece) {
    return new BroadcastBlockId(id(), "busbar" + piece);
  }

  private static List<byte[]> inOrder(java.util.Iterator<Tuple2<Integer, byte[]>> shuffledChunks) {
    List<byte[]> chunks = new ArrayList<>();
    shuffledChunks.forEachRemaining(chunk -> chunks.add(chunk._2()));
    chunks.sort(Comparator.comparingInt(RowChunk::mapOf));
    return chunks;
  }

  /** The hash table compares keys by their bytes. */
  private static long hash(UnsafeRow key) {
    return XXH64.hashUnsafeWords(key.getBaseObject(), key.getBaseOffset(), key.getSizeInBytes(), 0);
  }

  @SuppressWarnings("deprecation") // Its successor is not in Scala 2.12.
  private static <T> java.util.Iterator<T> asJava(Iterator<T> iterator) {
    return scala.collection.JavaConverters.asJavaIterator(iterator);
  }

  private record Decode(int columns)
      implements scala.Function1<Iterator<Tuple2<Integer, byte[]>>, Iterator<InternalRow>>,
          Serializable {
    @Override
    public Iterator<InternalRow> apply(Iterator<Tuple2<Integer, byte[]>> chunks) {
      return RowChunk.rows(asJava(chunks.map(Tuple2::_2)), columns);
    }
  }

  /**
   * Packs the rows of a map task into chunks for each piece. It drops those whose key has a null.
   */
  private static final class Splitter implements java.util.Iterator<Tuple2<Integer, byte[]>> {
    private final java.util.Iterator<InternalRow> rows;
    private final UnsafeProjection keyOf;
    private final RowChunk[] open;
    private int ready = -1;
    private int flushed;

    Splitter(int map, java.util.Iterator<InternalRow> rows, UnsafeProjection keyOf, int pieces) {
      open = new RowChunk[pieces];
      this.rows = rows;
      this.keyOf = keyOf;
      Arrays.setAll(open, piece -> new RowChunk(map));
    }

    @Override
    public boolean hasNext() {
      while (ready < 0 && flushed == 0 && rows.hasNext()) {
        var row = (UnsafeRow) rows.next();
        UnsafeRow key = keyOf.apply(row);
        int piece = Math.floorMod(hash(key), open.length);
        ready = !key.anyNull() && open[piece].add(row) ? piece : -1;
      }
      for (; ready < 0 && flushed < open.length; flushed++) {
        ready = open[flushed].isEmpty() ? -1 : flushed;
      }
      return ready >= 0;
    }

    @Override
    public Tuple2<Integer, byte[]> next() {
      if (!hasNext()) {
        throw new NoSuchElementException();
      }
      var chunk = new Tuple2<>(ready, open[ready].take());
      ready = -1;
      return chunk;
    }
  }
}
