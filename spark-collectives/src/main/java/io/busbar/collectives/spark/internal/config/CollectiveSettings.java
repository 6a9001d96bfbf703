package io.busbar.collectives.spark.internal.config;

import io.busbar.plugin.internal.Setting;
import io.busbar.plugin.internal.Settings;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;

/** The collectives' settings, with their defaults. docs/configuration.md describes each. */
public final class CollectiveSettings {
  /** The values of {@link #ALGORITHM}. */
  public enum AllReduce {
    AUTO,
    BUTTERFLY,
    HALVING_DOUBLING,
    RING,
    DIRECT
  }

  public static final Setting<Duration> TIMEOUT =
      Setting.duration("spark.busbar.collectives.timeout");
  public static final Setting<Duration> SLOT_TIMEOUT =
      Setting.duration("spark.busbar.collectives.slotTimeout");
  public static final Setting<AllReduce> ALGORITHM =
      Setting.choice("spark.busbar.collectives.algorithm", AllReduce.class);
  public static final Setting<Boolean> DETERMINISTIC =
      Setting.flag("spark.busbar.collectives.deterministic");
  public static final Setting<Path> TIMELINE = Setting.path("spark.busbar.collectives.timeline");

  public static final List<Setting<?>> ALL =
      List.of(TIMEOUT, SLOT_TIMEOUT, ALGORITHM, DETERMINISTIC, TIMELINE);

  private CollectiveSettings() {}

  /** Returns how long to wait for a live rank that has not reached a call. */
  public static Duration timeout(Settings settings) {
    return TIMEOUT.in(settings.conf()).orElse(Duration.ofMinutes(30));
  }

  /** Returns how long a barrier stage waits for slots. */
  public static Duration slotTimeout(Settings settings) {
    return SLOT_TIMEOUT.in(settings.conf()).orElse(Duration.ofSeconds(10));
  }

  /** Returns how long a gang waits for dynamic allocation to bring another executor. */
  public static Duration growthTimeout(Settings settings) {
    return SLOT_TIMEOUT.in(settings.conf()).orElse(Duration.ofMinutes(10));
  }
}
