package io.busbar.plugin.internal;

import io.busbar.plugin.internal.status.ShuffleMetrics;
import io.busbar.plugin.internal.status.Report;

/** An executor's report. The answer is how many milliseconds it should wait before the next. */
record PostReport(Report report, ShuffleMetrics moved) implements DriverRpc<Long> {
  @Override
  public Long answer(BusbarDriverPlugin driver) {
    return driver.board().accept(report, moved);
  }
}
