package io.busbar.bench;

import static java.util.Objects.requireNonNull;

import io.busbar.bench.report.BenchRun;
import io.busbar.bench.report.HtmlReport;
import io.busbar.bench.report.PerformancePage;
import io.busbar.tools.cli.GlobalOptions;
import io.busbar.tools.cli.Json;
import java.io.IOException;
import java.io.PrintStream;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.ParentCommand;
import picocli.CommandLine.ParseResult;
import picocli.CommandLine.ScopeType;

/**
 * {@code busbar bench}: runs one {@link Benchmark} or the default ones, and presents their results
 * as text, JSON and HTML.
 */
@Command(
    name = "bench",
    description =
        "Measures Busbar. Without a command it runs shuffle, transport, collectives and ml in"
            + " full.",
    subcommands = {
      ShuffleBenchCommand.class,
      SqlBenchCommand.class,
      EtlBenchCommand.class,
      HandOverBenchCommand.class,
      RulesBenchCommand.class,
      TuningBenchCommand.class,
      SlotsBenchCommand.class,
      AllReduceBenchCommand.class,
      TransportBenchCommand.class,
      CollectivesBenchCommand.class,
      KernelsBenchCommand.class,
      PythonBenchCommand.class,
      GpuBenchCommand.class,
      MlBenchCommand.class,
      AdviceBenchCommand.class,
      DocsCommand.class
    })
final class BenchCommand {
  private static final List<List<String>> ALL =
      List.of(List.of("shuffle"), List.of("transport"), List.of("collectives"), List.of("ml"));
  private static final List<List<String>> QUICK =
      List.of(
          List.of(
              "shuffle",
              "--jobs=repartition,small-blocks",
              "--variants=stock,busbar",
              "--rounds=2",
              "--warm-ups=1"),
          List.of("allreduce"),
          List.of("ml", "--jobs=logistic", "--rounds=1"));

  @ParentCommand GlobalOptions global = new GlobalOptions();

  @Option(
      names = "--report",
      paramLabel = "FOLDER",
      scope = ScopeType.INHERIT,
      description =
          "Where to write results.json and report.html. Without a command, the default is a new"
              + " folder here.")
  @Nullable Path report;

  @Option(names = "--quick", description = "Without a command: only a few jobs, and few runs.")
  boolean quick;

  @Option(
      names = "--publish",
      paramLabel = "NAME",
      scope = ScopeType.INHERIT,
      description = "Store the results as docs/results/NAME.json, and rewrite docs/performance.md.")
  @Nullable String publishedName;

  /** Runs the command, given the parsed command line from "bench" on. */
  int run(ParseResult parsed) throws IOException, InterruptedException {
    // Parsing a default benchmark's words resets the options that it inherits, so read those first.
    boolean json = global.json();
    String publishAs = publishedName;
    Path home = Path.of(System.getProperty("busbar.home"));
    var page = new PerformancePage(home.resolve("docs"));
    if (parsed.hasSubcommand()
        && parsed.subcommand().commandSpec().userObject() instanceof DocsCommand) {
      page.rewrite();
      return 0;
    }
    if (publishAs != null) {
      page.requireBlock(publishAs); // Before the benchmark, which may take an hour.
    }
    Path folder = reportFolder(parsed);
    var out = new PrintStream(System.out, true, StandardCharsets.UTF_8);
    var text = json ? new PrintStream(System.err, true, StandardCharsets.UTF_8) : out;
    var run =
        new BenchRun(
            System.getProperty("busbar.version"),
            Provenance.commit(home),
            Provenance.machine(),
            new ArrayList<>());
    for (ParseResult benchmark : benchmarks(parsed)) {
      var results = new ResultCollector(text);
      ((Benchmark) benchmark.commandSpec().userObject()).run(results);
      run.benchmarks()
          .add(results.toResults(benchmark.commandSpec().name(), Provenance.command(benchmark)));
      if (folder != null) {
        // After each benchmark, so that a later failure loses nothing.
        Files.writeString(folder.resolve("results.json"), Json.indented(run));
        Files.writeString(folder.resolve("report.html"), HtmlReport.of(run));
      }
    }
    if (folder != null) {
      System.err.println("The report is " + folder.resolve("report.html"));
    }
    if (json) {
      out.println(Json.indented(run));
    }
    if (publishAs != null) {
      page.publish(publishAs, run);
    }
    return 0;
  }

  private @Nullable Path reportFolder(ParseResult parsed) throws IOException {
    if (report != null) {
      return Files.createDirectories(report);
    }
    return parsed.hasSubcommand() ? null : Files.createTempDirectory(Path.of(""), "busbar-bench-");
  }

  /** Returns the benchmark that the command line names, or else the default ones. */
  private List<ParseResult> benchmarks(ParseResult parsed) {
    if (parsed.hasSubcommand()) {
      return List.of(parsed.subcommand());
    }
    return (quick ? QUICK : ALL)
        .stream()
            .map(
                words ->
                    requireNonNull(parsed.commandSpec().subcommands().get(words.get(0)))
                        .parseArgs(words.stream().skip(1).toArray(String[]::new)))
            .toList();
  }
}
