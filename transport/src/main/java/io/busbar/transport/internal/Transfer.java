package io.busbar.transport.internal;

import java.io.IOException;
import java.util.concurrent.TimeUnit;

/**
 * Something that is under way with a peer. It holds its own reference to its buffer, so the caller
 * may close its own at any time.
 *
 * <p>A transfer can fail before the link has let go of the buffer, since a stopped peer may resume
 * and write. The reference is given up only when the link has.
 */
public interface Transfer {
  /** Long enough for a GPU that two processes share to switch between them a few times. */
  long POLL_NANOS = TimeUnit.MILLISECONDS.toNanos(2);

  boolean isDone();

  boolean hasFailed();

  /**
   * Waits, and meanwhile drives the transport on this thread, which saves two wake-ups a message.
   * One thread may wait at a time.
   *
   * @param pollNanos it sleeps once the transport has been idle for so long
   * @return false if the transfer is still under way after the timeout, or on an interrupt
   * @throws IOException if it failed
   */
  boolean await(long timeoutNanos, long pollNanos) throws IOException;

  default boolean await(long timeoutNanos) throws IOException {
    return await(timeoutNanos, POLL_NANOS);
  }

  /**
   * Ends the caller's use of this object, so that another transfer can have it. That is optional,
   * except after a {@link Mailbox#borrow}, whose sender waits for it.
   *
   * @return false if the sender has taken borrowed bytes back, so that what was read is worthless
   */
  default boolean release() {
    return true;
  }
}
