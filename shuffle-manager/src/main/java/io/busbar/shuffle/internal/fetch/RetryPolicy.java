package io.busbar.shuffle.internal.fetch;

import io.busbar.plugin.internal.PeerDirectory;
import io.busbar.transport.internal.Peer;
import io.busbar.transport.internal.Transport;
import java.io.IOException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Decides whether to retry a failed fetch. One fetch failure makes Spark discard all of an
 * executor's output. So a live executor is retried {@code spark.shuffle.io.maxRetries} times, and
 * then once more over the fallback link, Netty. Any progress resets the count.
 */
public final class RetryPolicy {
  private static final Logger LOG = LoggerFactory.getLogger(RetryPolicy.class);
  private static final long POLL_NANOS = TimeUnit.MILLISECONDS.toNanos(250);

  private final FetchLimits limits;
  private final Transport transport;
  private final PeerDirectory peers;
  private final Runnable checkNotCancelled;
  private @Nullable String failed;
  private int failures;

  /** {@code checkNotCancelled} throws if the task has been killed or the reader closed. */
  public RetryPolicy(
      FetchLimits limits, Transport transport, PeerDirectory peers, Runnable checkNotCancelled) {
    this.limits = limits;
    this.transport = transport;
    this.peers = peers;
    this.checkNotCancelled = checkNotCancelled;
  }

  /**
   * Returns whether to retry, after waiting for {@code spark.shuffle.io.retryWait} if that is due.
   *
   * @param what describes the bytes that failed; a new description counts as progress
   */
  public boolean shouldRetry(String executorId, Peer peer, String what, IOException cause) {
    failures = what.equals(failed) ? failures + 1 : 1;
    failed = what;
    if (cause instanceof OutputMissingException
        || failures > limits.maxRetries() + 1
        || !waitWhileAlive(executorId)) {
      return false;
    }
    if (failures > limits.maxRetries()) {
      // If another reader has already switched the link, this one still gets its attempt there.
      transport.fallBack(peer, "fetches kept failing (" + cause.getMessage() + ")");
    }
    LOG.warn("Busbar fetches {} again from {}: {}", what, peer, cause.getMessage());
    return true;
  }

  /**
   * Waits before any retry but the first. Returns false as soon as the driver reports the executor
   * dead.
   */
  private boolean waitWhileAlive(String executorId) {
    long end = System.nanoTime() + (failures == 1 ? 0 : limits.retryWait().toNanos());
    while (!peers.isGone(executorId)) {
      checkNotCancelled.run();
      long left = end - System.nanoTime();
      if (left <= 0) {
        return true;
      }
      LockSupport.parkNanos(Math.min(POLL_NANOS, left));
    }
    return false;
  }
}
