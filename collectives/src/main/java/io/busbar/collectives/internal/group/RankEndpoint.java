package io.busbar.collectives.internal.group;

import io.busbar.memory.internal.pool.SharedSegment;
import io.busbar.transport.internal.Mailbox;
import org.jspecify.annotations.Nullable;

/** Where a rank is reached: by messages, and from its own host through the pipes of an inbox. */
public final class RankEndpoint implements AutoCloseable {
  private final Mailbox mailbox;
  private final @Nullable SharedSegment inbox;
  private boolean closed;

  /** Takes over both. */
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

  /** Pipes have mappings of their own, so a call may still be running. */
  @Override
  public synchronized void close() {
    mailbox.close();
    if (inbox != null && !closed) {
      inbox.abandon();
    }
    closed = true;
  }
}
