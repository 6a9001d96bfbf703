package io.busbar.shuffle.internal;

import io.busbar.plugin.internal.BusbarDriverPlugin;
import io.busbar.plugin.internal.ExecutorRuntime;
import io.busbar.plugin.internal.PluginModule;
import io.busbar.plugin.internal.Setting;
import io.busbar.plugin.internal.Settings;
import java.util.List;
import java.util.Optional;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Connects the shuffle to the plugin: declares its settings, and starts a {@link ShuffleRuntime} on
 * each executor.
 */
public final class ShuffleModule implements PluginModule {
  private static final Logger LOG = LoggerFactory.getLogger(ShuffleModule.class);

  @Override
  public List<Setting<?>> settings() {
    return ShuffleSettings.ALL;
  }

  @Override
  public void initDriver(BusbarDriverPlugin driver) {
    if (!isShuffleManager(new Settings(driver.spark().conf()))) {
      driver
          .fallbacks()
          .warn(
              LOG,
              "Busbar's shuffle is off. For it, add: spark.shuffle.manager "
                  + Settings.MANAGER_CLASS);
    }
  }

  @Override
  public Optional<String> describe(Settings settings) {
    boolean on =
        isShuffleManager(settings) && ShuffleSettings.ENABLED.in(settings.conf()).orElse(true);
    return Optional.of(on ? "shuffle on" : "shuffle off");
  }

  @Override
  public Optional<AutoCloseable> startExecutor(ExecutorRuntime runtime) {
    return Optional.of(new ShuffleRuntime(runtime));
  }

  private static boolean isShuffleManager(Settings settings) {
    return settings.text("spark.shuffle.manager").equals(Settings.MANAGER_CLASS);
  }
}
