package io.busbar.transport.internal.peer;

import java.util.concurrent.TimeUnit;

/**
 * Tells a dead peer from a slow one, which answers pings. A peer is watched while transfers wait
 * for it, and is probed now and then otherwise, as a host that vanishes resets no connection.
 */
final class FailureDetector {
  /** What is due. */
  enum Step {
    NOTHING,
    CONNECT,
    PING,
    TRY_NEXT_LINK,
    GIVE_UP
  }

  private static final long MAX_PING_NANOS = TimeUnit.SECONDS.toNanos(1);
  private static final long MAX_GREETING_NANOS = TimeUnit.SECONDS.toNanos(10);
  private static final long PROBE_NANOS = TimeUnit.MINUTES.toNanos(1);

  /** A longer gap between ticks is this process's own pause, which says nothing about its peers. */
  private static final long MAX_TICK_NANOS = TimeUnit.MILLISECONDS.toNanos(500);

  private final long timeoutNanos;
  private long tickedNanos;
  private long heardNanos;
  private boolean heard;
  private boolean pinged;

  /** How long the peer has been waited for without a word. */
  private long silentNanos;

  FailureDetector(long timeoutNanos, long nowNanos) {
    this.timeoutNanos = timeoutNanos;
    tickedNanos = nowNanos;
    heardNanos = nowNanos;
  }

  /** The peer has spoken, or the watch starts anew. */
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
      return awaited && silentNanos > Math.min(MAX_GREETING_NANOS, timeoutNanos / 2)
          ? Step.TRY_NEXT_LINK
          : Step.NOTHING;
    } else if (!pinged && silentNanos > Math.min(MAX_PING_NANOS, timeoutNanos / 4)) {
      pinged = true;
      return Step.PING;
    }
    return Step.NOTHING;
  }
}
