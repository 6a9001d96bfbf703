package io.busbar.shuffle.internal;

import io.busbar.plugin.internal.ExecutorRuntime;
import io.busbar.plugin.internal.PluginModule;

/** Starts the shuffle's store and server with the executor, so that it can serve at once. */
public final class ShuffleModule implements PluginModule {
  @Override
  public AutoCloseable start(ExecutorRuntime runtime) {
    return new ShuffleRuntime(runtime);
  }
}
