package io.busbar.ml.internal;

import io.busbar.plugin.internal.PluginModule;
import io.busbar.plugin.internal.Setting;
import java.util.List;

/**
 * Registers the estimators' settings with the plugin. It loads no class of MLlib, which may be
 * absent.
 */
public final class MlModule implements PluginModule {
  @Override
  public List<Setting<?>> settings() {
    return MlSettings.ALL;
  }
}
