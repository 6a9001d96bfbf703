package io.busbar.bench;

import static java.util.Objects.requireNonNull;

import io.busbar.bench.report.BenchResults;
import io.busbar.bench.report.HtmlReport;
import io.busbar.tools.cli.GlobalOptions;
import io.busbar.tools.cli.Json;
import java.io.ByteArrayOutputStream;
import java.io.PrintStream;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.LocalDate;
import java.time.ZoneOffset;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.ParentCommand;
import picocli.CommandLine.ScopeType;

/** Runs one benchmark or all, and turns the tables that they print into JSON and a report. */
@Command(
    name = "bench",
    description =
        "Measures Busbar. Without a command it runs shuffle, transport, collectives and ml in"
            + " full.",
    subcommands = {
      ShuffleBenchCommand.class,
      SqlBenchCommand.class,
      RulesBenchCommand.class,
      AllReduceBenchCommand.class,
      TransportBenchCommand.class,
      CollectivesBenchCommand.class,
      PythonBenchCommand.class,
      GpuBenchCommand.class,
      MlBenchCommand.class,
      AdviceBenchCommand.class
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

  private record Run(String version, String machine, List<BenchResults> benchmarks) {}

  private final List<BenchResults> results = new ArrayList<>();

  /** Takes the parsed command line from "bench" on. */
  int run(CommandLine.ParseResult parsed) throws Exception {
    Path folder =
        report != null
            ? Files.createDirectories(report)
            : parsed.hasSubcommand()
                ? null
                : Files.createTempDirectory(Path.of(""), "busbar-bench-");
    if (parsed.hasSubcommand()) {
      measure(parsed.subcommand().commandSpec().commandLine(), folder);
    } else {
      for (List<String> words : quick ? QUICK : ALL) {
        CommandLine benchmark =
            requireNonNull(parsed.commandSpec().subcommands().get(words.get(0)));
        benchmark.parseArgs(words.stream().skip(1).toArray(String[]::new));
        measure(benchmark, folder);
      }
    }
    if (folder != null) {
      System.err.println("The report is " + folder.resolve("report.html"));
    }
    if (global.json()) {
      System.out.println(Json.indented(soFar()));
    }
    return 0;
  }

  /** Rewrites the files after each benchmark, so that a later failure loses nothing. */
  private void measure(CommandLine benchmark, @Nullable Path folder) throws Exception {
    PrintStream terminal = System.out;
    PrintStream shown = global.json() ? System.err : terminal;
    var printed =
        new ByteArrayOutputStream() {
          @Override
          public synchronized void write(byte[] bytes, int from, int count) {
            super.write(bytes, from, count);
            shown.write(bytes, from, count);
          }
        };
    System.setOut(new PrintStream(printed, true, StandardCharsets.UTF_8));
    try {
      benchmark.<Callable<?>>getCommand().call();
    } finally {
      System.setOut(terminal);
    }
    results.add(
        BenchResults.parse(benchmark.getCommandName(), printed.toString(StandardCharsets.UTF_8)));
    if (folder != null) {
      Files.writeString(folder.resolve("results.json"), Json.indented(soFar()));
      Files.writeString(folder.resolve("report.html"), HtmlReport.of(soFar().machine, results));
    }
  }

  private Run soFar() {
    return new Run(
        System.getProperty("busbar.version"),
        Runtime.getRuntime().availableProcessors()
            + " cores, "
            + System.getProperty("os.arch")
            + ", Java "
            + System.getProperty("java.version")
            + ", "
            + LocalDate.now(ZoneOffset.UTC),
        results);
  }
}
