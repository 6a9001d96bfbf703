package io.busbar.transport.internal;

import java.io.IOException;
import java.nio.ByteBuffer;

/**
 * The reply to an {@link RpcCall}. Some of its bytes may be leased: they stay in the server's
 * shared memory and are read in place. Not thread-safe.
 */
public interface RpcReply extends AutoCloseable {
  MessageLabel label();

  int length();

  /** Copies bytes to an array. Throws if the server has revoked its lease on them. */
  void read(long position, byte[] into, int offset, int bytes) throws IOException;

  /** Returns a view of all the bytes, valid until this is closed. Throws if any are leased. */
  ByteBuffer view() throws IOException;

  @Override
  void close();
}
