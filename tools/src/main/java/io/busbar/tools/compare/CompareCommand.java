package io.busbar.tools.compare;

import io.busbar.sql.internal.compare.ComparedRun.Writes;
import io.busbar.tools.cli.GlobalOptions;
import io.busbar.tools.cli.Json;
import io.busbar.tools.launch.Installation;
import io.busbar.tools.launch.SubmitArguments;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;
import picocli.CommandLine.ParentCommand;

/**
 * {@code busbar compare}: checks the options, and prints what {@link ComparisonRunner} measures.
 */
@Command(
    name = "compare",
    description =
        "Runs your job in turns without and with Busbar, and compares its rows and its time.",
    showEndOfOptionsDelimiterInUsageHelp = true,
    exitCodeListHeading = "%nExit status:%n",
    exitCodeList = {
      "0:All runs succeeded.",
      "1:A run failed.",
      "2:The arguments are wrong, or do not allow a write of the job.",
      "3:The variants gave different rows."
    })
public final class CompareCommand implements Callable<Integer> {
  private static final int ROWS_DIFFER = 3;

  @ParentCommand GlobalOptions global = new GlobalOptions();

  @Option(
      names = "--timeout",
      paramLabel = "MINUTES",
      description = "After which a run is ended. Default: ${DEFAULT-VALUE}.")
  int timeoutMinutes = 24 * 60;

  @Option(
      names = "--rounds",
      description = "Timed runs of each variant. Default: ${DEFAULT-VALUE}.")
  int rounds = 3;

  @Option(
      names = "--warm-ups",
      description = "Untimed runs before those. Default: ${DEFAULT-VALUE}.")
  int warmUps = 1;

  @Option(
      names = "--writes",
      paramLabel = "stop|hash|repeat",
      description =
          "Stop before the job's first write; only hash the rows that SQL writes; or write in every"
              + " run. Default: stop.")
  Writes writes = Writes.STOP;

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
    if (rounds < 1 || rounds > 100 || warmUps < 0 || warmUps > 100) {
      throw new IllegalArgumentException(
          "--rounds must be from 1 to 100, and --warm-ups from 0 to 100.");
    }
    System.err.println(
        "Your job will run "
            + (warmUps + 2 * rounds)
            + " times"
            + (writes == Writes.REPEAT ? ", and repeat whatever it writes or sends" : "")
            + ". For just two, pass --rounds 1 --warm-ups 0.");
    Comparison comparison =
        new ComparisonRunner(installation, arguments, writes, Duration.ofMinutes(timeoutMinutes))
            .run(warmUps, rounds);
    System.out.println(global.json() ? Json.indented(comparison) : comparison);
    return comparison.rows().differs() ? ROWS_DIFFER : 0;
  }
}
