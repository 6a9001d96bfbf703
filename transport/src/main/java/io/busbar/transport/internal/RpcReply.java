package io.busbar.transport.internal;

import java.io.IOException;
import java.nio.ByteBuffer;

/** The bytes that a service has answered with. Some may still lie in its memory. For one thread. */
public interface RpcReply extends AutoCloseable {
  MessageLabel label();

  int length();

  /** Copies bytes out. It throws if the service has taken back what it had leased. */
  void read(long position, byte[] into, int offset, int bytes) throws IOException;

  /** Returns all the bytes, valid until this is closed. It throws if any have stayed behind. */
  ByteBuffer view() throws IOException;

  @Override
  void close();
}
