package io.busbar.plugin.internal.compat;

import java.util.Objects;
import java.util.Optional;
import org.apache.spark.SparkConf;
import org.apache.spark.internal.config.ConfigEntry;
import org.apache.spark.internal.config.ConfigEntry$;
import org.apache.spark.internal.config.Network$;
import org.apache.spark.internal.config.package$;
import scala.Option;

/**
 * Reads Spark's settings through Spark's own {@code ConfigEntry}s, which know each one's unit,
 * default, deprecated names and variable substitution. Entries are looked up by key, because
 * releases differ in which ones exist.
 */
public final class SparkConfigEntries {
  static {
    // An entry is registered when the Scala object that declares it is initialized.
    Objects.requireNonNull(package$.MODULE$);
    Objects.requireNonNull(Network$.MODULE$);
  }

  private SparkConfigEntries() {}

  /** Returns nothing if this release does not declare the key, or it has no value or default. */
  public static Optional<Object> read(SparkConf conf, String key) {
    ConfigEntry<?> entry = ConfigEntry$.MODULE$.findEntry(key);
    Object value = entry == null ? null : conf.get(entry);
    if (value instanceof Option<?> option) {
      return option.isDefined() ? Optional.of(option.get()) : Optional.empty();
    }
    return Optional.ofNullable(value);
  }
}
