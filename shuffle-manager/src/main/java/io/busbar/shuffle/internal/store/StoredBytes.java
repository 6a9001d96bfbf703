package io.busbar.shuffle.internal.store;

import io.busbar.transport.internal.RpcReplyPart;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.List;

/** An open reference to stored bytes, which stay readable until it is closed, once. */
interface StoredBytes extends AutoCloseable {
  /** Fills the rest of {@code into}, or throws. */
  void read(long position, ByteBuffer into) throws IOException;

  /** Returns some bytes as parts of a reply, without a copy. The caller closes any buffers. */
  List<RpcReplyPart> parts(long position, int bytes) throws IOException;

  @Override
  void close();
}
