package io.busbar.shuffle.internal.store;

import java.io.File;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import org.apache.spark.network.util.JavaUtils;
import org.jspecify.annotations.Nullable;

/**
 * A map output that is being written. It goes to memory while the store has room, and otherwise to
 * a file. Durable output also goes to Spark's data file. Closing it without {@link #commit}
 * discards it. It has one writer, but other threads may read what it has so far.
 */
public final class PendingOutput extends OutputStream {
  private static final int INDEX_STEP_BYTES = 32 << 10;

  private final ShuffleStore store;
  private final MapOutputId id;
  private final boolean durable;
  private @Nullable MemoryBytes memory;
  private @Nullable File file;
  private @Nullable ShuffleFileStream fileStream;
  private long writtenBytes;
  private boolean ended;

  PendingOutput(
      ShuffleStore store,
      MapOutputId id,
      boolean durable,
      @Nullable MemoryBytes memory,
      @Nullable File file) {
    this.store = store;
    this.id = id;
    this.durable = durable;
    this.memory = memory;
    this.file = file;
  }

  @Override
  public void write(int value) throws IOException {
    write(new byte[] {(byte) value}, 0, 1);
  }

  @Override
  public synchronized void write(byte[] bytes, int offset, int length) throws IOException {
    writeToMemory(bytes, offset, length);
    if (file != null) {
      if (fileStream == null) {
        fileStream = new ShuffleFileStream(file);
      }
      fileStream.write(bytes, offset, length);
    }
    writtenBytes += length;
  }

  /** Opens the bytes so far, or returns null if it has been committed or discarded. */
  synchronized @Nullable StoredRange openSoFar() throws IOException {
    if (ended) {
      return null;
    } else if (memory != null || file == null || fileStream == null) {
      return new StoredRange(
          memory != null ? memory.snapshot() : new MemoryBytes(0), 0, writtenBytes);
    }
    FileChannel channel = FileChannel.open(file.toPath());
    return new StoredRange(
        new FileBytes(file, channel, () -> JavaUtils.closeQuietly(channel)), 0, writtenBytes);
  }

  /** Makes the output visible to readers, given the length of each block that was written. */
  public synchronized void commit(long[] lengths) throws IOException {
    try {
      finish(lengths);
    } finally {
      close(); // After a failure, no reader may see a part of the index.
    }
  }

  private void finish(long[] lengths) throws IOException {
    ByteBuffer index =
        ByteBuffer.allocate((int) Math.min(INDEX_STEP_BYTES, MapOutput.indexBytes(lengths.length)));
    long offset = 0;
    index.putLong(0);
    for (long length : lengths) {
      if (!index.hasRemaining()) {
        writeIndex(index);
      }
      offset += length;
      index.putLong(offset);
    }
    writeIndex(index);
    if (fileStream != null) {
      fileStream.close();
    }
    OutputFiles onDisk = null;
    if (file != null) {
      onDisk =
          durable
              ? OutputFiles.ofSparkFiles(
                  store.diskCache(), store.files().commitDurable(id, lengths, file))
              : OutputFiles.ofBusbarFile(store.diskCache(), file, offset);
    }
    if (memory != null) {
      memory.trim(store.pool());
    }
    ended = true;
    store.add(new MapOutput(id, lengths.length, offset, durable, memory, onDisk), memory != null);
  }

  @Override
  public synchronized void close() throws IOException {
    store.stopSharing(id, this);
    if (ended) {
      return;
    }
    ended = true;
    if (memory != null) {
      memory.close();
    }
    if (file != null) {
      ShuffleFiles.delete(file);
    }
    if (fileStream != null) {
      fileStream.close();
    }
  }

  private void writeToMemory(byte[] bytes, int offset, int length) throws IOException {
    if (memory == null) {
      return;
    } else if (store.makeRoom(memory, length, id.shuffleId())) {
      memory.append(bytes, offset, length);
      return;
    }
    try (MemoryBytes soFar = memory) {
      memory = null;
      if (file == null) {
        file = store.files().newFile();
        fileStream = new ShuffleFileStream(file);
        fileStream.write(soFar);
      }
    }
  }

  /** Spark's data file holds blocks only; its index is a file of its own. */
  private void writeIndex(ByteBuffer index) throws IOException {
    if (!durable) {
      write(index.array(), index.arrayOffset(), index.position());
    } else {
      writeToMemory(index.array(), index.arrayOffset(), index.position());
    }
    index.clear();
  }
}
