package io.busbar.tools.launch;

import java.io.IOException;
import java.io.InputStreamReader;
import java.io.Reader;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Properties;
import java.util.function.BiConsumer;
import java.util.function.BiFunction;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A spark-submit command line whose settings can be read and changed. Reading a setting falls back
 * on the properties files that spark-submit would load, so that appending to a list keeps the
 * user's items.
 */
public final class SubmitArguments {
  private static final String PARSER = "org.apache.spark.launcher.BusbarOptionParser";

  /**
   * Options that stand for a setting. They become that setting, since spark-submit would let the
   * option override our change to it.
   */
  private static final Map<String, String> ALIASES =
      Map.of("--jars", "spark.jars", "--driver-class-path", "spark.driver.extraClassPath");

  private final List<String> options = new ArrayList<>();
  private final Map<String, String> settings = new LinkedHashMap<>();
  private final Properties defaults = new Properties();
  private final List<String> application;

  /** The values of each option, by its long name. */
  private final Map<String, List<String>> values = new HashMap<>();

  /**
   * Parses a command line with the parser of the given Spark, so that it knows exactly the options
   * of that release.
   *
   * @param defaultsFile that Spark's {@code spark-defaults.conf}, which need not exist
   * @throws IllegalArgumentException if an option is unknown or lacks its value
   */
  public SubmitArguments(List<String> arguments, Path launcherJar, Path defaultsFile)
      throws IOException {
    application = parse(arguments, launcherJar);
    ALIASES.forEach(
        (option, key) -> lastValue(option).ifPresent(value -> settings.put(key, value)));

    // In spark-submit's order of precedence, lowest first.
    List<Path> files = new ArrayList<>();
    Optional<String> propertiesFile = lastValue("--properties-file");
    if (propertiesFile.isEmpty() || options.contains("--load-spark-defaults")) {
      files.add(defaultsFile);
    }
    propertiesFile.map(Path::of).ifPresent(files::add);
    values
        .getOrDefault("--extra-properties-file", List.of())
        .forEach(file -> files.add(Path.of(file)));
    for (Path file : files) {
      if (Files.isRegularFile(file)) {
        try (Reader in =
            new InputStreamReader(Files.newInputStream(file), StandardCharsets.UTF_8)) {
          defaults.load(in);
        }
      }
    }
  }

  /** Returns a {@code --conf} option for each "key=value". */
  public static List<String> conf(String... settings) {
    return Arrays.stream(settings).flatMap(setting -> Stream.of("--conf", setting)).toList();
  }

  public @Nullable String get(String key) {
    return settings.containsKey(key) ? settings.get(key) : defaults.getProperty(key);
  }

  public boolean hasApplication() {
    return !application.isEmpty();
  }

  public boolean isClusterMode() {
    String mode = lastValue("--deploy-mode").orElse(get("spark.submit.deployMode"));
    return mode != null && mode.strip().equals("cluster");
  }

  /** Removes an item from a setting that is a comma-separated list. */
  public void remove(String key, String item) {
    String present = get(key);
    if (present != null) {
      set(
          key,
          Arrays.stream(present.split(",", -1))
              .map(String::strip)
              .filter(other -> !other.equals(item))
              .collect(Collectors.joining(",")));
    }
  }

  public void set(String key, String value) {
    settings.put(key, value);
  }

  public void append(String key, String item, String separator) {
    String present = Objects.requireNonNullElse(get(key), "").strip();
    if (Arrays.stream(present.split(separator, -1)).map(String::strip).noneMatch(item::equals)) {
      set(key, present.isEmpty() ? item : present + separator + item);
    }
  }

  public List<String> toList() {
    List<String> words = new ArrayList<>();
    settings.forEach((key, value) -> words.addAll(conf(key + "=" + value)));
    words.addAll(options);
    words.addAll(application);
    return words;
  }

  /** Passes each option to {@link #onOption}, and returns the application and its arguments. */
  @SuppressWarnings("unchecked")
  private List<String> parse(List<String> arguments, Path launcherJar) throws IOException {
    URL[] classPath = {
      SubmitArguments.class.getProtectionDomain().getCodeSource().getLocation(),
      launcherJar.toUri().toURL()
    };
    try (var loader = new URLClassLoader(classPath, ClassLoader.getPlatformClassLoader())) {
      var parser =
          (BiFunction<List<String>, BiConsumer<String, String>, List<String>>)
              loader.loadClass(PARSER).getConstructor().newInstance();
      return parser.apply(arguments, this::onOption);
    } catch (ReflectiveOperationException | LinkageError e) {
      throw new IOException("Cannot use the option parser in " + launcherJar + ": " + e, e);
    }
  }

  private void onOption(String option, @Nullable String value) {
    if (value == null) {
      options.add(option);
    } else if (option.equals("--conf") && value.contains("=")) {
      String[] setting = value.split("=", 2);
      settings.put(setting[0], setting[1]);
    } else {
      values.computeIfAbsent(option, unused -> new ArrayList<>()).add(value);
      if (!ALIASES.containsKey(option)) {
        options.addAll(List.of(option, value));
      }
    }
  }

  private Optional<String> lastValue(String option) {
    return Optional.ofNullable(values.get(option)).map(all -> all.get(all.size() - 1));
  }
}
