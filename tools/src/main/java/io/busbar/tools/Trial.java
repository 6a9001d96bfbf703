package io.busbar.tools;

import java.io.IOException;
import java.lang.ProcessBuilder.Redirect;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;

/** Runs a job without and with Busbar, in turns. Each round starts as the last one ended. */
public final class Trial {
  private static final Duration TICK = Duration.ofSeconds(1);

  private final Installation installation;
  private final List<String> arguments;
  private final Duration timeout;
  private final Path folder;
  private int runs;
  private int finished;
  private double lastSeconds;

  /** Takes spark-submit's arguments, and how long one run may take. */
  public Trial(Installation installation, List<String> arguments, Duration timeout)
      throws IOException {
    this.installation = installation;
    this.arguments = arguments;
    this.timeout = timeout;
    folder = Files.createTempDirectory("busbar-compare-");
  }

  /** The warm-ups are on stock, and fill the caches of files. */
  public Comparison run(int warmUps, int rounds) throws IOException, InterruptedException {
    runs = warmUps + 2 * rounds;
    List<EventLog> stock = new ArrayList<>();
    List<EventLog> busbar = new ArrayList<>();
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
    return Comparison.of(stock, busbar, folder.toString());
  }

  private EventLog runOnce(ProgressBar bar, boolean on, String name, String variant)
      throws IOException, InterruptedException {
    Path events = Files.createDirectory(folder.resolve(name + "-events"));
    SubmitArguments submit =
        installation.parse(
            on ? installation.withBusbar(arguments) : installation.withoutBusbar(arguments));
    submit.set("spark.eventLog.enabled", "true");
    submit.set("spark.eventLog.dir", "file:" + events);
    submit.set("spark.eventLog.compress", "false");
    submit.set("spark.eventLog.rolling.enabled", "false");
    String run = "run " + (finished + 1) + " of " + runs + ", " + variant;
    Path output = folder.resolve(name + ".out");
    var stages = new StageCounter(events);
    long start = System.nanoTime();
    try (Child spark =
        Child.asUser(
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
      if (status != 0) {
        throw new IOException(
            "Your job failed with status "
                + status
                + " in "
                + run
                + ".\n"
                + Cause.in(output, spark.log())
                + "The log is "
                + spark.log()
                + ", and the output "
                + output);
      }
      lastSeconds = (double) seconds;
    }
    finished++;
    return EventLog.read(events);
  }
}
