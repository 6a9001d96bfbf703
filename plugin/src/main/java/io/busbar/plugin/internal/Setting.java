package io.busbar.plugin.internal;

import java.nio.file.Path;
import java.time.Duration;
import java.util.Arrays;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.TreeSet;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;
import java.util.stream.Collectors;
import org.apache.spark.SparkConf;
import org.apache.spark.SparkContext;
import org.apache.spark.network.util.JavaUtils;
import org.jspecify.annotations.Nullable;

/**
 * The declaration of one {@code spark.busbar.*} setting: its key, and how its value is parsed.
 * {@link Settings} explains how to add one. Values ignore surrounding spaces, and all but paths and
 * names ignore case.
 *
 * @param accepted describes the accepted forms, for an error message
 * @param parser throws {@link IllegalArgumentException} for any other form
 * @param perJob null if the setting is read only when the application starts
 */
public record Setting<T>(
    String key, String accepted, Function<String, T> parser, @Nullable PerJob perJob) {
  /**
   * The default and the description, which {@code SET -v} shows, of a setting that a SQL session or
   * a job may change.
   *
   * @param defaultText null if there is no default
   */
  public record PerJob(@Nullable String defaultText, String meaning) {}

  private Setting(String key, String accepted, Function<String, T> parser) {
    this(key, accepted, parser, null);
  }

  /** Returns this setting as one that a SQL session or a job may change. See {@link #forJob}. */
  public Setting<T> perJob(@Nullable String defaultText, String meaning) {
    return new Setting<>(key, accepted, parser, new PerJob(defaultText, meaning));
  }

  /**
   * Returns the value for the job that this thread submits. In order of precedence, that is the
   * job's local property, the SQL session's setting, the application's setting, or the default.
   */
  public Optional<T> forJob(SparkContext spark, Function<String, @Nullable String> session) {
    return parse(spark.getLocalProperty(key))
        .or(() -> parse(session.apply(key)))
        .or(() -> in(spark.conf()))
        .or(() -> parse(perJob == null ? null : perJob.defaultText));
  }

  public static Setting<Boolean> flag(String key) {
    return choice(key, Map.of("true", true, "false", false));
  }

  public static <E extends Enum<E>> Setting<E> choice(String key, Class<E> type) {
    return choice(
        key,
        Arrays.stream(type.getEnumConstants())
            .collect(
                Collectors.toMap(value -> clean(value.name()).replace('_', '-'), value -> value)));
  }

  public static Setting<Long> bytes(String key, long minimum) {
    return new Setting<>(
        key,
        "a size of at least " + (minimum >> 20) + "m, such as 512m or 4g",
        text -> within(JavaUtils.byteStringAsBytes(clean(text)), minimum, Long.MAX_VALUE / 2));
  }

  public static Setting<Long> bytes(String key, long minimum, long maximum) {
    return new Setting<>(
        key,
        "a size from " + (minimum >> 20) + "m to " + (maximum >> 20) + "m",
        text -> within(JavaUtils.byteStringAsBytes(clean(text)), minimum, maximum));
  }

  public static Setting<Duration> duration(String key) {
    return new Setting<>(
        key,
        "a time from 1s to 365d, such as 30s or 5min",
        text -> {
          String time = clean(text).matches("\\d+") ? clean(text) + "s" : clean(text);
          return Duration.ofMillis(
              within(JavaUtils.timeStringAsMs(time), 1000, TimeUnit.DAYS.toMillis(365)));
        });
  }

  public static Setting<Integer> port(String key) {
    return new Setting<>(
        key, "a port from 0 to 65535", text -> (int) within(Long.parseLong(clean(text)), 0, 65535));
  }

  public static Setting<Integer> count(String key, int maximum) {
    return new Setting<>(
        key,
        "a number from 1 to " + maximum,
        text -> (int) within(Long.parseLong(clean(text)), 1, maximum));
  }

  public static Setting<String> name(String key) {
    return new Setting<>(key, "a name", String::strip);
  }

  /** A Hadoop file system's URI. It needs a scheme, so that it is never a local path by mistake. */
  public static Setting<String> uri(String key) {
    return new Setting<>(
        key,
        "a URI with a scheme, such as s3a://bucket/shuffle, hdfs:///shuffle or file:///mnt/shuffle",
        text -> {
          if (!text.strip().matches("[a-zA-Z][a-zA-Z0-9+.-]*:/.*")) {
            throw new IllegalArgumentException();
          }
          return text.strip();
        });
  }

  public static Setting<Path> path(String key) {
    return new Setting<>(key, "a folder", text -> Path.of(text.strip()));
  }

  /** Returns the value, or nothing if the key is unset or blank. */
  public Optional<T> in(SparkConf conf) {
    return parse(conf.get(key, null));
  }

  /** Parses a value. Returns nothing for null or blank text, and throws for an invalid value. */
  public Optional<T> parse(@Nullable String text) {
    if (text == null || text.isBlank()) {
      return Optional.empty();
    }
    try {
      return Optional.of(parser.apply(text));
    } catch (IllegalArgumentException e) {
      throw new IllegalArgumentException(key + " is '" + text + "', but must be " + accepted + ".");
    }
  }

  private static <T> Setting<T> choice(String key, Map<String, T> values) {
    return new Setting<>(
        key,
        "one of " + String.join(", ", new TreeSet<>(values.keySet())),
        text ->
            Optional.ofNullable(values.get(clean(text).replace('_', '-')))
                .orElseThrow(IllegalArgumentException::new));
  }

  private static String clean(String text) {
    return text.replaceAll("(?U)^\\s+|\\s+$|(?<=\\d)\\s+(?=[a-zA-Z])", "").toLowerCase(Locale.ROOT);
  }

  private static long within(long value, long minimum, long maximum) {
    if (value < minimum || value > maximum) {
      throw new IllegalArgumentException();
    }
    return value;
  }
}
