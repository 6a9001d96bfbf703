package io.busbar.shuffle.internal.fetch;

import static java.util.Objects.requireNonNull;

import io.busbar.plugin.internal.Settings;
import io.busbar.shuffle.internal.format.BlockRange;
import java.io.BufferedInputStream;
import java.io.DataInputStream;
import java.io.FilterInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import org.apache.spark.SparkEnv;
import org.apache.spark.TaskContext;
import org.apache.spark.storage.BlockId;
import org.apache.spark.storage.BlockManagerId;
import org.apache.spark.storage.ShuffleBlockBatchId;
import org.apache.spark.storage.ShuffleBlockChunkId;
import org.apache.spark.storage.ShuffleBlockFetcherIterator;
import org.apache.spark.storage.ShuffleBlockId;
import org.apache.spark.storage.ShuffleMergedBlockId;
import org.apache.spark.util.SystemClock;
import org.jspecify.annotations.Nullable;
import org.slf4j.LoggerFactory;
import scala.Tuple2;
import scala.Tuple3;
import scala.collection.JavaConverters;
import scala.collection.Seq;

/**
 * Fetches durable output that no live executor serves, with Spark's own {@link
 * ShuffleBlockFetcherIterator}: from an external shuffle service, from push-merged chunks, or from
 * fallback storage. The bytes are Busbar's frames, unchanged.
 */
@SuppressWarnings("deprecation") // JavaConverters is what Scala 2.12 and 2.13 share.
public final class SparkClientFetcher {
  private final SparkEnv env;
  private final TaskContext task;
  private final Settings settings;
  private final ReadMetrics metrics;
  private final int shuffleId;

  public SparkClientFetcher(
      SparkEnv env, Settings settings, TaskContext task, ReadMetrics metrics, int shuffleId) {
    this.settings = settings;
    this.env = env;
    this.task = task;
    this.metrics = metrics;
    this.shuffleId = shuffleId;
  }

  /** Returns ranges of different maps, in any order. The iterator throws Spark's fetch failure. */
  Iterator<RangeInput> fetch(List<BlockRange> ranges, long skip) {
    Map<BlockId, BlockRange> byId = new HashMap<>();
    Map<BlockManagerId, List<Tuple3<BlockId, Object, Object>>> byLocation = new HashMap<>();
    for (BlockRange range : ranges) {
      BlockId id = new ShuffleBlockBatchId(shuffleId, range.mapId(), range.first(), range.end());
      byId.put(id, range);
      byLocation
          .computeIfAbsent(range.location(), l -> new ArrayList<>())
          .add(new Tuple3<>(id, range.estimatedBytes(), range.mapIndex()));
    }
    List<Tuple2<BlockManagerId, Seq<Tuple3<BlockId, Object, Object>>>> locations =
        new ArrayList<>();
    byLocation.forEach(
        (location, blocks) ->
            locations.add(new Tuple2<>(location, JavaConverters.asScalaBuffer(blocks))));
    return fetch(
        locations,
        id -> {
          BlockRange range = requireNonNull(byId.get(id));
          metrics.addUncountedBlocks(range);
          return range;
        },
        skip);
  }

  /** Returns merged chunks, or the blocks that they were made of where Spark cannot get a chunk. */
  Iterator<RangeInput> fetchMerged(ReadPlan plan) {
    Map<Integer, BlockManagerId> mergers = new HashMap<>();
    for (var merger : plan.merged()) {
      for (var blocks = merger._2().iterator(); blocks.hasNext(); ) {
        mergers.put(((ShuffleMergedBlockId) blocks.next()._1()).reduceId(), merger._1());
      }
    }
    return fetch(
        plan.merged(),
        id -> {
          int partition =
              id instanceof ShuffleBlockChunkId chunk
                  ? chunk.reduceId()
                  : ((ShuffleBlockId) id).reduceId();
          int blocks = id instanceof ShuffleBlockChunkId ? BlockRange.MERGED : 1;
          return new BlockRange(
              requireNonNull(mergers.get(partition)), -1, -1, partition, partition + 1, blocks, 0);
        },
        0);
  }

  private Iterator<RangeInput> fetch(
      List<Tuple2<BlockManagerId, Seq<Tuple3<BlockId, Object, Object>>>> locations,
      Function<BlockId, BlockRange> rangeOf,
      long skip) {
    FailureInjector injector = new FailureInjector();
    var blocks =
        new ShuffleBlockFetcherIterator(
                task,
                env.blockManager().blockStoreClient(),
                env.blockManager(),
                env.mapOutputTracker(),
                JavaConverters.asScalaIterator(locations.iterator()),
                (id, stream) -> injector.wrap(stream),
                (settings.number("spark.reducer.maxSizeInFlight").longValue() << 20)
                    / BlockRange.MAX_UNDERESTIMATE,
                settings.number("spark.reducer.maxReqsInFlight").intValue(),
                settings.number("spark.reducer.maxBlocksInFlightPerAddress").intValue(),
                settings.number("spark.network.maxRemoteBlockSizeFetchToMem").longValue()
                    / BlockRange.MAX_UNDERESTIMATE,
                settings.number("spark.shuffle.maxAttemptsOnNettyOOM").intValue(),
                /* detectCorrupt= */ true,
                /* detectCorruptUseExtraMemory= */ false,
                /* checksumEnabled= */ false,
                /* checksumAlgorithm= */ "ADLER32",
                metrics.reporter(),
                /* doBatchFetch= */ false,
                new SystemClock())
            .toCompletionIterator();
    return new Iterator<>() {
      @Override
      public boolean hasNext() {
        return blocks.hasNext();
      }

      @Override
      public RangeInput next() {
        Tuple2<BlockId, InputStream> block = blocks.next();
        return new Input(rangeOf.apply(block._1()), block._2(), skip, injector);
      }
    };
  }

  /**
   * Reports corruption by making Spark's stream of a block fail. Spark then throws the fetch
   * failure itself. Only Spark knows where the block came from: a merger or, after its own
   * fallback, the executor of the map task.
   */
  private static final class FailureInjector {
    @Nullable IOException cause;

    InputStream wrap(InputStream block) {
      return new FilterInputStream(block) {
        @Override
        public int available() throws IOException {
          if (cause != null) {
            throw cause;
          }
          return super.available();
        }
      };
    }
  }

  /** A range from Spark's client. */
  static final class Input implements RangeInput {
    private final BlockRange range;
    private final InputStream stream;
    private final FailureInjector injector;
    private final DataInputStream in;
    private long toSkip;

    private Input(BlockRange range, InputStream stream, long skip, FailureInjector injector) {
      this.stream = stream;
      this.injector = injector;
      this.range = range;
      this.in = new DataInputStream(new BufferedInputStream(stream));
      this.toSkip = skip;
    }

    @Override
    public BlockRange range() {
      return range;
    }

    /** Throws Spark's fetch failure for this range. */
    RuntimeException fetchFailure(IOException cause) {
      injector.cause =
          new IOException(
              "Busbar could not read partition " + range.first() + ": " + cause.getMessage(),
              cause);
      try {
        stream.available();
      } catch (IOException e) {
        throw new UncheckedIOException(e);
      }
      throw new UncheckedIOException(injector.cause);
    }

    @Override
    public boolean hasRemaining() throws IOException {
      in.skipNBytes(toSkip);
      toSkip = 0;
      in.mark(1);
      boolean more = in.read() >= 0;
      in.reset();
      return more;
    }

    @Override
    public void readFully(byte[] into, int offset, int length) throws IOException {
      in.readFully(into, offset, length);
    }

    @Override
    public void release() {
      try {
        in.close();
      } catch (IOException e) {
        LoggerFactory.getLogger(SparkClientFetcher.class).debug("Closing {}", range, e);
      }
    }
  }
}
