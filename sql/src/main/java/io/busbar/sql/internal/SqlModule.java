package io.busbar.sql.internal;

import io.busbar.plugin.internal.BusbarDriverPlugin;
import io.busbar.plugin.internal.PluginModule;
import io.busbar.plugin.internal.Setting;
import io.busbar.plugin.internal.Settings;
import java.util.List;
import java.util.Optional;
import org.apache.spark.SparkConf;

/**
 * Registers the SQL rules and their settings with the plugin. It loads no class of Spark SQL, which
 * may be absent from the class path.
 */
public final class SqlModule implements PluginModule {
  private static final String EXTENSIONS_KEY = "spark.sql.extensions";
  private static final String EXTENSION_CLASS = "io.busbar.sql.internal.SqlExtensions";

  @Override
  public List<Setting<?>> settings() {
    return SqlSettings.ALL;
  }

  /**
   * Adds the extension to the context's configuration, from which sessions later read their
   * extensions.
   */
  @Override
  public void initDriver(BusbarDriverPlugin driver) {
    SparkConf conf = driver.spark().conf();
    String configured = conf.get(EXTENSIONS_KEY, "");
    if (!configured.contains(EXTENSION_CLASS)) {
      conf.set(
          EXTENSIONS_KEY,
          configured.isBlank() ? EXTENSION_CLASS : configured + "," + EXTENSION_CLASS);
    }
  }

  @Override
  public Optional<String> describe(Settings settings) {
    if (!SqlSettings.ENABLED.in(settings.conf()).orElse(true)) {
      return Optional.of("SQL rules off");
    }
    return Optional.of(
        settings.conf().get(EXTENSIONS_KEY, "").strip().equals(EXTENSION_CLASS)
            ? "SQL rules on"
            : "SQL rules limited to plans without another extension's operators");
  }
}
