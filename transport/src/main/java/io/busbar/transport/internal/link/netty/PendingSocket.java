package io.busbar.transport.internal.link.netty;

import io.busbar.memory.internal.RawMemory;
import io.busbar.transport.internal.PolledSocket;
import java.io.EOFException;
import java.io.IOException;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * A {@link PolledSocket} that gets its connection later. Its lock keeps a close from freeing the
 * descriptor's number while another thread uses it.
 */
final class PendingSocket implements PolledSocket {
  private static final Logger LOG = LoggerFactory.getLogger(PendingSocket.class);

  private @Nullable DetachedSocket socket;
  private @Nullable Throwable failure;

  /** Not null while the side that has connected waits for the other side's first byte. */
  private @Nullable ByteBuffer acknowledgement;

  /**
   * Greets the peer. Nothing more is written until that has answered, and so has left Netty too.
   */
  synchronized void onConnected(
      DetachedSocket connected, ByteBuffer encoded, SocketGreeting greeting) {
    acknowledgement = ByteBuffer.allocateDirect(1);
    if (attach(connected, encoded)) {
      socket = greeting.secure(connected, true);
    }
  }

  /** Answers the peer's greeting. */
  synchronized void onAccepted(DetachedSocket accepted, SocketGreeting greeting) {
    attach(greeting.secure(accepted, false), ByteBuffer.allocate(1));
  }

  /** Closes the connection. The first cause stands. */
  synchronized void fail(Throwable cause) {
    failure = failure != null ? failure : cause;
    if (socket != null) {
      close(socket);
      socket = null;
    }
  }

  @Override
  public synchronized int read(long address, int maxBytes) throws IOException {
    DetachedSocket ready = socketIfReady();
    return ready == null ? 0 : read(ready, address, maxBytes);
  }

  @Override
  public synchronized int write(long address, int maxBytes) throws IOException {
    DetachedSocket ready = socketIfReady();
    return ready == null ? 0 : ready.write(address, maxBytes);
  }

  /** Returns false, and closes the connection, if it is not wanted or has failed. */
  private boolean attach(DetachedSocket attached, ByteBuffer firstBytes) {
    if (failure != null || socket != null) {
      close(attached);
      return false;
    }
    socket = attached;
    try {
      attached.writeFully(firstBytes);
    } catch (IOException e) {
      fail(e);
    }
    return failure == null;
  }

  private @Nullable DetachedSocket socketIfReady() throws IOException {
    if (failure != null) {
      throw new IOException(failure.toString(), failure);
    }
    if (socket != null && acknowledgement != null) {
      if (read(socket, RawMemory.addressOf(acknowledgement), 1) == 0) {
        return null;
      }
      acknowledgement = null;
    }
    return socket;
  }

  private static int read(DetachedSocket from, long address, int maxBytes) throws IOException {
    int bytes = from.read(address, maxBytes);
    if (bytes < 0) {
      throw new EOFException("the other side has closed it");
    }
    return bytes;
  }

  private static void close(DetachedSocket unused) {
    try {
      unused.close();
    } catch (IOException e) {
      LOG.debug("Busbar cannot close a socket", e);
    }
  }
}
