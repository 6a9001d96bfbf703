package io.busbar.tools.launch;

import java.io.IOException;
import java.io.InputStreamReader;
import java.io.Reader;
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
import java.util.Properties;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** A spark-submit command line whose settings can be read and extended. */
public final class SubmitArguments {
  private static final Set<String> FLAGS =
      Set.of(
          "--verbose", "-v", "--supervise", "--help", "-h", "--version", "--load-spark-defaults");

  /** Options that would override the setting that they stand for. */
  private static final Map<String, String> ALIASES =
      Map.of("--jars", "spark.jars", "--driver-class-path", "spark.driver.extraClassPath");

  private final List<String> options = new ArrayList<>();
  private final Map<String, String> settings = new LinkedHashMap<>();
  private final Properties defaults = new Properties();
  private final List<String> application;

  public SubmitArguments(List<String> arguments, Path defaultsFile) throws IOException {
    Map<String, String> aliased = new HashMap<>();
    List<Path> files = new ArrayList<>();
    int at = 0;
    while (at < arguments.size() && arguments.get(at).startsWith("-")) {
      String word = arguments.get(at++);
      String[] option = word.startsWith("--") ? word.split("=", 2) : new String[] {word};
      if (option.length == 1 && (FLAGS.contains(word) || at == arguments.size())) {
        options.add(word);
        continue;
      }
      String value = option.length == 2 ? option[1] : arguments.get(at++);
      String[] setting = value.split("=", 2);
      if ((option[0].equals("--conf") || option[0].equals("-c")) && setting.length == 2) {
        settings.put(setting[0], setting[1]);
      } else if (ALIASES.containsKey(option[0])) {
        aliased.put(ALIASES.get(option[0]), value);
      } else {
        options.addAll(List.of(option[0], value));
        if (option[0].equals("--properties-file")) {
          files.add(Path.of(value));
        }
      }
    }
    settings.putAll(aliased);
    application = arguments.subList(at, arguments.size());
    if (files.isEmpty() || options.contains("--load-spark-defaults")) {
      files.add(0, defaultsFile);
    }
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
    int at = options.lastIndexOf("--deploy-mode");
    String mode =
        at >= 0 && at + 1 < options.size() ? options.get(at + 1) : get("spark.submit.deployMode");
    return mode != null && mode.strip().equals("cluster");
  }

  /** Takes an item out of a setting that is a list with commas. */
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
}
