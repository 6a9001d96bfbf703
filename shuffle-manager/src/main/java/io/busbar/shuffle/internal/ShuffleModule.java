package io.busbar.shuffle.internal;

import io.busbar.plugin.internal.BusbarDriverPlugin;
import io.busbar.plugin.internal.ExecutorRuntime;
import io.busbar.plugin.internal.PluginModule;
import io.busbar.plugin.internal.Setting;
import io.busbar.plugin.internal.Settings;
import io.busbar.plugin.internal.compat.LinkageProbe;
import io.busbar.shuffle.internal.driver.BusbarShuffleDataIO;
import io.busbar.shuffle.internal.driver.CopyService;
import io.busbar.shuffle.internal.placement.CopyPolicy;
import java.io.IOException;
import java.util.List;
import java.util.Optional;
import org.apache.spark.SparkContext;
import org.apache.spark.TaskContext;
import org.apache.spark.shuffle.sort.io.LocalDiskShuffleDataIO;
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
    Settings settings = new Settings(driver.spark().conf());
    if (ShuffleSettings.copiesOutput(settings)) {
      // It came with an earlier context's settings.
      driver.spark().conf().remove(BusbarShuffleDataIO.KEY);
    }
    if (!isShuffleManager(settings)) {
      driver
          .fallbacks()
          .warn(
              LOG,
              "Busbar's shuffle is off. For it, add: spark.shuffle.manager "
                  + Settings.MANAGER_CLASS);
    } else if (canCopyOutput(driver.spark(), settings)) {
      CopyService.install(
          driver,
          ShuffleSettings.copyPolicy(settings),
          ShuffleSettings.STORAGE.in(settings.conf()));
    }
  }

  @Override
  public void startDriver(BusbarDriverPlugin driver) {
    if (ShuffleSettings.copiesOutput(new Settings(driver.spark().conf()))) {
      driver.serviceIfStarted(CopyService.class).ifPresent(CopyService::start);
    }
  }

  @Override
  public void beforeTask(TaskContext task) {
    ShuffleRuntime.ifStarted().ifPresent(ShuffleRuntime::holdTaskIfExiting);
  }

  @Override
  public Optional<String> describe(Settings settings) {
    boolean on =
        isShuffleManager(settings) && ShuffleSettings.ENABLED.in(settings.conf()).orElse(true);
    return Optional.of(on ? "shuffle on" : "shuffle off");
  }

  @Override
  public Optional<AutoCloseable> startExecutor(ExecutorRuntime runtime) throws IOException {
    return Optional.of(new ShuffleRuntime(runtime));
  }

  /** Beside a shuffle service, output is copied only if a setting asks for it. */
  private static boolean canCopyOutput(SparkContext spark, Settings settings) {
    CopyPolicy policy = ShuffleSettings.copyPolicy(settings);
    return !spark.isLocal()
        && settings.isEnabledAtStart()
        && ShuffleSettings.COPIES.in(settings.conf()).orElse(true)
        && (policy.copiesAtOnce() || !policy.isDurable())
        && settings.text(BusbarShuffleDataIO.KEY).equals(LocalDiskShuffleDataIO.class.getName())
        && LinkageProbe.mismatch(
                BusbarShuffleDataIO.class.getName(), SparkContext.class.getClassLoader(), false)
            .isEmpty();
  }

  private static boolean isShuffleManager(Settings settings) {
    return settings.text("spark.shuffle.manager").equals(Settings.MANAGER_CLASS);
  }
}
