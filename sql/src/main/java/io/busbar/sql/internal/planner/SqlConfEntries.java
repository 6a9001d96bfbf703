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

/** Tells Spark SQL of Busbar's settings, so that it checks and lists them as it does its own. */
final class SqlConfEntries {
  private static final Logger LOG = LoggerFactory.getLogger(SqlConfEntries.class);

  private SqlConfEntries() {}

  /** Spark's registry belongs to the JVM, and so outlives an application. */
  static synchronized void register() {
    Settings.all().stream()
        .filter(setting -> ConfigEntry$.MODULE$.findEntry(setting.key()) == null)
        .forEach(SqlConfEntries::register);
  }

  /** Refuses a SET of a key that Busbar does not have. */
  static BoxedUnit checkKey(LogicalPlan plan) {
    if (plan instanceof SetCommand set && set.kv().isDefined() && set.kv().get()._2().isDefined()) {
      Optional<String> typo = Settings.typoIn(set.kv().get()._1());
      if (typo.isPresent()) {
        throw new IllegalArgumentException(typo.get());
      }
    }
    return BoxedUnit.UNIT;
  }

  /** Nothing sees a call of {@code spark.conf.set}, so its typo is reported by the next query. */
  static void warnOfTypos(SparkSession session) {
    for (var keys = session.sessionState().conf().getAllConfs().keysIterator(); keys.hasNext(); ) {
      String key = keys.next();
      if (!session.sparkContext().conf().contains(key)) { // Start-up has reported those.
        Settings.typoIn(key).ifPresent(typo -> warnOnce(session, typo));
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
