package io.busbar.collectives.spark.internal.stage;

import io.busbar.collectives.internal.group.Group;
import io.busbar.collectives.internal.group.GroupCoordinator;
import io.busbar.collectives.spark.internal.config.CollectiveSettings;
import io.busbar.plugin.internal.Settings;
import java.io.IOException;
import java.util.concurrent.TimeUnit;
import java.util.stream.Collectors;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Times one long wait of a rank: when to report it to the driver, when to warn, and when to give
 * up.
 */
final class StallMonitor {
  private static final Logger LOG = LoggerFactory.getLogger(StallMonitor.class);
  private static final long REPORT_NANOS = TimeUnit.SECONDS.toNanos(1);
  private static final long MAX_WARNING_NANOS = TimeUnit.MINUTES.toNanos(1);

  private final Group group;
  private final String call;
  private final long timeoutNanos;
  private final long peerTimeoutNanos;
  private final long warningNanos;
  private final long start = System.nanoTime();
  private long lastReport = start;
  private long lastWarning = start;

  /** The last time that there was a reason for the wait other than a lost message. */
  private long lastExplained = start;

  StallMonitor(Group group, Settings settings, String call) {
    this.group = group;
    this.call = call;
    timeoutNanos = CollectiveSettings.timeout(settings).toNanos();
    peerTimeoutNanos = settings.timeout().toNanos();
    warningNanos = Math.min(MAX_WARNING_NANOS, Math.min(timeoutNanos / 4, peerTimeoutNanos));
  }

  long waitedNanos() {
    return System.nanoTime() - start;
  }

  boolean isReportDue() {
    return System.nanoTime() - lastReport >= REPORT_NANOS;
  }

  /** Throws if the wait cannot end, or has taken too long. */
  void check(GroupCoordinator.WaitStatus waitStatus, int awaitedRank, boolean mayHaveLost)
      throws IOException {
    if (waitStatus.failure() != null) {
      throw new IOException(waitStatus.failure());
    }
    long now = System.nanoTime();
    lastReport = now;
    if (!mayHaveLost || !waitStatus.missing().isEmpty()) {
      lastExplained = now;
    } else if (now - lastExplained > peerTimeoutNanos) {
      throw new IOException(
          "a message of "
              + group.describe(awaitedRank)
              + " was lost when the connection to it broke.");
    }
    GroupCoordinator.Missing missing =
        waitStatus.missing().isEmpty()
            ? GroupCoordinator.Missing.of(awaitedRank)
            : waitStatus.missing();
    if (now - start >= timeoutNanos) {
      throw new IOException(
          describe(missing)
              + ". If ranks may be so far apart, raise "
              + CollectiveSettings.TIMEOUT.key()
              + ".");
    }
    if (now - lastWarning >= warningNanos) {
      lastWarning = now;
      LOG.warn("In {}, {}.", group.name(), describe(missing));
    }
  }

  private String describe(GroupCoordinator.Missing missing) {
    return group.describe(group.rank())
        + " has waited "
        + TimeUnit.NANOSECONDS.toSeconds(waitedNanos())
        + " s in "
        + call
        + " for "
        + missing.named().stream().map(group::describe).collect(Collectors.joining(", "))
        + (missing.count() > missing.named().size()
            ? " and " + (missing.count() - missing.named().size()) + " more"
            : "");
  }
}
