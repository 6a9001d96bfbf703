package io.busbar.transport.internal;

/**
 * Moves buffers between processes. All traffic goes from one {@link Mailbox} to another.
 *
 * <p>Connections are made on first use. A peer that dies, or is silent for the timeout, fails all
 * its outstanding transfers at once, and the next transfer reconnects. Thread-safe.
 */
public interface Transport extends AutoCloseable {
  /** Mailbox ids below this are for services, which every peer knows by number. */
  long SERVICE_IDS = 256;

  /** The most bytes in a message to a service. */
  int MAX_REQUEST_BYTES = 32 << 10;

  /** Takes the messages of a service. It runs on the thread that drives the transport. */
  interface Handler {
    /** Must not block. It may send. */
    void onRequest(Peer from, byte[] request);
  }

  /** Returns what other processes need to reach this one. */
  Peer self();

  /** Opens a mailbox with a new id. Its bytes are counted under {@code purpose}. */
  Mailbox open(String purpose);

  /** Opens a mailbox of a known id, whose messages go to a handler. */
  Mailbox serve(long id, String purpose, Handler handler);

  /**
   * Moves a peer to the next slower link, which fails the transfers that are under way.
   *
   * @return false if there is no such link
   */
  boolean fallBack(Peer peer, String reason);

  /** Returns the bytes that this process has sent. */
  Traffic traffic();

  /** Fails every outstanding transfer, and frees threads and sockets. */
  @Override
  void close();
}
