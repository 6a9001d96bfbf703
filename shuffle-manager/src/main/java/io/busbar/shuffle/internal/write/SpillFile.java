package io.busbar.shuffle.internal.write;

import io.busbar.shuffle.internal.format.FrameWriter;
import io.busbar.shuffle.internal.store.ShuffleFileStream;
import io.busbar.shuffle.internal.store.ShuffleFiles;
import java.io.BufferedInputStream;
import java.io.Closeable;
import java.io.File;
import java.io.FileInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/**
 * Frames that a writer had no memory to keep, in partition order. It is written once, and then read
 * once, in the same order, so its index is small and is never searched.
 */
final class SpillFile implements Closeable {
  private static final int READ_BUFFER_BYTES = 16 << 10;

  private final File file;

  /** The partitions that have frames here, and the bytes of each. */
  private int[] partitions = new int[16];

  private int[] lengths = new int[16];
  private int count;
  private int next;
  private @Nullable InputStream in;

  SpillFile(File file) {
    this.file = file;
  }

  OutputStream create() throws IOException {
    return new ShuffleFileStream(file);
  }

  void add(int partition, int bytes) {
    if (count == partitions.length) {
      partitions = Arrays.copyOf(partitions, 2 * count);
      lengths = Arrays.copyOf(lengths, 2 * count);
    }
    partitions[count] = partition;
    lengths[count++] = bytes;
  }

  /** Copies a partition's frames, if there are any. Call it for rising partitions. */
  void copy(int partition, FrameWriter to) throws IOException {
    if (next < count && partitions[next] == partition) {
      if (in == null) {
        in = new BufferedInputStream(new FileInputStream(file), READ_BUFFER_BYTES);
      }
      to.copy(in, lengths[next++]);
      if (next == count) {
        close();
      }
    }
  }

  /** Deletes the file. */
  @Override
  public void close() throws IOException {
    ShuffleFiles.delete(file);
    if (in != null) {
      in.close();
    }
  }
}
