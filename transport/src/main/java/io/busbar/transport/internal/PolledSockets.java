package io.busbar.transport.internal;

/**
 * The {@link PolledSocket}s of one mailbox. One side connects, and the other accepts under the same
 * tag, in either order. Thread-safe.
 *
 * <pre>{@code
 * PolledSocket out = outbox.sockets().connect(receiver, inboxId, tag);
 * PolledSocket in = inbox.sockets().accept(sender, tag);
 * }</pre>
 */
public interface PolledSockets extends AutoCloseable {
  /**
   * Returns whether such a socket is the fastest way to another process, and is as secure as
   * messages to it are. Both sides get the same answer, and it never changes.
   */
  boolean reach(Peer peer);

  /**
   * Opens a connection to a peer's mailbox, on the peer's usual port and with its authentication.
   */
  PolledSocket connect(Peer to, long mailbox, int tag);

  PolledSocket accept(Peer from, int tag);

  /** Closes all sockets. What has been written to them still arrives if the peer reads it soon. */
  @Override
  void close();
}
