package io.busbar.transport.internal;

import io.busbar.memory.internal.pool.BufferPool;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;

/**
 * Moves buffers between processes: as messages from one {@link Mailbox} to another, and as the
 * replies to calls.
 *
 * <p>Connections are made on first use. A peer that dies, or is silent for the timeout, fails all
 * its outstanding transfers at once, and the next transfer reconnects. Thread-safe.
 */
public interface Transport extends AutoCloseable {
  /** The most bytes in a request. */
  int MAX_REQUEST_BYTES = 32 << 10;

  /** A service that takes requests until it is closed. */
  interface Service extends AutoCloseable {
    @Override
    void close();
  }

  /** Returns what other processes need to reach this one. */
  Peer self();

  /** Opens a mailbox with a new id. Its bytes are counted under {@code purpose}. */
  Mailbox open(String purpose);

  /**
   * Starts a service, which peers know by its number.
   *
   * @param handler runs on whichever thread drives the transport, with no lock, and must not block
   */
  Service serve(int number, String purpose, Consumer<RpcRequest> handler);

  /**
   * Sends a request. The caller must have room for the reply, which comes without further asking.
   *
   * @param memory gives a buffer of the reply's size, unless the reply is read where it lies
   */
  RpcCall call(
      Peer to,
      int service,
      byte[] request,
      int maxReplyBytes,
      BufferPool memory,
      RpcCall.Listener onEnd);

  /**
   * Moves a peer to the next slower link, which fails the transfers that are under way.
   *
   * @return false if there is no such link
   */
  boolean fallBack(Peer peer, String reason);

  /** Parks while the transport's threads work. Whoever makes the condition true must unpark. */
  void sleepUntil(BooleanSupplier condition, long timeoutNanos);

  /** Returns the bytes that this process has sent. */
  TrafficCounters traffic();

  /** Fails every outstanding transfer, and frees threads and sockets. */
  @Override
  void close();
}
