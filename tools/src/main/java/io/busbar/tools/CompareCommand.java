package io.busbar.tools;

import io.busbar.tools.cluster.Child;
import java.io.IOException;
import java.lang.ProcessBuilder.Redirect;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;
import picocli.CommandLine.ParentCommand;

@Command(
    name = "compare",
    description = "Runs your job twice, without and with Busbar, and compares its stages.",
    showEndOfOptionsDelimiterInUsageHelp = true,
    exitCodeListHeading = "%nExit status:%n",
    exitCodeList = {"0:Both runs succeeded.", "1:A run failed.", "2:The arguments are wrong."})
final class CompareCommand implements Callable<Integer> {
  @ParentCommand Main main = new Main();

  @Option(
      names = "--timeout",
      paramLabel = "MINUTES",
      description = "After which a run is ended. Default: ${DEFAULT-VALUE}.")
  int timeoutMinutes = 24 * 60;

  @Parameters(
      paramLabel = "SPARK_SUBMIT_ARG",
      description = "Your job's options, application and arguments.")
  List<String> arguments = new ArrayList<>();

  @Override
  public Integer call() throws IOException, InterruptedException {
    Installation installation = Installation.fromLauncher();
    SubmitArguments submit = installation.parse(arguments);
    if (!submit.hasApplication() || timeoutMinutes < 1) {
      throw new IllegalArgumentException(
          "compare needs your job, as in: compare -- --class Main job.jar; and a --timeout of 1 or"
              + " more.");
    }
    if (submit.isClusterMode()) {
      throw new IllegalArgumentException(
          "compare reads the driver's event log on this host. Pass --deploy-mode client.");
    }
    System.err.println("Your job will run twice, so whatever it writes or sends, it does twice.");
    Path folder = Files.createTempDirectory("busbar-compare-");
    EventLog stock;
    EventLog busbar;
    try (ProgressBar bar = new ProgressBar()) {
      bar.show(0, "running without Busbar");
      stock = run(installation, installation.withoutBusbar(arguments), folder, "stock");
      bar.show(0.5, "running with Busbar");
      busbar = run(installation, installation.withBusbar(arguments), folder, "busbar");
    }
    var comparison =
        new Comparison(stock, busbar, stock.seconds() / busbar.seconds(), folder.toString());
    System.out.println(main.json ? Json.indented(comparison) : comparison);
    return 0;
  }

  private EventLog run(Installation installation, List<String> words, Path folder, String name)
      throws IOException, InterruptedException {
    Path events = Files.createDirectory(folder.resolve(name + "-events"));
    SubmitArguments submit = installation.parse(words);
    submit.set("spark.eventLog.enabled", "true");
    submit.set("spark.eventLog.dir", "file:" + events);
    submit.set("spark.eventLog.compress", "false");
    submit.set("spark.eventLog.rolling.enabled", "false");
    try (Child spark =
        Child.asUser(
            installation.command("spark-submit", submit.toList()),
            folder.resolve(name + ".log"),
            Redirect.to(folder.resolve(name + ".out").toFile()))) {
      int status = spark.finish(Duration.ofMinutes(timeoutMinutes));
      if (status != 0) {
        throw spark.failure("ended with status " + status + " in the run on " + name);
      }
    }
    return EventLog.read(events);
  }
}
