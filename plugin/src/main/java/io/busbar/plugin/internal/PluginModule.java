package io.busbar.plugin.internal;

import java.io.IOException;
import java.util.List;
import java.util.Optional;
import java.util.ServiceLoader;
import org.apache.spark.TaskContext;

/**
 * The hooks by which a module, such as the shuffle or the SQL rules, takes part in the plugin's
 * life cycle. A module names its implementation in {@code
 * META-INF/services/io.busbar.plugin.internal.PluginModule}, so the plugin depends on no module.
 *
 * <p>Every implementation is loaded on the driver and on each executor. So it must not link to
 * parts of Spark that may be absent, such as SQL or MLlib.
 */
public interface PluginModule {
  /** The modules on the class path. All applications in a JVM share them, so they keep no state. */
  List<PluginModule> ALL =
      ServiceLoader.load(PluginModule.class, PluginModule.class.getClassLoader()).stream()
          .map(ServiceLoader.Provider::get)
          .toList();

  /** Returns the module's settings, which the plugin checks when an application starts. */
  default List<Setting<?>> settings() {
    return List.of();
  }

  /** Runs while the {@code SparkContext} is being built, when its settings may still be changed. */
  default void initDriver(BusbarDriverPlugin driver) {}

  /** Runs once the {@code SparkContext} has its UI and all its plugins. */
  default void startDriver(BusbarDriverPlugin driver) {}

  /** Returns the module's part of the driver's start-up line, such as "shuffle on". */
  default Optional<String> describe(Settings settings) {
    return Optional.empty();
  }

  /**
   * Starts what must be running before other executors can find this one, such as a server. {@link
   * ExecutorRuntime#component} returns the result, and the runtime closes it after the transport.
   * If the result is a {@code MetricSource}, the executor's reports include its metrics.
   */
  default Optional<AutoCloseable> startExecutor(ExecutorRuntime runtime) throws IOException {
    return Optional.empty();
  }

  /** Runs on each task's thread, before the task's own code. */
  default void beforeTask(TaskContext task) {}
}
