package io.busbar.transport.internal;

import io.busbar.memory.internal.pool.PooledBuffer;
import java.nio.channels.FileChannel;

/** Some of a reply's bytes, where they lie. */
public sealed interface RpcReplyPart {
  int length();

  /** All of a buffer in host memory. */
  record InMemory(PooledBuffer buffer) implements RpcReplyPart {
    @Override
    public int length() {
      return Math.toIntExact(buffer.length());
    }
  }

  /** Only for a way back that sends files. */
  record InFile(FileChannel file, long position, int length) implements RpcReplyPart {}
}
