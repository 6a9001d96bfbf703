package io.busbar.ml.internal;

import io.busbar.plugin.internal.Setting;
import java.util.List;

/** The estimators' settings. docs/configuration.md describes each. */
final class MlSettings {
  static final Setting<Boolean> ENABLED =
      Setting.flag("spark.busbar.ml.enabled")
          .perJob("true", "When false, Busbar's estimators leave their fits to MLlib.");
  static final Setting<Integer> MAX_RANKS =
      Setting.count("spark.busbar.ml.maxRanks", 1_000_000)
          .perJob(null, "The most task slots that one fit takes.");

  static final List<Setting<?>> ALL = List.of(ENABLED, MAX_RANKS);

  private MlSettings() {}
}
