package io.busbar.shuffle.internal;

import io.busbar.plugin.internal.Setting;
import io.busbar.plugin.internal.Settings;
import java.util.List;

/** The shuffle's settings. docs/configuration.md describes each. */
public final class ShuffleSettings {
  /** The values of {@link #COMPRESS}. */
  enum Compression {
    AUTO,
    ALWAYS,
    NEVER
  }

  public static final Setting<Boolean> ENABLED =
      Setting.flag("spark.busbar.shuffle.enabled")
          .perJob("true", "When false, shuffles are stock Spark's.");
  static final Setting<Compression> COMPRESS =
      Setting.choice("spark.busbar.shuffle.compress", Compression.class);

  static final Setting<Boolean> COMPACT_ROWS =
      Setting.flag("spark.busbar.shuffle.compactRows.enabled")
          .perJob("true", "Whether SQL rows are shuffled without their slots and padding.");

  static final List<Setting<?>> ALL = List.of(ENABLED, COMPRESS, COMPACT_ROWS);

  private ShuffleSettings() {}

  static boolean compressesOutput(Settings settings) {
    return switch (COMPRESS.in(settings.conf()).orElse(Compression.AUTO)) {
      case AUTO -> settings.isOn("spark.shuffle.compress");
      case ALWAYS -> true;
      case NEVER -> false;
    };
  }
}
