package io.busbar.shuffle.internal.fetch;

import io.busbar.shuffle.internal.format.BlockRange;
import io.busbar.transport.internal.Peer;
import java.io.IOException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Decides whether to ask a peer again. One fetch failure makes Spark discard all of an executor's
 * output, so a live one is retried under {@code spark.shuffle.io.maxRetries}, and then once more
 * over the next slower link. Any progress starts the count anew.
 */
final class RetryPolicy {
  private static final Logger LOG = LoggerFactory.getLogger(RetryPolicy.class);
  private static final long POLL_NANOS = TimeUnit.MILLISECONDS.toNanos(250);

  private final FetchContext context;
  private final Runnable checkAlive;
  private @Nullable BlockRange failedRange;
  private long failedOffset;
  private int failures;

  /** {@code checkAlive} throws if the reader is no longer wanted. */
  RetryPolicy(FetchContext context, Runnable checkAlive) {
    this.context = context;
    this.checkAlive = checkAlive;
  }

  /** Returns whether to try again, after any wait that is due. */
  boolean shouldRetry(Peer peer, BlockRange range, long offset, IOException cause) {
    failures = range.equals(failedRange) && offset == failedOffset ? failures + 1 : 1;
    failedRange = range;
    failedOffset = offset;
    int maxRetries = context.limits().maxRetries();
    if (cause instanceof FetchReply.MissingException
        || failures > maxRetries + 1
        || !waitWhileAlive(range)) {
      return false;
    }
    if (failures > maxRetries
        && !context
            .transport()
            .fallBack(peer, "fetches kept failing (" + cause.getMessage() + ")")) {
      return false;
    }
    LOG.warn(
        "Busbar fetches map {} of shuffle {} again from {}: {}",
        range.mapIndex(),
        context.shuffleId(),
        peer,
        cause.getMessage());
    return true;
  }

  /** The first retry is at once. Returns false as soon as the driver knows the executor dead. */
  private boolean waitWhileAlive(BlockRange range) {
    long end = System.nanoTime() + (failures == 1 ? 0 : context.limits().retryWait().toNanos());
    while (!context.peers().isGone(range.location().executorId())) {
      checkAlive.run();
      long left = end - System.nanoTime();
      if (left <= 0) {
        return true;
      }
      LockSupport.parkNanos(Math.min(POLL_NANOS, left));
    }
    return false;
  }
}
