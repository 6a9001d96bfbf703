package io.busbar;

import io.busbar.plugin.internal.BusbarDriverPlugin;
import io.busbar.plugin.internal.BusbarExecutorPlugin;
import org.apache.spark.api.plugin.DriverPlugin;
import org.apache.spark.api.plugin.ExecutorPlugin;
import org.apache.spark.api.plugin.SparkPlugin;

/** Switches Busbar on: {@code spark.plugins io.busbar.BusbarPlugin}. */
public final class BusbarPlugin implements SparkPlugin {
  @Override
  public DriverPlugin driverPlugin() {
    return new BusbarDriverPlugin();
  }

  @Override
  public ExecutorPlugin executorPlugin() {
    return new BusbarExecutorPlugin();
  }
}
