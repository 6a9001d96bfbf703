package io.busbar.shuffle.internal.write;

import java.util.ArrayDeque;

/** Keeps writers' heap chunks for the next task, which spares the collector. Thread-safe. */
public final class ChunkCache {
  static final int OFFSET_BITS = 18;

  /** Just under a power of two, so that four fit G1's smallest region with their headers. */
  static final int CHUNK_BYTES = (1 << OFFSET_BITS) - 64;

  private final int maxIdle;
  private final ArrayDeque<byte[]> idle = new ArrayDeque<>();

  public ChunkCache(long maxIdleBytes) {
    maxIdle = (int) (maxIdleBytes / CHUNK_BYTES);
  }

  byte[] take() {
    byte[] chunk;
    synchronized (this) {
      chunk = idle.pollLast();
    }
    return chunk != null ? chunk : new byte[CHUNK_BYTES];
  }

  synchronized void give(byte[] chunk) {
    if (idle.size() < maxIdle) {
      idle.addLast(chunk);
    }
  }
}
