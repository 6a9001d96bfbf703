package io.busbar.shuffle.internal;

import io.busbar.plugin.internal.Setting;
import io.busbar.plugin.internal.Settings;
import io.busbar.shuffle.internal.driver.BusbarShuffleDataIO;
import io.busbar.shuffle.internal.placement.CopyPolicy;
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

  static final Setting<Integer> REPLICATION = Setting.count("spark.busbar.shuffle.replication", 3);
  public static final Setting<String> STORAGE = Setting.uri("spark.busbar.shuffle.storage");
  static final Setting<Boolean> COPIES = Setting.flag("spark.busbar.shuffle.copies.enabled");
  static final Setting<Long> COPIES_LIMIT = Setting.bytes("spark.busbar.shuffle.copies.limit", 0);

  static final List<Setting<?>> ALL =
      List.of(ENABLED, COMPRESS, COMPACT_ROWS, REPLICATION, STORAGE, COPIES, COPIES_LIMIT);

  private ShuffleSettings() {}

  /** Returns whether Spark's own means keep output after its executor, and need Spark's files. */
  static boolean isDurable(Settings settings) {
    return settings.isOn("spark.shuffle.service.enabled")
        || (settings.isOn("spark.storage.decommission.enabled")
            && settings.conf().contains("spark.storage.decommission.fallbackStorage.path"));
  }

  public static CopyPolicy copyPolicy(Settings settings) {
    return new CopyPolicy(
        REPLICATION.in(settings.conf()).orElse(1),
        STORAGE.in(settings.conf()).isPresent(),
        isDurable(settings));
  }

  /** Returns whether the driver has set up the copying of output. Executors inherit the setting. */
  static boolean copiesOutput(Settings settings) {
    return settings.text(BusbarShuffleDataIO.KEY).equals(BusbarShuffleDataIO.class.getName());
  }

  static boolean compressesOutput(Settings settings) {
    return switch (COMPRESS.in(settings.conf()).orElse(Compression.AUTO)) {
      case AUTO -> settings.isOn("spark.shuffle.compress");
      case ALWAYS -> true;
      case NEVER -> false;
    };
  }
}
