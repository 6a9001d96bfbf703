package io.busbar.shuffle.internal.store;

import java.io.File;
import java.io.FileOutputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/**
 * The committed output of one map task, in memory, on disk, or both. Its blocks are in partition
 * order, and are followed by an index: the offset of each block, and of the end. The index is
 * stored with the data, so an output takes only a few words of heap however many partitions it has.
 * Thread-safe. Readers take no lock, and an output is on disk before its memory is released.
 */
final class MapOutput {
  private final MapOutputId id;
  private final int partitions;
  private final long dataBytes;
  private final boolean durable;
  private volatile @Nullable MemoryBytes memory;

  /** False from the start of an eviction. */
  private volatile boolean servableFromMemory;

  private volatile @Nullable OutputFiles onDisk;
  private boolean removed;

  MapOutput(
      MapOutputId id,
      int partitions,
      long dataBytes,
      boolean durable,
      @Nullable MemoryBytes memory,
      @Nullable OutputFiles onDisk) {
    this.id = id;
    this.partitions = partitions;
    this.dataBytes = dataBytes;
    this.durable = durable;
    this.memory = memory;
    this.servableFromMemory = memory != null;
    this.onDisk = onDisk;
  }

  static long indexBytes(int partitions) {
    return (partitions + 1L) * Long.BYTES;
  }

  MapOutputId id() {
    return id;
  }

  OutputSummary summary() {
    return new OutputSummary(id, partitions, dataBytes);
  }

  long dataBytes() {
    return dataBytes;
  }

  /**
   * Estimates the size of some blocks from the average, or returns -1 if the output is not in
   * memory. Never blocks.
   */
  long estimateBytesInMemory(int blocks) {
    return servableFromMemory ? dataBytes / Math.max(1, partitions) * blocks : -1;
  }

  long diskBytes() {
    return onDisk != null ? dataBytes : 0;
  }

  /** Returns null if the output has been removed. */
  @Nullable StoredRange open(int first, int end) throws IOException {
    if (first < 0 || first >= end || end > partitions) {
      throw new IOException(
          "an output of " + partitions + " partitions has none from " + first + " to " + end);
    }
    MemoryBytes held = retainMemory();
    if (held != null) {
      try {
        long start = offsetIn(held, first);
        return new StoredRange(held, start, lengthOf(start, offsetIn(held, end)));
      } catch (Throwable e) {
        held.close();
        throw e;
      }
    }
    OutputFiles files = onDisk;
    if (files == null) {
      return null;
    }
    long start = files.offset(partitions, first);
    long length = lengthOf(start, files.offset(partitions, end));
    return new StoredRange(files.data().open(), start, length);
  }

  /**
   * Frees the memory, after writing it to a file unless the output is durable. The file has the
   * same bytes at the same offsets, because a reader may be partway through them.
   *
   * @return the bytes that were added to the disk
   */
  long evict(ShuffleFiles files, DiskCache cache) throws IOException {
    servableFromMemory = false;
    MemoryBytes held = durable ? null : retainMemory();
    if (held == null) {
      release();
      return 0;
    }
    try (held) {
      File target = files.newFile();
      try (FileOutputStream out = new FileOutputStream(target)) {
        held.writeTo(out.getChannel());
      } catch (IOException e) {
        ShuffleFiles.delete(target);
        throw ShuffleFiles.cannotWrite(target, e);
      }
      if (moveTo(OutputFiles.ofBusbarFile(cache, target, dataBytes))) {
        return dataBytes;
      }
      ShuffleFiles.delete(target);
      return 0;
    }
  }

  /** Frees the memory and deletes the files. Returns the bytes that were removed from the disk. */
  long remove(ShuffleFiles files) {
    OutputFiles unwanted;
    synchronized (this) {
      removed = true;
      release();
      unwanted = onDisk;
      onDisk = null;
    }
    if (unwanted == null) {
      return 0;
    }
    unwanted.stopCaching();
    if (durable) {
      files.removeDurable(id);
    } else {
      ShuffleFiles.delete(unwanted.data().path);
    }
    return dataBytes;
  }

  /** Frees the memory and keeps the files: a shuffle service may serve them after the executor. */
  synchronized void release() {
    if (memory != null) {
      memory.close();
      memory = null;
    }
  }

  private @Nullable MemoryBytes retainMemory() {
    MemoryBytes present = memory;
    return present != null && present.tryRetain() ? present : null;
  }

  private synchronized boolean moveTo(OutputFiles copy) {
    if (!removed) {
      onDisk = copy;
      release();
    }
    return !removed;
  }

  private long offsetIn(MemoryBytes bytes, int partition) throws IOException {
    ByteBuffer offset = ByteBuffer.allocate(Long.BYTES);
    bytes.read(dataBytes + (long) partition * Long.BYTES, offset);
    return offset.getLong(0);
  }

  private long lengthOf(long start, long stop) throws IOException {
    if (start < 0 || start > stop || stop > dataBytes) {
      throw new IOException("the index of the output is damaged");
    }
    return stop - start;
  }
}
