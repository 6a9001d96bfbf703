package io.busbar.plugin.internal;

import java.util.List;
import java.util.Optional;
import java.util.ServiceLoader;
import org.apache.spark.TaskContext;

/**
 * How a module above the plugin, such as the shuffle, joins an application. Each names its one
 * implementation in {@code META-INF/services}, so the plugin depends on none of them.
 */
public interface PluginModule {
  /** The modules in the jar. They are shared, and so keep no state. */
  List<PluginModule> ALL =
      ServiceLoader.load(PluginModule.class, PluginModule.class.getClassLoader()).stream()
          .map(ServiceLoader.Provider::get)
          .toList();

  /** Returns the module's settings, which the plugin checks when an application starts. */
  default List<Setting<?>> settings() {
    return List.of();
  }

  /** Runs while the driver's context is built, when its settings may still be changed. */
  default void initDriver(BusbarDriverPlugin driver) {}

  /** Runs once the driver's context has its UI and all its plugins. */
  default void startDriver(BusbarDriverPlugin driver) {}

  /** Returns the module's part of the driver's start-up line, such as "shuffle on". */
  default Optional<String> describe(Settings settings) {
    return Optional.empty();
  }

  /**
   * Starts what must run on every executor before others can find it, such as a server. The runtime
   * closes it after the transport, and gives it out by {@link ExecutorRuntime#component}.
   */
  default Optional<AutoCloseable> startExecutor(ExecutorRuntime runtime) {
    return Optional.empty();
  }

  /** Runs on each task's thread, before the task's own code. */
  default void beforeTask(TaskContext task) {}
}
