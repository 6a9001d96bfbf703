package io.busbar.shuffle.internal.write;

import java.lang.ref.SoftReference;
import java.util.ArrayDeque;

/**
 * A pool of the heap chunks that writers cut into pages. Reusing them across tasks reduces garbage
 * collection. Idle chunks are softly referenced, so the collector can reclaim them. Thread-safe.
 */
public final class ChunkCache {
  static final int OFFSET_BITS = 18;

  /** Just under a power of two, so that four fit G1's smallest region with their headers. */
  static final int CHUNK_BYTES = (1 << OFFSET_BITS) - 64;

  private final int maxIdle;
  private final ArrayDeque<SoftReference<byte[]>> idle = new ArrayDeque<>();

  public ChunkCache(long maxIdleBytes) {
    maxIdle = (int) (maxIdleBytes / CHUNK_BYTES);
  }

  byte[] acquire() {
    SoftReference<byte[]> kept;
    synchronized (this) {
      kept = idle.pollLast();
    }
    byte[] chunk = kept == null ? null : kept.get();
    return chunk != null ? chunk : new byte[CHUNK_BYTES];
  }

  synchronized void release(byte[] chunk) {
    if (idle.size() < maxIdle) {
      idle.addLast(new SoftReference<>(chunk));
    }
  }
}
