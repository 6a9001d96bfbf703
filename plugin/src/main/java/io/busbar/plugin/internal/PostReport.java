package io.busbar.plugin.internal;

import io.busbar.plugin.internal.status.Moved;
import io.busbar.plugin.internal.status.Report;

/** An executor's report. The answer is how many milliseconds it should wait before the next. */
record PostReport(Report report, Moved moved) implements DriverCall<Long> {
  @Override
  public Long answer(DriverSide driver) {
    return driver.board().accept(report, moved);
  }
}
