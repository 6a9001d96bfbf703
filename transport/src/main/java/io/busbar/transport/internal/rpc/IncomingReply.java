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
 * The client's side of a reply. Its bytes are in a local buffer, which is allocated when the first
 * of them must be stored, or in leased ranges of the server's memory, or both. Its {@link
 * OutgoingCall} fills it with the shard's lock held.
 */
public final class IncomingReply implements RpcReply {
  private final BufferPool memory;
  private final int maxReplyBytes;
  private MessageLabel label = MessageLabel.NONE;
  private int length = -1;
  private long announcedBytes;
  private @Nullable PooledBuffer buffer;
  private @Nullable LeasedReplyRanges leased;

  public IncomingReply(BufferPool memory, int maxReplyBytes) {
    this.memory = memory;
    this.maxReplyBytes = maxReplyBytes;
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
      int step = leased == null ? 0 : leased.read(at, into, offset + done, bytes - done);
      if (step == 0) {
        step = (int) Math.min(bytes - done, (leased == null ? length : leased.nextAfter(at)) - at);
        stored().copyToArray(at, into, (long) offset + done, step);
      }
      done += step;
    }
  }

  @Override
  public ByteBuffer view() throws IOException {
    if (leased != null) {
      throw new IOException("a reply with leased ranges cannot be viewed as one buffer");
    }
    return stored().view(0, length);
  }

  @Override
  public void close() {
    if (buffer != null) {
      buffer.close();
      buffer = null;
    }
    if (leased != null) {
      leased.close();
      leased = null;
    }
  }

  int maxReplyBytes() {
    return maxReplyBytes;
  }

  /**
   * Checks that a PIECE or LEASED message fits the call and the earlier messages, and records the
   * reply's length and label.
   */
  void expect(MessageHeader header, long position, long bytes) throws IOException {
    announcedBytes += bytes;
    if (header.span > maxReplyBytes
        || (length >= 0 && header.span != length)
        || bytes > header.span - position
        || announcedBytes > header.span) {
      throw new IOException("it sent a reply that does not fit its call");
    }
    length = (int) header.span;
    label = new MessageLabel(header.labelFirst, header.labelSecond);
  }

  /** Returns a new reference to a range of the local buffer. */
  PooledBuffer slice(long position, long bytes) {
    if (buffer == null) {
      buffer = memory.allocate(length);
    }
    return buffer.slice(position, bytes);
  }

  /** Keeps leased ranges until this reply is closed. */
  void keep(LeasedReplyRanges lease) throws IOException {
    if (leased != null) {
      throw new IOException("it leased a reply twice");
    }
    leased = lease;
  }

  private PooledBuffer stored() {
    return requireNonNull(buffer, "The reply is closed.");
  }
}
