package io.busbar.shuffle.internal.write;

import io.busbar.shuffle.internal.format.FrameWriter;
import io.busbar.shuffle.internal.store.ShuffleFileStream;
import io.busbar.shuffle.internal.store.ShuffleFiles;
import java.io.Closeable;
import java.io.File;
import java.io.IOException;
import java.io.OutputStream;
import java.io.RandomAccessFile;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/**
 * A file of frames that a writer has spilled, in descending order of partition. The commit reads it
 * once, from its end, and truncates it as it goes. So the disk never holds a task's output twice.
 */
final class SpillFile implements Closeable {
  private static final int WINDOW_BYTES = 16 << 10;
  private static final int TRUNCATE_STEP_BYTES = 256 << 10;

  private final File file;

  /** The partitions that have frames left here, and the bytes of each. */
  private int[] partitions = new int[16];

  private int[] lengths = new int[16];
  private int count;
  private long unreadBytes;
  private long fileBytes;
  private @Nullable RandomAccessFile in;

  /** Buffers the file from {@link #windowStart} on, so that small blocks share one read. */
  private byte[] window = {};

  private long windowStart = Long.MAX_VALUE;

  SpillFile(File file) {
    this.file = file;
  }

  OutputStream create() throws IOException {
    return new ShuffleFileStream(file);
  }

  /**
   * Records that a partition's frames have been appended. Call it in descending partition order.
   */
  void add(int partition, int bytes) {
    if (count == partitions.length) {
      partitions = Arrays.copyOf(partitions, 2 * count);
      lengths = Arrays.copyOf(lengths, 2 * count);
    }
    partitions[count] = partition;
    lengths[count++] = bytes;
    unreadBytes += bytes;
    fileBytes = unreadBytes;
  }

  /** Copies a partition's frames, if there are any. Call it in ascending partition order. */
  void copy(int partition, FrameWriter to) throws IOException {
    if (count == 0 || partitions[count - 1] != partition) {
      return;
    }
    int bytes = lengths[--count];
    long start = unreadBytes - bytes;
    if (bytes > WINDOW_BYTES) {
      to.copy(seek(start), bytes);
    } else {
      if (start < windowStart) {
        window = window.length > 0 ? window : new byte[WINDOW_BYTES];
        windowStart = Math.max(0, unreadBytes - WINDOW_BYTES);
        seek(windowStart).readFully(window, 0, (int) (unreadBytes - windowStart));
      }
      to.copy(window, (int) (start - windowStart), bytes);
    }
    unreadBytes = start;
    if (count == 0) {
      close();
    } else if (fileBytes - unreadBytes >= TRUNCATE_STEP_BYTES) {
      seek(0).setLength(unreadBytes);
      fileBytes = unreadBytes;
    }
  }

  /** Deletes the file. */
  @Override
  public void close() throws IOException {
    try {
      if (in != null) {
        in.close();
      }
    } finally {
      ShuffleFiles.delete(file);
    }
  }

  private RandomAccessFile seek(long position) throws IOException {
    if (in == null) {
      in = new RandomAccessFile(file, "rw");
    }
    in.seek(position);
    return in;
  }
}
