package io.busbar.plugin.internal;

import io.busbar.plugin.internal.status.Report;
import io.busbar.plugin.internal.status.ShuffleMetrics;

/** An executor's report. The answer is how many milliseconds it should wait before the next. */
record PostReport(Report report, ShuffleMetrics shuffleMetrics) implements DriverRpc<Long> {
  @Override
  public Long answer(BusbarDriverPlugin driver) {
    return driver.status().accept(report, shuffleMetrics);
  }
}
