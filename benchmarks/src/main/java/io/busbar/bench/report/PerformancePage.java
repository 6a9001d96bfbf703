package io.busbar.bench.report;

import static java.util.Objects.requireNonNull;

import io.busbar.tools.cli.Json;
import java.io.IOException;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * Generates the figures in {@code docs/performance.md}, and the plot {@code docs/speed.svg}, from
 * the {@link BenchRun}s in {@code docs/results}. The page has one block for each file:
 *
 * <pre>{@code
 * <!-- results/shuffle.json -->
 * (the tables, the notes, and a line with the command, the machine and the commit)
 * <!-- end -->
 * }</pre>
 *
 * <p>The text outside the blocks is left as it is.
 */
public final class PerformancePage {
  private static final Pattern BLOCK =
      Pattern.compile("(?s)<!-- results/([\\w-]+)\\.json -->\n.*?<!-- end -->");

  /** The results that the plot shows. */
  private static final List<String> PLOTTED = List.of("shuffle", "ml");

  /** Matches as many words as fit on a line of 110 columns, and the space after them. */
  private static final Pattern LINE = Pattern.compile("(.{1,110})(?: |$)");

  private final Path page;
  private final Path plot;
  private final Path results;

  public PerformancePage(Path docs) {
    page = docs.resolve("performance.md");
    plot = docs.resolve("speed.svg");
    results = docs.resolve("results");
  }

  /** Throws an {@link IllegalArgumentException} unless the page has a block of this name. */
  public void requireBlock(String name) throws IOException {
    Set<String> names = blockNames(Files.readString(page));
    if (!names.contains(name)) {
      throw new IllegalArgumentException(
          page
              + " has no block for results/"
              + name
              + ".json. Add one, or choose from "
              + String.join(", ", names)
              + ".");
    }
  }

  /** Stores a run under a name, in place of the last one, and rewrites the page and the plot. */
  public void publish(String name, BenchRun run) throws IOException {
    requireBlock(name);
    Files.writeString(results.resolve(name + ".json"), Json.indented(run) + "\n");
    rewrite();
  }

  public void rewrite() throws IOException {
    for (Map.Entry<Path, String> file : render().entrySet()) {
      Files.writeString(file.getKey(), file.getValue());
    }
  }

  /** Returns the text that the page and the plot should have. */
  Map<Path, String> render() throws IOException {
    String text = Files.readString(page);
    Map<String, BenchRun> runs = readRuns();
    if (!runs.keySet().equals(blockNames(text))) {
      throw new IOException(
          page
              + " has blocks for "
              + blockNames(text)
              + ", but "
              + results
              + " has "
              + runs.keySet()
              + ". Each file needs a block, and each block a file.");
    }
    String rewritten =
        BLOCK
            .matcher(text)
            .replaceAll(
                old ->
                    Matcher.quoteReplacement(
                        block(old.group(1), requireNonNull(runs.get(old.group(1))))));
    List<ResultTable> plotted =
        PLOTTED.stream()
            .flatMap(name -> Stream.ofNullable(runs.get(name)))
            .flatMap(run -> run.tables().stream())
            .toList();
    String svg =
        Plot.speedups(plotted)
            .orElseThrow(
                () -> new IOException("No table of " + PLOTTED + " has a speed-up to plot."));
    return Map.of(page, rewritten, plot, svg);
  }

  private Map<String, BenchRun> readRuns() throws IOException {
    Map<String, BenchRun> runs = new TreeMap<>();
    try (DirectoryStream<Path> files = Files.newDirectoryStream(results, "*.json")) {
      for (Path file : files) {
        BenchRun run = Json.read(Files.readString(file), BenchRun.class);
        if (run == null
            || run.commit() == null
            || run.machine() == null
            || run.benchmarks() == null) {
          throw new IOException(file + " is not the output of bench --json.");
        }
        runs.put(file.getFileName().toString().replaceFirst("\\.json$", ""), run);
      }
    }
    return runs;
  }

  private static Set<String> blockNames(String text) {
    return BLOCK
        .matcher(text)
        .results()
        .map(block -> block.group(1))
        .collect(Collectors.toCollection(TreeSet::new));
  }

  private static String block(String name, BenchRun run) {
    List<String> paragraphs = new ArrayList<>();
    for (BenchResults benchmark : run.benchmarks()) {
      benchmark.tables().forEach(table -> paragraphs.add(markdown(table)));
      if (!benchmark.notes().isEmpty()) {
        paragraphs.add(
            benchmark.notes().stream()
                .map(note -> LINE.matcher(note).replaceAll("$1\n"))
                .collect(Collectors.joining())
                .strip());
      }
    }
    String commands =
        run.benchmarks().stream()
            .map(benchmark -> "`" + benchmark.command() + "`")
            .distinct()
            .collect(Collectors.joining("; "));
    paragraphs.add("> " + commands + " · " + run.machine() + " · commit " + run.commit());
    return "<!-- results/"
        + name
        + ".json -->\n"
        + String.join("\n\n", paragraphs)
        + "\n<!-- end -->";
  }

  private static String markdown(ResultTable table) {
    List<String> lines = new ArrayList<>();
    if (!table.title().isEmpty()) {
      lines.add(table.title() + ":\n");
    }
    lines.add(row(table.headings()));
    lines.add(row(Collections.nCopies(table.headings().size(), "---")));
    table
        .rows()
        .forEach(cells -> lines.add(row(cells.stream().map(ResultTable.Cell::text).toList())));
    return String.join("\n", lines);
  }

  private static String row(List<String> cells) {
    return cells.stream()
        .map(cell -> cell.replace("|", "\\|"))
        .collect(Collectors.joining(" | ", "| ", " |"));
  }
}
