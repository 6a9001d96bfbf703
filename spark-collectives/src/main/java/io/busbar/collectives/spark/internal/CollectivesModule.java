package io.busbar.collectives.spark.internal;

import io.busbar.collectives.spark.internal.config.CollectiveSettings;
import io.busbar.collectives.spark.internal.python.PythonRanks;
import io.busbar.plugin.internal.BusbarDriverPlugin;
import io.busbar.plugin.internal.PluginModule;
import io.busbar.plugin.internal.Setting;
import io.busbar.plugin.internal.Settings;
import java.lang.module.ModuleFinder;
import java.util.List;
import java.util.Optional;
import org.apache.spark.SparkConf;
import org.apache.spark.TaskContext;

/** Joins the collectives to the plugin. */
public final class CollectivesModule implements PluginModule {
  private static final String VECTOR_MODULE = "jdk.incubator.vector";
  private static final String EXECUTOR_OPTIONS = "spark.executor.extraJavaOptions";

  @Override
  public List<Setting<?>> settings() {
    return CollectiveSettings.ALL;
  }

  /**
   * Spark 4 starts its executors with the module that the reductions use, and Spark 3.5 does not. A
   * JVM that lacks it would not start, so it is added only if the driver's Java has it.
   */
  @Override
  public void initDriver(BusbarDriverPlugin driver) {
    SparkConf conf = driver.spark().conf();
    if (driver.spark().version().startsWith("3.")
        && new Settings(conf).isEnabledAtStart()
        && ModuleFinder.ofSystem().find(VECTOR_MODULE).isPresent()) {
      conf.set(
          EXECUTOR_OPTIONS,
          ("--add-modules=" + VECTOR_MODULE + " " + conf.get(EXECUTOR_OPTIONS, "")).strip());
    }
  }

  @Override
  public Optional<String> describe(Settings settings) {
    return Optional.of("collectives on");
  }

  @Override
  public void beforeTask(TaskContext task) {
    PythonRanks.beforeTask(task);
  }
}
