package io.busbar.shuffle.internal.store;

import java.io.Closeable;
import java.io.EOFException;
import java.io.IOException;
import java.nio.ByteBuffer;

/** The stored bytes of adjacent blocks, which stay readable until this is closed. */
public final class StoredRange implements Closeable {
  private final Bytes bytes;
  private final long start;
  private final long length;

  /** Takes over the reference to {@code bytes}. */
  StoredRange(Bytes bytes, long start, long length) {
    this.bytes = bytes;
    this.start = start;
    this.length = length;
  }

  public long length() {
    return length;
  }

  public boolean isInMemory() {
    return bytes instanceof MemoryBytes;
  }

  /** Fills the rest of {@code into}, or throws. */
  public void read(long offset, ByteBuffer into) throws IOException {
    if (offset < 0 || offset > length - into.remaining()) {
      throw new EOFException("the blocks end before byte " + (offset + into.remaining()));
    }
    bytes.read(start + offset, into);
  }

  @Override
  public void close() throws IOException {
    bytes.close();
  }
}
