package io.busbar.shuffle.internal.store;

import io.busbar.memory.internal.pool.BufferPool;
import io.busbar.memory.internal.pool.PooledBuffer;
import io.busbar.transport.internal.RpcReplyPart;
import java.io.EOFException;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;

/**
 * Stored bytes in pooled memory outside the heap. They are split into extents, so that a large
 * output needs no large contiguous allocation. They are written once, in order, and are freed when
 * the last reference is closed.
 */
final class MemoryBytes implements StoredBytes {
  static final int EXTENT_BYTES = 256 << 10;

  private final List<PooledBuffer> extents = new ArrayList<>();
  private final AtomicInteger references = new AtomicInteger(1);
  private final long maxBytes;
  private long capacity;
  private long length;

  MemoryBytes(long maxBytes) {
    this.maxBytes = maxBytes;
  }

  long length() {
    return length;
  }

  /** Only the last extent may be shorter than {@link #EXTENT_BYTES}. */
  long nextExtentBytes() {
    if (capacity >= maxBytes) {
      throw new IllegalStateException("A map output has outgrown its bound.");
    }
    return Math.min(EXTENT_BYTES, maxBytes - capacity);
  }

  long capacity() {
    return capacity;
  }

  void add(PooledBuffer extent) {
    extents.add(extent);
    capacity += extent.length();
  }

  void append(byte[] source, int offset, int bytes) {
    for (int done = 0; done < bytes; ) {
      int within = (int) (length % EXTENT_BYTES);
      int step = Math.min(bytes - done, EXTENT_BYTES - within);
      extents
          .get((int) (length / EXTENT_BYTES))
          .copyFromArray(within, source, (long) offset + done, step);
      length += step;
      done += step;
    }
  }

  /** Moves the last extent's bytes to a smaller allocation, if that frees over a quarter of it. */
  void trim(BufferPool pool) {
    int last = extents.size() - 1;
    long used = length - (long) last * EXTENT_BYTES;
    PooledBuffer smaller =
        used < extents.get(last).length() * 3 / 4 ? pool.tryAllocate(used) : null;
    if (smaller != null) {
      try (PooledBuffer larger = extents.set(last, smaller)) {
        smaller.copyFrom(0, larger, 0, used);
      }
    }
  }

  void writeTo(FileChannel file) throws IOException {
    for (long at = 0; at < length; ) {
      at += file.write(view(at, length - at));
    }
  }

  /** Returns the bytes so far, which stay as they are while more are appended to this. */
  MemoryBytes snapshot() {
    MemoryBytes snapshot = new MemoryBytes(maxBytes);
    extents.forEach(extent -> snapshot.add(extent.retain()));
    snapshot.length = length;
    return snapshot;
  }

  /** Takes another reference, unless the last has been closed. */
  boolean tryRetain() {
    return references.getAndUpdate(count -> count == 0 ? 0 : count + 1) > 0;
  }

  @Override
  public void read(long position, ByteBuffer into) throws EOFException {
    if (position < 0 || position > length - into.remaining()) {
      throw new EOFException("the output ends before byte " + (position + into.remaining()));
    }
    for (long at = position; into.hasRemaining(); ) {
      ByteBuffer piece = view(at, into.remaining());
      at += piece.remaining();
      into.put(piece);
    }
  }

  @Override
  public List<RpcReplyPart> parts(long position, int bytes) {
    List<RpcReplyPart> parts = new ArrayList<>();
    for (long at = position, end = position + bytes; at < end; ) {
      long within = at % EXTENT_BYTES;
      long step = Math.min(end - at, EXTENT_BYTES - within);
      parts.add(
          new RpcReplyPart.InMemory(extents.get((int) (at / EXTENT_BYTES)).slice(within, step)));
      at += step;
    }
    return parts;
  }

  @Override
  public void close() {
    if (references.decrementAndGet() == 0) {
      extents.forEach(PooledBuffer::close);
    }
  }

  private ByteBuffer view(long position, long maxBytes) {
    int within = (int) (position % EXTENT_BYTES);
    return extents
        .get((int) (position / EXTENT_BYTES))
        .view(within, (int) Math.min(maxBytes, EXTENT_BYTES - within));
  }
}
