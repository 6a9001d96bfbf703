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
 * Frames that a writer had no memory to keep, with the last partition first. It is read once, from
 * its end, and is cut short as it is read. So the disk never holds a task's output twice.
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

  /** The end of what is unread, from {@link #windowStart} on, so small blocks share a read. */
  private byte[] window = {};

  private long windowStart = Long.MAX_VALUE;

  SpillFile(File file) {
    this.file = file;
  }

  OutputStream create() throws IOException {
    return new ShuffleFileStream(file);
  }

  /** Call it for falling partitions. */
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

  /** Copies a partition's frames, if there are any. Call it for rising partitions. */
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
