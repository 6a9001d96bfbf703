package io.busbar.transport.internal;

import io.busbar.memory.internal.pool.PooledBuffer;
import java.nio.channels.FileChannel;

/** A contiguous part of a reply, in memory or in a file. */
public sealed interface RpcReplyPart {
  int length();

  /** All of a buffer in host memory. */
  record InMemory(PooledBuffer buffer) implements RpcReplyPart {
    @Override
    public int length() {
      return Math.toIntExact(buffer.length());
    }
  }

  /** A range of a file. Allowed only if {@link RpcRequest.WayBack#sendsFiles} is true. */
  record InFile(FileChannel file, long position, int length) implements RpcReplyPart {}
}
