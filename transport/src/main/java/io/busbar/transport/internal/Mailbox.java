package io.busbar.transport.internal;

import io.busbar.memory.internal.pool.PooledBuffer;
import org.jspecify.annotations.Nullable;

/**
 * An endpoint for tagged messages, like an MPI communicator's point-to-point calls. It matches
 * messages to receives by sender and tag. A message and its receive may come in either order, and
 * messages may overtake each other.
 *
 * <p>A message to a mailbox that is not open is dropped, so a late message is harmless.
 * Thread-safe.
 */
public interface Mailbox extends AutoCloseable {
  /** Returns a positive number that no other mailbox of this process has had. */
  long id();

  /**
   * Sends a range of {@code payload}, after the GPU has finished writing it. The transfer is done
   * when the payload may be overwritten, which does not mean that the message has arrived.
   */
  OutgoingMessage send(
      Peer to,
      long mailbox,
      long tag,
      MessageLabel label,
      PooledBuffer payload,
      long offset,
      long bytes);

  default OutgoingMessage send(
      Peer to, long mailbox, long tag, MessageLabel label, PooledBuffer payload) {
    return send(to, mailbox, tag, label, payload, 0, payload.length());
  }

  /** Receives one message into a range of {@code target}, after the GPU has finished with it. */
  IncomingMessage receive(Peer from, long tag, PooledBuffer target, long offset, long bytes);

  default IncomingMessage receive(Peer from, long tag, PooledBuffer target) {
    return receive(from, tag, target, 0, target.length());
  }

  /**
   * Like {@link #receive}, but without a copy if the CPU can read the message in the sender's
   * memory; {@code target} is used only if it cannot. The caller reads at {@link
   * IncomingMessage#address}, and must then call {@link IncomingMessage#release}.
   */
  IncomingMessage borrow(Peer from, long tag, PooledBuffer target, long offset, long bytes);

  /**
   * Lets one peer write to host memory, until the region or this mailbox is closed.
   *
   * @param number the peer names the region by {@link MemoryRegion#key} of this mailbox and this
   *     number
   */
  MemoryRegion expose(Peer to, int number, PooledBuffer memory);

  /**
   * A one-sided put. Writes the first {@code bytes} of host memory to a peer's region, and then a
   * positive value to the signal at {@code signalOffset}. A thread that sees the value also sees
   * the bytes. Like a send, it is done when the source may be overwritten. The peer drops a put
   * that does not fit an open region.
   */
  OutgoingMessage putAndSignal(
      Peer to,
      long region,
      long offset,
      PooledBuffer source,
      long bytes,
      long signalOffset,
      long value);

  /**
   * Returns whether a connection to the peer has broken since this mailbox was opened. If so, a
   * message that the peer believes to have sent may never come.
   */
  boolean mayHaveLostMessages(Peer from);

  /** Returns null if this process has a faster way to other hosts, or encrypts its connections. */
  @Nullable PolledSockets sockets();

  /**
   * Fails the unmatched receives, drops the unexpected messages, and closes this mailbox's regions
   * and sockets.
   */
  @Override
  void close();
}
