package io.busbar.tools.compare;

import io.busbar.sql.internal.compare.ComparePlugin;
import io.busbar.sql.internal.compare.ComparedRun;
import io.busbar.sql.internal.compare.ComparedRun.Writes;
import io.busbar.tools.cli.ProgressBar;
import io.busbar.tools.launch.ChildProcess;
import io.busbar.tools.launch.FailureCause;
import io.busbar.tools.launch.Installation;
import io.busbar.tools.launch.SubmitArguments;
import java.io.IOException;
import java.lang.ProcessBuilder.Redirect;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;

/**
 * Runs a job alternately without and with Busbar. Each round starts with the variant that ended the
 * last one (stock, Busbar, Busbar, stock, ...), so that a drift in the machine's speed affects both
 * alike.
 *
 * <p>Both variants run with {@code ComparePlugin}, which hashes their results and guards against
 * writes. Times come from their event logs.
 */
public final class ComparisonRunner {
  private static final Duration POLL_INTERVAL = Duration.ofSeconds(1);

  private final Installation installation;
  private final Writes writes;
  private final List<ResultHashes> stockResults = new ArrayList<>();
  private final List<ResultHashes> busbarResults = new ArrayList<>();
  private final List<String> arguments;
  private final Duration timeout;
  private final Path folder;
  private int runs;
  private int finished;
  private double lastSeconds;

  /** Takes spark-submit's arguments for the job, and the time limit for one run. */
  public ComparisonRunner(
      Installation installation, List<String> arguments, Writes writes, Duration timeout)
      throws IOException {
    this.installation = installation;
    this.arguments = arguments;
    this.writes = writes;
    this.timeout = timeout;
    folder = Files.createTempDirectory("busbar-compare-");
  }

  /**
   * Runs the comparison. The warm-ups run on stock Spark, and serve to fill the file system's
   * caches.
   */
  public Comparison run(int warmUps, int rounds) throws IOException, InterruptedException {
    runs = warmUps + 2 * rounds;
    List<RunSummary> stock = new ArrayList<>();
    List<RunSummary> busbar = new ArrayList<>();
    try (ProgressBar bar = new ProgressBar()) {
      for (int i = 1; i <= warmUps; i++) {
        runOnce(bar, false, "warm-up-" + i, "warm-up on stock Spark");
      }
      for (int position = 0; position < 2 * rounds; position++) {
        boolean withBusbar = position % 4 == 1 || position % 4 == 2;
        String name =
            (withBusbar ? "busbar" : "stock") + (position < 2 ? "" : "-" + (position / 2 + 1));
        (withBusbar ? busbar : stock)
            .add(runOnce(bar, withBusbar, name, withBusbar ? "with Busbar" : "on stock Spark"));
      }
    }
    return Comparison.of(
        stock, busbar, RowComparison.of(stockResults, busbarResults), folder.toString());
  }

  private RunSummary runOnce(ProgressBar bar, boolean withBusbar, String name, String variant)
      throws IOException, InterruptedException {
    Path events = Files.createDirectory(folder.resolve(name + "-events"));
    Path resultsFolder = Files.createDirectory(folder.resolve(name + "-rows"));
    SubmitArguments submit = submitArguments(withBusbar, events, resultsFolder);
    String run = "run " + (finished + 1) + " of " + runs + ", " + variant;
    Path output = folder.resolve(name + ".out");
    var stages = new StageCounter(events);
    long start = System.nanoTime();
    try (ChildProcess spark =
        ChildProcess.asUser(
            installation.command("spark-submit", submit.toList()),
            folder.resolve(name + ".log"),
            Redirect.to(output.toFile()))) {
      long seconds = 0;
      bar.show((double) finished / runs, run);
      while (!spark.endsWithin(POLL_INTERVAL)) {
        seconds = Duration.ofNanos(System.nanoTime() - start).toSeconds();
        if (seconds > timeout.toSeconds()) {
          throw new IOException(
              "Your job took over --timeout in " + run + ". The log is " + spark.log());
        }
        bar.update(
            (finished + (lastSeconds > 0 ? Math.min(0.95, seconds / lastSeconds) : 0)) / runs,
            String.format(
                Locale.ROOT,
                "%s: %d stages done, %d:%02d",
                run,
                stages.count(),
                seconds / 60,
                seconds % 60));
      }
      int status = spark.finish(POLL_INTERVAL);
      if (Files.exists(resultsFolder.resolve(ComparedRun.STOPPED))) {
        throw stopped(Files.readAllLines(resultsFolder.resolve(ComparedRun.STOPPED)).get(0));
      } else if (status != 0) {
        throw new IOException(
            "Your job failed with status "
                + status
                + " in "
                + run
                + ".\n"
                + FailureCause.find(output, spark.log())
                + "The log is "
                + spark.log()
                + ", and the output "
                + output);
      }
      lastSeconds = (double) seconds;
    }
    finished++;
    RunSummary log = RunSummary.read(events);
    if (!Files.exists(resultsFolder.resolve(ComparedRun.RESULTS))) {
      throw new IOException(
          "Your job ran once without the plugin that guards against its writes. It must not set"
              + " spark.plugins.defaultList itself.");
    }
    (withBusbar ? busbarResults : stockResults)
        .add(ResultHashes.read(resultsFolder.resolve(ComparedRun.RESULTS), output));
    return log;
  }

  private SubmitArguments submitArguments(boolean withBusbar, Path events, Path resultsFolder)
      throws IOException {
    SubmitArguments submit =
        installation.parse(
            withBusbar
                ? installation.withBusbar(arguments)
                : installation.withoutBusbar(arguments));
    submit.set("spark.eventLog.enabled", "true");
    submit.set("spark.eventLog.dir", "file:" + events);
    submit.set("spark.eventLog.compress", "false");
    submit.set("spark.eventLog.rolling.enabled", "false");
    installation.addJar(submit);
    // Unlike spark.plugins, this list survives if the job sets its own plugins.
    submit.append("spark.plugins.defaultList", ComparePlugin.NAME, ",");
    submit.set(ComparePlugin.FOLDER, resultsFolder.toString());
    submit.set(ComparePlugin.WRITES, writes.name());
    return submit;
  }

  private IllegalArgumentException stopped(String write) {
    return new IllegalArgumentException(
        "compare ended your job before "
            + write
            + ", since it would do that "
            + runs
            + " times.\n"
            + (writes == Writes.STOP
                ? "With --writes hash, the rows that SQL writes are only hashed, and stored"
                    + " nowhere.\n"
                : "--writes hash covers only commands that write the rows of a query.\n")
            + "With --writes repeat, every run writes and sends.");
  }
}
