package io.busbar.transport.internal;

import java.io.IOException;
import java.util.concurrent.TimeUnit;

/**
 * An asynchronous operation with a peer, like an MPI request: a send, a receive, a call or a wait
 * for a signal. It holds its own reference to its buffer, so the caller may close its own at any
 * time.
 *
 * <p>A transfer can fail for its caller while the link still has the buffer, because a stopped peer
 * may resume and write to it. The transfer keeps its reference until the link has released the
 * buffer.
 */
public interface Transfer {
  /**
   * The default time to poll before sleeping: long enough for a GPU that two processes share to
   * switch between them a few times.
   */
  long POLL_NANOS = TimeUnit.MILLISECONDS.toNanos(2);

  boolean isDone();

  boolean hasFailed();

  /**
   * Waits for the transfer. Meanwhile this thread polls the transport itself, which saves two
   * thread wake-ups per message. Only one thread may wait at a time.
   *
   * @param pollNanos the thread goes to sleep once the transport has been idle for this long
   * @return false if the transfer is still in progress after the timeout, or on an interrupt
   * @throws IOException if it failed
   */
  boolean await(long timeoutNanos, long pollNanos) throws IOException;

  default boolean await(long timeoutNanos) throws IOException {
    return await(timeoutNanos, POLL_NANOS);
  }

  /**
   * Returns this object for reuse by another transfer. That is optional, except after a {@link
   * Mailbox#borrow}, whose sender waits for it.
   *
   * @return false if the sender has revoked its lease on borrowed bytes, so that what was read is
   *     invalid
   */
  default boolean release() {
    return true;
  }
}
