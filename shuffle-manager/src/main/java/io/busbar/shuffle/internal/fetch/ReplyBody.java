package io.busbar.shuffle.internal.fetch;

import io.busbar.memory.internal.pool.BufferPool;
import io.busbar.memory.internal.pool.PooledBuffer;
import io.busbar.shuffle.internal.store.StoredRange;
import io.busbar.transport.internal.RpcReplyPart;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Builds the body of one reply on the server, and keeps its bytes valid until it is closed. A large
 * range is sent without a copy, from its memory or its file, if the link to the reader supports
 * that. Other ranges are copied into one buffer.
 */
final class ReplyBody implements AutoCloseable {
  /** Below these sizes, copying a range costs less than sending it as a separate part. */
  static final int MIN_MEMORY_PART_BYTES = 32 << 10;

  private static final int MIN_FILE_PART_BYTES = 64 << 10;

  private final BufferPool pool;
  private final boolean zeroCopyMemory;
  private final boolean zeroCopyFiles;
  private final int maxBytes;
  private final List<RpcReplyPart> parts = new ArrayList<>();
  private final List<StoredRange> openFiles = new ArrayList<>();
  private int length;

  /**
   * Holds the copied ranges. The bytes from {@code runStart} to {@code runEnd} are not yet in
   * {@link #parts}.
   */
  private @Nullable PooledBuffer copyBuffer;

  private int runStart;
  private int runEnd;

  ReplyBody(BufferPool pool, int maxBytes, boolean zeroCopyMemory, boolean zeroCopyFiles) {
    this.pool = pool;
    this.maxBytes = maxBytes;
    this.zeroCopyMemory = zeroCopyMemory;
    this.zeroCopyFiles = zeroCopyFiles;
  }

  int length() {
    return length;
  }

  /** Returns the size of the copy buffer, which is the memory that it holds outside the store. */
  long copyBytes() {
    return copyBuffer == null ? 0 : copyBuffer.length();
  }

  /**
   * Adds {@code bytes} of a range, from offset {@code skip}. Takes over the range, even if it
   * throws, in which case nothing is added.
   */
  void add(StoredRange range, long skip, int bytes) throws IOException {
    boolean kept = false;
    try {
      if (range.isInMemory()
          ? zeroCopyMemory && bytes >= MIN_MEMORY_PART_BYTES
          : zeroCopyFiles && bytes >= MIN_FILE_PART_BYTES) {
        List<RpcReplyPart> inPlace = range.parts(skip, bytes);
        endRun();
        parts.addAll(inPlace);
        length += bytes;
        kept = !range.isInMemory() && openFiles.add(range);
      } else if (bytes > 0) {
        range.read(skip, viewForAppend(bytes, maxBytes - length));
        runEnd += bytes;
        length += bytes;
      }
    } finally {
      if (!kept) {
        range.close();
      }
    }
  }

  /** Ends the body with the table of range lengths. */
  void finish(long[] table, int from, int to) {
    int bytes = (to - from) * Long.BYTES;
    if (bytes > 0) {
      viewForAppend(bytes, bytes).asLongBuffer().put(table, from, to - from);
      runEnd += bytes;
      length += bytes;
    }
    endRun();
  }

  /**
   * Compresses a finished body that has only copied ranges. Returns false, and leaves the body as
   * it is, if that would save less than an eighth.
   */
  boolean compress(WireCodec codec) {
    if (copyBuffer == null) {
      return false;
    }
    int maxCompressedBytes = length - length / 8;
    try (PooledBuffer compressed = pool.allocate(maxCompressedBytes)) {
      int bytes =
          codec.compress(copyBuffer.view(0, length), compressed.view(0, maxCompressedBytes));
      if (bytes < 0) {
        return false;
      }
      close();
      copyBuffer = compressed.retain();
      parts.add(new RpcReplyPart.InMemory(compressed.slice(0, bytes)));
      length = bytes;
      return true;
    }
  }

  List<RpcReplyPart> parts() {
    return List.copyOf(parts);
  }

  @Override
  public void close() {
    for (RpcReplyPart part : parts) {
      if (part instanceof RpcReplyPart.InMemory memory) {
        memory.buffer().close();
      }
    }
    parts.clear();
    openFiles.forEach(StoredRange::close);
    openFiles.clear();
    if (copyBuffer != null) {
      copyBuffer.close();
      copyBuffer = null;
    }
  }

  private ByteBuffer viewForAppend(int bytes, int capacity) {
    if (copyBuffer == null) {
      copyBuffer = pool.allocate(capacity);
    }
    return copyBuffer.view(runEnd, bytes);
  }

  private void endRun() {
    if (copyBuffer != null && runEnd > runStart) {
      parts.add(new RpcReplyPart.InMemory(copyBuffer.slice(runStart, (long) runEnd - runStart)));
      runStart = runEnd;
    }
  }
}
