package io.busbar.shuffle.internal.store;

import java.io.File;
import java.io.IOException;
import org.jspecify.annotations.Nullable;
import org.slf4j.LoggerFactory;

/**
 * Creates and finds shuffle files. Durable output uses Spark's own data and index files, which
 * external shuffle services and decommissioning understand.
 */
public interface ShuffleFiles {
  /** A part of a file. */
  record Segment(File file, long offset, long length) {}

  /** Spark's pair of files for one output. */
  record Durable(File data, File index) {}

  /** Returns the path for a new temporary file, which does not outlive the executor. */
  File newFile() throws IOException;

  /** Returns the path of the file that {@link #commitDurable} turns into an output's data file. */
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
