package io.busbar.shuffle.internal.store;

import io.busbar.transport.internal.RpcReplyPart;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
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

  /** Returns the bytes as a stream, which is valid until this is closed. */
  public InputStream stream() {
    return new InputStream() {
      private long offset;

      @Override
      public int read() throws IOException {
        byte[] one = new byte[1];
        return read(one, 0, 1) < 0 ? -1 : one[0] & 0xff;
      }

      @Override
      public int read(byte[] into, int at, int count) throws IOException {
        int step = (int) Math.min(count, length - offset);
        StoredRange.this.read(offset, ByteBuffer.wrap(into, at, step));
        offset += step;
        return step == 0 && count > 0 ? -1 : step;
      }
    };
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
