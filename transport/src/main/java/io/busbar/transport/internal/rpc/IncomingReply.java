package io.busbar.transport.internal.rpc;

import static java.util.Objects.requireNonNull;

import io.busbar.memory.internal.pool.BufferPool;
import io.busbar.memory.internal.pool.PooledBuffer;
import io.busbar.transport.internal.MessageLabel;
import io.busbar.transport.internal.RpcReply;
import io.busbar.transport.internal.link.MessageHeader;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * The bytes of a reply: in a buffer of its size, which is made when the first must be stored, and
 * in ranges that stay with their owner. Its call fills it with the shard's lock held.
 */
public final class IncomingReply implements RpcReply {
  private final BufferPool memory;
  private final int roomBytes;
  private MessageLabel label = MessageLabel.NONE;
  private int length = -1;
  private long announcedBytes;
  private @Nullable PooledBuffer buffer;
  private @Nullable LeasedReplyRanges kept;

  public IncomingReply(BufferPool memory, int roomBytes) {
    this.memory = memory;
    this.roomBytes = roomBytes;
  }

  @Override
  public MessageLabel label() {
    return label;
  }

  @Override
  public int length() {
    return length;
  }

  @Override
  public void read(long position, byte[] into, int offset, int bytes) throws IOException {
    Objects.checkFromIndexSize(position, bytes, length);
    for (int done = 0; done < bytes; ) {
      long at = position + done;
      int step = kept == null ? 0 : kept.read(at, into, offset + done, bytes - done);
      if (step == 0) {
        step = (int) Math.min(bytes - done, (kept == null ? length : kept.nextAfter(at)) - at);
        stored().copyToArray(at, into, (long) offset + done, step);
      }
      done += step;
    }
  }

  @Override
  public ByteBuffer view() throws IOException {
    if (kept != null) {
      throw new IOException("a reply that is needed whole has stayed with its sender");
    }
    return stored().view(0, length);
  }

  @Override
  public void close() {
    if (buffer != null) {
      buffer.close();
      buffer = null;
    }
    if (kept != null) {
      kept.close();
      kept = null;
    }
  }

  int roomBytes() {
    return roomBytes;
  }

  /** Checks what a message says of the reply, and of the bytes that it brings. */
  void expect(MessageHeader header, long position, long bytes) throws IOException {
    announcedBytes += bytes;
    if (header.span > roomBytes
        || (length >= 0 && header.span != length)
        || bytes > header.span - position
        || announcedBytes > header.span) {
      throw new IOException("it sent a reply that does not fit its call");
    }
    length = (int) header.span;
    label = new MessageLabel(header.labelFirst, header.labelSecond);
  }

  /** Returns a new reference to where some bytes belong. */
  PooledBuffer slice(long position, long bytes) {
    if (buffer == null) {
      buffer = memory.allocate(length);
    }
    return buffer.slice(position, bytes);
  }

  /** Takes over a lease, until this is closed. */
  void keep(LeasedReplyRanges lease) throws IOException {
    if (kept != null) {
      throw new IOException("it lent a reply twice");
    }
    kept = lease;
  }

  private PooledBuffer stored() {
    return requireNonNull(buffer, "The reply is closed.");
  }
}
