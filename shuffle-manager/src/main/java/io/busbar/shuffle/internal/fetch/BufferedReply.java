package io.busbar.shuffle.internal.fetch;

import io.busbar.memory.internal.pool.PooledBuffer;
import io.busbar.transport.internal.MessageLabel;
import io.busbar.transport.internal.RpcReply;
import java.nio.ByteBuffer;
import java.util.Objects;

/**
 * A reply that is held entirely in one buffer. It takes over the caller's reference to the buffer.
 */
record BufferedReply(MessageLabel label, PooledBuffer buffer, int length) implements RpcReply {
  @Override
  public void read(long position, byte[] into, int offset, int bytes) {
    buffer.copyToArray(Objects.checkFromIndexSize(position, bytes, length), into, offset, bytes);
  }

  @Override
  public ByteBuffer view() {
    return buffer.view(0, length);
  }

  @Override
  public void close() {
    buffer.close();
  }
}
