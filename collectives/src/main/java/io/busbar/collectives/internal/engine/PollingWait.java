package io.busbar.collectives.internal.engine;

import io.busbar.collectives.internal.group.CollectiveCall;
import io.busbar.collectives.internal.group.RankResources;
import io.busbar.collectives.internal.shm.Backoff;
import java.io.IOException;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** One channel's wait for a peer that it polls: it backs off, and checks on that peer. */
final class PollingWait {
  /** If a peer has left the group or died, the watchdog has reported that by this time. */
  static final long DIAGNOSIS_NANOS = TimeUnit.SECONDS.toNanos(5);

  /** How often a waiting rank asks whether its peer is still alive, and in the same call. */
  private static final long CHECK_NANOS = TimeUnit.MILLISECONDS.toNanos(100);

  private final RankMessenger messenger;
  private final RankResources resources;
  private final Backoff backoff = new Backoff();
  private RankMessenger.@Nullable Watchdog watchdog;
  private long checkedNanos;

  PollingWait(RankMessenger messenger, RankResources resources) {
    this.messenger = messenger;
    this.resources = resources;
  }

  /** Lets a moment pass, and returns how long the wait had taken at the watchdog's last check. */
  long pause(CollectiveCall call, int peer) throws IOException {
    long waitedNanos = backoff.pause();
    if (waitedNanos - checkedNanos >= CHECK_NANOS) {
      checkedNanos = waitedNanos;
      if (watchdog == null) {
        watchdog = messenger.watchdog(call, peer, resources);
      }
      watchdog.check();
    }
    return checkedNanos;
  }

  void end() {
    backoff.reset();
    checkedNanos = 0;
    watchdog = null;
  }
}
