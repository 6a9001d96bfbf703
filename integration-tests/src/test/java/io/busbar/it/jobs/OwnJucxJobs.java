package io.busbar.it.jobs;

import io.busbar.plugin.internal.BusbarExecutorPlugin;
import io.busbar.tools.jobs.ExecutorQuery;
import java.util.List;
import java.util.Map;
import org.apache.spark.api.plugin.DriverPlugin;
import org.apache.spark.api.plugin.ExecutorPlugin;
import org.apache.spark.api.plugin.PluginContext;
import org.apache.spark.api.plugin.SparkPlugin;

/** A job that has a JUCX of its own. As a plugin, it loads that before Busbar starts. */
public final class OwnJucxJobs implements SparkPlugin {
  public static final Job SEND = Job.of(OwnJucxJobs::send);

  private static volatile OwnJucx early;

  /** Returns the jar of the JUCX that carried a message on each executor. */
  static List<String> send(Driver driver) {
    return List.copyOf(
        ExecutorQuery.ask(
                driver.context,
                driver.executors(),
                () -> {
                  BusbarExecutorPlugin.runtime();
                  return new OwnJucx().sendTo(early != null ? early : new OwnJucx());
                })
            .values());
  }

  @Override
  public DriverPlugin driverPlugin() {
    return null;
  }

  @Override
  public ExecutorPlugin executorPlugin() {
    return new ExecutorPlugin() {
      @Override
      public void init(PluginContext context, Map<String, String> extraConf) {
        early = new OwnJucx();
      }
    };
  }
}
