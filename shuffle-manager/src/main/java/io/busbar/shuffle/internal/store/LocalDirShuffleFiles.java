package io.busbar.shuffle.internal.store;

import java.io.File;
import java.io.IOException;
import java.nio.file.NoSuchFileException;
import org.apache.spark.SparkEnv;
import org.apache.spark.network.buffer.FileSegmentManagedBuffer;
import org.apache.spark.network.buffer.ManagedBuffer;
import org.apache.spark.shuffle.IndexShuffleBlockResolver;
import org.apache.spark.storage.BlockId;
import org.apache.spark.storage.ShuffleBlockBatchId;
import org.jspecify.annotations.Nullable;
import scala.Option;

/**
 * Keeps shuffle files in Spark's local directories, and durable output in the data and index files
 * of Spark's {@link IndexShuffleBlockResolver}.
 */
public final class LocalDirShuffleFiles implements ShuffleFiles {
  private final SparkEnv env;

  public LocalDirShuffleFiles(SparkEnv env) {
    this.env = env;
  }

  @Override
  public File newFile() {
    return env.blockManager().diskBlockManager().createTempLocalBlock()._2();
  }

  @Override
  public File newDurableFile(MapOutputId id) {
    return resolver().createTempFile(resolver().getDataFile(id.shuffleId(), id.mapId()));
  }

  /** Writes no checksum file: every frame has its own checksum. */
  @Override
  public Durable commitDurable(MapOutputId id, long[] lengths, File data) {
    resolver().writeMetadataFileAndCommit(id.shuffleId(), id.mapId(), lengths, new long[0], data);
    return new Durable(
        resolver().getDataFile(id.shuffleId(), id.mapId()),
        resolver().getIndexFile(id.shuffleId(), id.mapId(), Option.empty()));
  }

  @Override
  public @Nullable Segment findDurable(MapOutputId id, int first, int end) throws IOException {
    try {
      var blocks = new ShuffleBlockBatchId(id.shuffleId(), id.mapId(), first, end);
      var segment = (FileSegmentManagedBuffer) blockData(blocks);
      return new Segment(segment.getFile(), segment.getOffset(), segment.getLength());
    } catch (NoSuchFileException absent) {
      return null;
    }
  }

  @Override
  public void removeDurable(MapOutputId id) {
    resolver().removeDataByMap(id.shuffleId(), id.mapId());
  }

  /** Declares the {@link IOException} that the Scala method throws without declaring it. */
  private ManagedBuffer blockData(BlockId blocks) throws IOException {
    return resolver().getBlockData(blocks, Option.empty());
  }

  /** Not kept in a field, because Spark 4 makes its shuffle manager after the plugins. */
  private IndexShuffleBlockResolver resolver() {
    return ((org.apache.spark.shuffle.sort.SortShuffleManager) env.shuffleManager())
        .shuffleBlockResolver();
  }
}
