package io.busbar.shuffle.internal.fetch;

import io.busbar.memory.internal.PooledBuffer;
import io.busbar.shuffle.internal.format.BlockRange;
import io.busbar.transport.internal.Label;
import io.busbar.transport.internal.Mailbox;
import io.busbar.transport.internal.Peer;
import io.busbar.transport.internal.Transfer;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.TimeUnit;

/**
 * One request and the wait for its reply. Each has a mailbox of its own, so the late reply to an
 * abandoned request cannot be taken for the answer to another.
 */
final class Exchange implements AutoCloseable {
  /** Brief, because the peer that must answer, or the driver, may be waiting for this core. */
  private static final long POLL_NANOS = TimeUnit.MICROSECONDS.toNanos(100);

  private final FetchContext context;
  private final Mailbox mailbox;
  private final PooledBuffer buffer;
  private final Transfer request;
  private final Transfer reply;
  private final int asked;
  private final String executorId;
  private final long startNanos = System.nanoTime();

  /** When to ask the driver whether the executor lives: a host that has vanished resets nothing. */
  private long nextCheckNanos = TimeUnit.SECONDS.toNanos(1);

  private boolean gone;

  /** Asks for the first of these ranges from {@code skip} on, and as many more as may fit. */
  Exchange(FetchContext context, Peer peer, List<BlockRange> ranges, long skip) {
    this.context = context;
    int replyBytes = context.limits().replyBytes();
    List<FetchRequest.Item> items = new ArrayList<>();
    long estimate = 0;
    for (int i = 0;
        i < Math.min(ranges.size(), FetchRequest.MAX_ITEMS) && estimate < replyBytes;
        i++) {
      BlockRange range = ranges.get(i);
      items.add(new FetchRequest.Item(range.mapId(), range.first(), range.end()));
      estimate += i == 0 && skip > 0 ? 0 : range.estimatedBytes();
    }
    asked = items.size();
    executorId = ranges.get(0).location().executorId();
    buffer = context.pool().allocate(replyBytes);
    mailbox = context.transport().open("shuffle requests");
    reply = mailbox.receive(peer, 0, buffer);
    try (PooledBuffer encoded =
        new FetchRequest(mailbox.id(), context.shuffleId(), replyBytes, skip, items)
            .encode(context.pool())) {
      request = mailbox.send(peer, FetchRequest.SERVICE, 0, Label.NONE, encoded);
    }
  }

  /** Waits a while, and returns whether {@link #take} has an outcome. */
  boolean await(long nanos) {
    try {
      if (request.isDone()) {
        request.await(0);
      }
      return reply.await(nanos, POLL_NANOS) || isHopeless();
    } catch (IOException reportedByTake) {
      return true;
    }
  }

  /** Returns the reply, which the caller closes. */
  FetchReply take() throws IOException {
    if (!reply.await(0)) {
      request.await(0);
      throw new IOException(
          gone
              ? "the executor is gone"
              : "no reply came within "
                  + context.limits().timeout().toMillis()
                  + " ms (spark.busbar.timeout)");
    }
    context.metrics().incRemoteBytesRead(reply.length());
    return FetchReply.parse(reply.label(), buffer, (int) reply.length(), asked, context.pool());
  }

  private boolean isHopeless() {
    long waited = System.nanoTime() - startNanos;
    if (!gone && waited > nextCheckNanos) {
      nextCheckNanos = waited + waited / 2;
      gone = context.peers().isGone(executorId);
    }
    return gone || waited > context.limits().timeout().toNanos();
  }

  @Override
  public void close() {
    mailbox.close();
    buffer.close();
  }
}
