package io.busbar.collectives.spark.internal;

import io.busbar.collectives.spark.internal.config.CollectiveSettings;
import io.busbar.collectives.spark.internal.python.PythonRanks;
import io.busbar.plugin.internal.PluginModule;
import io.busbar.plugin.internal.Setting;
import io.busbar.plugin.internal.Settings;
import java.util.List;
import java.util.Optional;
import org.apache.spark.TaskContext;

/** Joins the collectives to the plugin. */
public final class CollectivesModule implements PluginModule {
  @Override
  public List<Setting<?>> settings() {
    return CollectiveSettings.ALL;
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
