package io.busbar.sql.internal.planner;

import io.busbar.plugin.internal.BusbarDriverPlugin;
import io.busbar.plugin.internal.Setting;
import io.busbar.plugin.internal.Settings;
import java.util.Optional;
import org.apache.spark.internal.config.ConfigBuilder;
import org.apache.spark.internal.config.ConfigEntry$;
import org.apache.spark.internal.config.TypedConfigBuilder;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.execution.command.SetCommand;
import org.apache.spark.sql.internal.SQLConf;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import scala.runtime.BoxedUnit;

/**
 * Registers Busbar's settings with {@code SQLConf}, so that Spark SQL validates and lists them like
 * its own, and reports misspelled keys.
 */
final class SqlConfEntries {
  private static final Logger LOG = LoggerFactory.getLogger(SqlConfEntries.class);

  private SqlConfEntries() {}

  /**
   * Registers the settings that are not yet known. Spark's registry is static, so it outlives an
   * application.
   */
  static synchronized void register() {
    Settings.all().stream()
        .filter(setting -> ConfigEntry$.MODULE$.findEntry(setting.key()) == null)
        .forEach(SqlConfEntries::register);
  }

  /** Rejects a {@code SET} of an unknown key under Busbar's prefix. */
  static BoxedUnit checkKey(LogicalPlan plan) {
    if (plan instanceof SetCommand set && set.kv().isDefined() && set.kv().get()._2().isDefined()) {
      Optional<String> typo = Settings.unknownKeyWarning(set.kv().get()._1());
      if (typo.isPresent()) {
        throw new IllegalArgumentException(typo.get());
      }
    }
    return BoxedUnit.UNIT;
  }

  /**
   * Warns of misspelled keys in a session. There is no hook on {@code spark.conf.set}, so the next
   * query reports them.
   */
  static void warnOfTypos(SparkSession session) {
    for (var keys = session.sessionState().conf().getAllConfs().keysIterator(); keys.hasNext(); ) {
      String key = keys.next();
      if (!session.sparkContext().conf().contains(key)) { // Else it was reported at start-up.
        Settings.unknownKeyWarning(key).ifPresent(typo -> warnOnce(session, typo));
      }
    }
  }

  private static void warnOnce(SparkSession session, String warning) {
    BusbarDriverPlugin.fallbacksOf(session.sparkContext()).warnOnce(LOG, warning);
  }

  private static void register(Setting<?> setting) {
    Setting.PerJob perJob = setting.perJob();
    ConfigBuilder builder =
        perJob == null
            ? SQLConf.buildStaticConf(setting.key())
                .doc("Read when the application starts. It must be " + setting.accepted() + ".")
            : SQLConf.buildConf(setting.key()).doc(perJob.meaning());
    TypedConfigBuilder<String> checked =
        builder
            .stringConf()
            .transform(
                text -> {
                  setting.parse(text);
                  return text;
                });
    if (perJob == null || perJob.defaultText() == null) {
      checked.createOptional();
    } else {
      checked.createWithDefaultString(perJob.defaultText());
    }
  }
}
