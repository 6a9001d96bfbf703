package io.busbar.transport.internal.peer;

import java.util.concurrent.TimeUnit;

/**
 * Tells a dead peer from a slow one: a slow peer still answers pings. A peer is monitored while
 * transfers wait for it. An idle connection is also pinged once a minute, because a host that
 * vanishes does not reset its connections. Guarded by the shard's lock.
 */
final class FailureDetector {
  /** What the session should do after a tick. */
  enum Step {
    NOTHING,
    CONNECT,
    PING,
    TRY_NEXT_LINK,
    GIVE_UP
  }

  private static final long MAX_PING_NANOS = TimeUnit.SECONDS.toNanos(1);
  private static final long MAX_HANDSHAKE_NANOS = TimeUnit.SECONDS.toNanos(10);
  private static final long PROBE_NANOS = TimeUnit.MINUTES.toNanos(1);

  /**
   * The most that one tick counts as silence. A longer gap is a pause of this process, such as a
   * garbage collection, and says nothing about the peer.
   */
  private static final long MAX_TICK_NANOS = TimeUnit.MILLISECONDS.toNanos(500);

  private final long timeoutNanos;
  private long tickedNanos;
  private long heardNanos;
  private boolean heard;
  private boolean pinged;

  /** How long the peer has been silent while it was monitored. */
  private long silentNanos;

  FailureDetector(long timeoutNanos, long nowNanos) {
    this.timeoutNanos = timeoutNanos;
    tickedNanos = nowNanos;
    heardNanos = nowNanos;
  }

  /** Restarts the timeout, when a message has arrived or the session starts afresh. */
  void reset() {
    heard = true;
    pinged = false;
    silentNanos = 0;
  }

  void onDisconnected() {
    pinged = false;
  }

  Step tick(long nowNanos, boolean awaited, boolean connected, boolean ready) {
    long elapsed = Math.min(MAX_TICK_NANOS, nowNanos - tickedNanos);
    tickedNanos = nowNanos;
    heardNanos = heard ? nowNanos : heardNanos;
    heard = false;
    if (!awaited && !(connected && nowNanos - heardNanos > PROBE_NANOS)) {
      silentNanos = 0;
      return Step.NOTHING;
    }
    silentNanos += elapsed;
    if (silentNanos > timeoutNanos) {
      return Step.GIVE_UP;
    } else if (!connected) {
      return Step.CONNECT;
    } else if (!ready) {
      return awaited && silentNanos > Math.min(MAX_HANDSHAKE_NANOS, timeoutNanos / 2)
          ? Step.TRY_NEXT_LINK
          : Step.NOTHING;
    } else if (!pinged && silentNanos > Math.min(MAX_PING_NANOS, timeoutNanos / 4)) {
      pinged = true;
      return Step.PING;
    }
    return Step.NOTHING;
  }
}
