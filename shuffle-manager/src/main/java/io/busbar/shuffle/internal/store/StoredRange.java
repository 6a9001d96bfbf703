package io.busbar.shuffle.internal.store;

import io.busbar.transport.internal.RpcReplyPart;
import java.io.EOFException;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.List;

/** The stored bytes of adjacent blocks, which stay readable until this is closed. */
public final class StoredRange implements AutoCloseable {
  private final StoredBytes bytes;
  private final long start;
  private final long length;

  /** Takes over the reference to {@code bytes}. */
  StoredRange(StoredBytes bytes, long start, long length) {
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
    bytes.read(positionOf(offset, into.remaining()), into);
  }

  /**
   * Returns some bytes as parts of a reply, without a copy. A part is either a region of this
   * range's open file, or a buffer that the caller closes.
   */
  public List<RpcReplyPart> parts(long offset, int count) throws IOException {
    return bytes.parts(positionOf(offset, count), count);
  }

  @Override
  public void close() {
    bytes.close();
  }

  private long positionOf(long offset, int count) throws EOFException {
    if (offset < 0 || offset > length - count) {
      throw new EOFException("the blocks end before byte " + (offset + count));
    }
    return start + offset;
  }
}
