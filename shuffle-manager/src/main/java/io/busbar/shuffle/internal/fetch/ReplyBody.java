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
 * The bytes of one reply, which stay pinned until this is closed. Large ranges go from where they
 * are stored, if the way back can take them from there; the others are gathered in a buffer.
 */
final class ReplyBody implements AutoCloseable {
  /** Below these, a copy costs less than a part of its own. */
  static final int MIN_MEMORY_PART_BYTES = 32 << 10;

  private static final int MIN_FILE_PART_BYTES = 64 << 10;

  private final BufferPool pool;
  private final boolean takesMemory;
  private final boolean takesFiles;
  private final int maxBytes;
  private final List<RpcReplyPart> parts = new ArrayList<>();
  private final List<StoredRange> openFiles = new ArrayList<>();
  private int length;

  /** Of the gathered bytes, those from {@code runStart} on are not yet among the parts. */
  private @Nullable PooledBuffer gathered;

  private int runStart;
  private int runEnd;

  ReplyBody(BufferPool pool, int maxBytes, boolean takesMemory, boolean takesFiles) {
    this.pool = pool;
    this.maxBytes = maxBytes;
    this.takesMemory = takesMemory;
    this.takesFiles = takesFiles;
  }

  int length() {
    return length;
  }

  /** Returns the memory that it holds beside the store's. */
  long copyBytes() {
    return gathered == null ? 0 : gathered.length();
  }

  /** Takes over a range, and adds some of its bytes; or if it throws, none. */
  void add(StoredRange range, long skip, int bytes) throws IOException {
    boolean kept = false;
    try {
      if (range.isInMemory()
          ? takesMemory && bytes >= MIN_MEMORY_PART_BYTES
          : takesFiles && bytes >= MIN_FILE_PART_BYTES) {
        List<RpcReplyPart> inPlace = range.parts(skip, bytes);
        endRun();
        parts.addAll(inPlace);
        length += bytes;
        kept = !range.isInMemory() && openFiles.add(range);
      } else if (bytes > 0) {
        range.read(skip, room(bytes, maxBytes - length));
        runEnd += bytes;
        length += bytes;
      }
    } finally {
      if (!kept) {
        range.close();
      }
    }
  }

  /** Ends the body with a table. */
  void finish(long[] table, int from, int to) {
    int bytes = (to - from) * Long.BYTES;
    if (bytes > 0) {
      room(bytes, bytes).asLongBuffer().put(table, from, to - from);
      runEnd += bytes;
      length += bytes;
    }
    endRun();
  }

  /** Compresses a finished body that has been gathered, and returns false if that saves little. */
  boolean compress(WireCodec codec) {
    if (gathered == null) {
      return false;
    }
    int worthwhile = length - length / 8;
    try (PooledBuffer packed = pool.allocate(worthwhile)) {
      int bytes = codec.compress(gathered.view(0, length), packed.view(0, worthwhile));
      if (bytes < 0) {
        return false;
      }
      close();
      gathered = packed.retain();
      parts.add(new RpcReplyPart.InMemory(packed.slice(0, bytes)));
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
    if (gathered != null) {
      gathered.close();
      gathered = null;
    }
  }

  private ByteBuffer room(int bytes, int mostToCome) {
    if (gathered == null) {
      gathered = pool.allocate(mostToCome);
    }
    return gathered.view(runEnd, bytes);
  }

  private void endRun() {
    if (gathered != null && runEnd > runStart) {
      parts.add(new RpcReplyPart.InMemory(gathered.slice(runStart, (long) runEnd - runStart)));
      runStart = runEnd;
    }
  }
}
