package io.busbar.bench;

import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.LocalDate;
import java.time.ZoneOffset;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import picocli.CommandLine.Model.OptionSpec;
import picocli.CommandLine.ParseResult;

/** Describes where results come from: the command, the machine and the commit. */
final class Provenance {
  /** Recorded even at their defaults, since a median and a range mean little without them. */
  private static final Set<String> RUN_COUNTS = Set.of("--rounds", "--warm-ups");

  /** Names a folder of the machine that ran the benchmark, and changes no result. */
  private static final String DATA_FOLDER = "--data";

  private Provenance() {}

  /** Returns the command line of a benchmark, without the options that only choose its output. */
  static String command(ParseResult benchmark) {
    List<String> words =
        new ArrayList<>(List.of("bin/busbar", "bench", benchmark.commandSpec().name()));
    for (OptionSpec option : benchmark.commandSpec().options()) {
      String name = option.longestName();
      if (RUN_COUNTS.contains(name)) {
        words.add(name + " " + option.<Object>getValue());
      } else if (benchmark.hasMatchedOption(option)
          && !option.inherited()
          && !name.equals(DATA_FOLDER)) {
        if (option.arity().max() == 0) {
          words.add(name);
        } else {
          option
              .originalStringValues()
              .forEach(value -> words.add(name + " " + shellQuoted(value)));
        }
      }
    }
    return String.join(" ", words);
  }

  static String machine() throws IOException, InterruptedException {
    List<String> parts = new ArrayList<>();
    parts.add(Runtime.getRuntime().availableProcessors() + " cores");
    parts.add(processorModel().orElse(System.getProperty("os.arch")));
    if (Files.exists(Path.of("/dev/nvidiactl"))) {
      firstLine("nvidia-smi", "--query-gpu=name", "--format=csv,noheader").ifPresent(parts::add);
    }
    parts.add("Java " + System.getProperty("java.version"));
    parts.add(LocalDate.now(ZoneOffset.UTC).toString());
    return String.join(", ", parts);
  }

  /** Returns the checkout's commit, and says if its code has changed since; or "unknown". */
  static String commit(Path home) throws InterruptedException {
    if (!Files.exists(home.resolve(".git"))) {
      return "unknown";
    }
    String folder = home.toString();
    boolean modified =
        firstLine("git", "-C", folder, "diff", "--name-only", "HEAD", "--", ":!docs", ":!*.md")
            .isPresent();
    return firstLine("git", "-C", folder, "rev-parse", "--short", "HEAD")
        .map(commit -> modified ? commit + " with changes" : commit)
        .orElse("unknown");
  }

  private static Optional<String> processorModel() throws IOException {
    Path info = Path.of("/proc/cpuinfo");
    if (!Files.isReadable(info)) {
      return Optional.empty();
    }
    return Files.readAllLines(info, StandardCharsets.ISO_8859_1).stream()
        .filter(line -> line.startsWith("model name"))
        .map(line -> line.substring(line.indexOf(':') + 1).strip())
        .findFirst();
  }

  /** Returns nothing if the program is missing, fails, or prints nothing. */
  private static Optional<String> firstLine(String... command) throws InterruptedException {
    try {
      Process process =
          new ProcessBuilder(command).redirectError(ProcessBuilder.Redirect.DISCARD).start();
      String output = new String(process.getInputStream().readAllBytes(), StandardCharsets.UTF_8);
      return process.waitFor() == 0 ? output.lines().findFirst() : Optional.empty();
    } catch (IOException missing) {
      return Optional.empty();
    }
  }

  private static String shellQuoted(String word) {
    return word.matches("[\\w.,:=/+-]+") ? word : "'" + word.replace("'", "'\\''") + "'";
  }
}
