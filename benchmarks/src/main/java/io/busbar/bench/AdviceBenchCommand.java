package io.busbar.bench;

import static io.busbar.bench.report.ResultTable.Cell.label;
import static io.busbar.bench.report.ResultTable.Cell.number;
import static io.busbar.bench.report.ResultTable.Cell.ratio;

import io.busbar.bench.report.ResultTable;
import io.busbar.bench.report.ResultTable.Cell;
import io.busbar.sql.internal.compare.ComparedRun.Writes;
import io.busbar.tools.cli.TextTable;
import io.busbar.tools.compare.Comparison;
import io.busbar.tools.compare.ComparisonRunner;
import io.busbar.tools.launch.Installation;
import io.busbar.tools.launch.LocalRun;
import io.busbar.tools.launch.SubmitArguments;
import io.busbar.tools.logs.Advice;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

@Command(name = "advice", description = "Checks advise's estimates against what compare measures.")
final class AdviceBenchCommand implements Benchmark {
  private static final List<String> JOBS =
      List.of(
          "repartition",
          "join",
          "aggregate",
          "sort",
          "small-blocks",
          "wide",
          "tpch",
          "boosted",
          "logistic");

  @Option(names = "--jobs", split = ",", description = "Default: ${DEFAULT-VALUE}.")
  List<String> jobs = new ArrayList<>(JOBS);

  @Option(names = "--rounds", description = "Timed runs of each case. Default: ${DEFAULT-VALUE}.")
  int rounds = 3;

  @Override
  public void run(ResultCollector results) throws IOException, InterruptedException {
    if (rounds < 1 || !JOBS.containsAll(jobs)) {
      throw new IllegalArgumentException(
          "--rounds must be at least 1, and --jobs some of " + String.join(", ", JOBS) + ".");
    }
    Installation installation = Installation.fromLauncher();
    Path data = Files.createTempDirectory("busbar-");
    var table =
        new ResultTable(
            "",
            List.of("job", "stock, s", "at most", "advise", "compare", "95% interval", "error"));
    for (String job : jobs) {
      List<String> arguments = new ArrayList<>(List.of("--master", "local-cluster[2,1,2048]"));
      arguments.addAll(
          SubmitArguments.conf(
              "spark.executor.memory=2g",
              "spark.ui.enabled=false",
              "spark.serializer=org.apache.spark.serializer.KryoSerializer",
              "spark.driver.host=127.0.0.1",
              "spark.local.dir=" + data));
      arguments.addAll(
          List.of(
              "--class",
              "io.busbar.bench.jobs.SingleWorkloadJob",
              installation.toolsJar().toString(),
              job,
              data.toString()));
      // TPC-H gets a warm-up, since its first run generates the tables.
      Comparison measured =
          new ComparisonRunner(installation, arguments, Writes.REPEAT, Duration.ofMinutes(20))
              .run(job.equals("tpch") ? 1 : 0, rounds);
      Advice advice = measured.stock().advice();
      double speedup = measured.gain().ratio();
      table.add(
          List.of(
              label(job),
              number("%.2f", measured.stock().seconds()),
              advice.fitSeconds() > 0 ? Cell.EMPTY : ratio(advice.ceiling()),
              ratio(advice.speedUp()),
              ratio(speedup),
              label(measured.gain().interval()),
              number("%+.0f%%", 100 * (advice.speedUp() / speedup - 1))));
      System.err.println(
          job + ": advise " + TextTable.ratio(advice.speedUp()) + ", compare " + measured.gain());
      LocalRun.delete(Path.of(measured.folder()));
    }
    LocalRun.delete(data);
    results.add(table);
  }
}
