package io.busbar.collectives.internal.group;

import io.busbar.memory.internal.pool.SharedSegment;
import io.busbar.transport.internal.Mailbox;
import org.jspecify.annotations.Nullable;

/**
 * Where a rank is reached: a mailbox of the transport, and for ranks of its own host a shared
 * segment with ring buffers, its inbox.
 */
public final class RankEndpoint implements AutoCloseable {
  private final Mailbox mailbox;
  private final @Nullable SharedSegment inbox;
  private boolean closed;

  /** Takes ownership of both. */
  public RankEndpoint(Mailbox mailbox, @Nullable SharedSegment inbox) {
    this.mailbox = mailbox;
    this.inbox = inbox;
  }

  public Mailbox mailbox() {
    return mailbox;
  }

  /** Returns 0 if it has no inbox. */
  public long inboxName() {
    return inbox == null ? 0 : inbox.name();
  }

  /** A call may still be running, since the ring buffers map the inbox for themselves. */
  @Override
  public synchronized void close() {
    mailbox.close();
    if (inbox != null && !closed) {
      inbox.abandon();
    }
    closed = true;
  }
}
