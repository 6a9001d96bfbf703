package io.busbar.tools.compare;

import io.busbar.sql.internal.compare.ComparePlugin;
import io.busbar.sql.internal.compare.ComparedRun;
import io.busbar.sql.internal.compare.ComparedRun.Writes;
import io.busbar.tools.ChildProcess;
import io.busbar.tools.Installation;
import io.busbar.tools.cli.ProgressBar;
import io.busbar.tools.launch.FailureCause;
import io.busbar.tools.launch.SubmitArguments;
import java.io.IOException;
import java.lang.ProcessBuilder.Redirect;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;

/** Runs a job without and with Busbar, in turns. Each round starts as the last one ended. */
public final class ComparisonRunner {
  private static final Duration TICK = Duration.ofSeconds(1);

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

  /** Takes spark-submit's arguments, and how long one run may take. */
  public ComparisonRunner(
      Installation installation, List<String> arguments, Writes writes, Duration timeout)
      throws IOException {
    this.installation = installation;
    this.arguments = arguments;
    this.writes = writes;
    this.timeout = timeout;
    folder = Files.createTempDirectory("busbar-compare-");
  }

  /** The warm-ups are on stock, and fill the caches of files. */
  public Comparison run(int warmUps, int rounds) throws IOException, InterruptedException {
    runs = warmUps + 2 * rounds;
    List<RunSummary> stock = new ArrayList<>();
    List<RunSummary> busbar = new ArrayList<>();
    try (ProgressBar bar = new ProgressBar()) {
      for (int i = 1; i <= warmUps; i++) {
        runOnce(bar, false, "warm-up-" + i, "warm-up on stock Spark");
      }
      for (int turn = 0; turn < 2 * rounds; turn++) {
        boolean on = turn % 4 == 1 || turn % 4 == 2;
        String name = (on ? "busbar" : "stock") + (turn < 2 ? "" : "-" + (turn / 2 + 1));
        (on ? busbar : stock).add(runOnce(bar, on, name, on ? "with Busbar" : "on stock Spark"));
      }
    }
    return Comparison.of(
        stock, busbar, RowComparison.of(stockResults, busbarResults), folder.toString());
  }

  private RunSummary runOnce(ProgressBar bar, boolean on, String name, String variant)
      throws IOException, InterruptedException {
    Path events = Files.createDirectory(folder.resolve(name + "-events"));
    Path answers = Files.createDirectory(folder.resolve(name + "-rows"));
    SubmitArguments submit = submit(on, events, answers);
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
      while (!spark.endsWithin(TICK)) {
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
      int status = spark.finish(TICK);
      if (Files.exists(answers.resolve(ComparedRun.STOPPED))) {
        throw stopped(Files.readAllLines(answers.resolve(ComparedRun.STOPPED)).get(0));
      } else if (status != 0) {
        throw new IOException(
            "Your job failed with status "
                + status
                + " in "
                + run
                + ".\n"
                + FailureCause.in(output, spark.log())
                + "The log is "
                + spark.log()
                + ", and the output "
                + output);
      }
      lastSeconds = (double) seconds;
    }
    finished++;
    RunSummary log = RunSummary.read(events);
    if (!Files.exists(answers.resolve(ComparedRun.RESULTS))) {
      throw new IOException(
          "Your job ran once without the plugin that guards against its writes. It must not set"
              + " spark.plugins.defaultList itself.");
    }
    (on ? busbarResults : stockResults)
        .add(ResultHashes.read(answers.resolve(ComparedRun.RESULTS), output));
    return log;
  }

  private SubmitArguments submit(boolean on, Path events, Path answers) throws IOException {
    SubmitArguments submit =
        installation.parse(
            on ? installation.withBusbar(arguments) : installation.withoutBusbar(arguments));
    submit.set("spark.eventLog.enabled", "true");
    submit.set("spark.eventLog.dir", "file:" + events);
    submit.set("spark.eventLog.compress", "false");
    submit.set("spark.eventLog.rolling.enabled", "false");
    installation.addJar(submit);
    // A job that sets spark.plugins keeps this list.
    submit.append("spark.plugins.defaultList", ComparePlugin.NAME, ",");
    submit.set(ComparePlugin.FOLDER, answers.toString());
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
