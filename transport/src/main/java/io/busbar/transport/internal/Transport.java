package io.busbar.transport.internal;

import io.busbar.memory.internal.pool.BufferPool;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;

/**
 * Moves buffers between processes. It offers tagged messages between {@link Mailbox}es, which the
 * collectives use, and RPC, which the shuffle uses.
 *
 * <pre>{@code
 * // A message. The receiver has told the sender its mailbox's id by other means.
 * Transfer send = outbox.send(receiver, inboxId, tag, MessageLabel.NONE, payload);
 * Transfer receive = inbox.receive(sender, tag, target);
 * boolean arrived = receive.await(timeoutNanos);
 *
 * // A call.
 * server.serve(7, "example", request -> request.reply(label, parts, false, onEnd));
 * RpcCall call = client.call(server.self(), 7, bytes, maxReplyBytes, pool, listener);
 * if (call.await(timeoutNanos)) {
 *   try (RpcReply reply = call.take()) {
 *     reply.read(0, into, 0, reply.length());
 *   }
 * }
 * }</pre>
 *
 * <p>Connections are made on first use. When a peer dies, or is silent for the timeout, all its
 * outstanding transfers fail at once, and the next transfer reconnects. Thread-safe.
 */
public interface Transport extends AutoCloseable {
  /** The maximum size of a request. */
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
   * Sends a request. The reply is not flow-controlled, so the caller must have room for {@code
   * maxReplyBytes}.
   *
   * @param memory provides the reply's buffer, unless the reply is read in place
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

  /**
   * Parks this thread until a condition holds, while the progress threads poll. The thread that
   * makes the condition true must unpark this one.
   */
  void sleepUntil(BooleanSupplier condition, long timeoutNanos);

  /** Returns the bytes that this process has sent. */
  TrafficCounters traffic();

  /** Fails every outstanding transfer, and frees threads and sockets. */
  @Override
  void close();
}
