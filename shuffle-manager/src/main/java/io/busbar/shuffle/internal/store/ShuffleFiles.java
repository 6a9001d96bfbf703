package io.busbar.shuffle.internal.store;

import java.io.File;
import java.io.IOException;
import org.jspecify.annotations.Nullable;
import org.slf4j.LoggerFactory;

/** Where shuffle data goes on disk. Durable output is in the files that Spark's services know. */
public interface ShuffleFiles {
  /** A part of a file. */
  record Segment(File file, long offset, long length) {}

  /** Spark's pair of files for one output. */
  record Durable(File data, File index) {}

  /** Names a new file of Busbar's own, which does not outlive the executor. */
  File newFile() throws IOException;

  /** Names the file that {@link #commitDurable} will turn into an output's data file. */
  File newDurableFile(MapOutputId id) throws IOException;

  Durable commitDurable(MapOutputId id, long[] lengths, File data) throws IOException;

  /** Finds blocks of durable output that another executor has written, and migrated here. */
  @Nullable Segment findDurable(MapOutputId id, int first, int end) throws IOException;

  void removeDurable(MapOutputId id);

  static void delete(File file) {
    if (!file.delete() && file.exists()) {
      LoggerFactory.getLogger(ShuffleFiles.class).warn("Busbar could not delete {}", file);
    }
  }

  static IOException cannotWrite(File file, IOException cause) {
    return new IOException(
        "Busbar cannot write shuffle data to "
            + file
            + ": "
            + cause.getMessage()
            + ". Free space there, or give Spark larger local directories (spark.local.dir).",
        cause);
  }
}
