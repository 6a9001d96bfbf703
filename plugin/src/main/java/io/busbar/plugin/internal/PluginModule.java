package io.busbar.plugin.internal;

import java.util.ServiceLoader;

/**
 * A part of Busbar that runs on every executor from the start, such as the shuffle's server. It is
 * found through {@link ServiceLoader}, so that the plugin need not know the modules above it.
 */
public interface PluginModule {
  /** Starts before other executors can find this one, and is closed after the transport. */
  AutoCloseable start(ExecutorRuntime runtime);
}
