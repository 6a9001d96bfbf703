package io.busbar.plugin.internal;

import io.busbar.plugin.internal.status.Report;
import io.busbar.plugin.internal.status.ShuffleMetrics;

/**
 * Sends an executor's report to the driver. The answer is the number of milliseconds to wait before
 * the next report.
 */
record PostReport(Report report, ShuffleMetrics shuffleMetrics) implements DriverRpc<Long> {
  @Override
  public Long answer(BusbarDriverPlugin driver) {
    return driver.status().accept(report, shuffleMetrics);
  }
}
