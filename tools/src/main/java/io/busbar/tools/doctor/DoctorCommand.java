package io.busbar.tools.doctor;

import io.busbar.tools.cli.GlobalOptions;
import io.busbar.tools.cli.Json;
import io.busbar.tools.launch.Installation;
import io.busbar.tools.launch.SubmitArguments;
import io.busbar.tools.launch.ToolJob;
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
 * {@code busbar doctor}: runs {@code DoctorJob} on the user's cluster, and prints its {@link
 * Diagnosis}.
 */
@Command(
    name = "doctor",
    description =
        "Runs a short job on your cluster, and reports what each executor has, how fast pairs of"
            + " them are, and what to fix.",
    exitCodeListHeading = "%nExit status:%n",
    exitCodeList = {
      "0:No problem was found.",
      "1:The job failed.",
      "2:The arguments are wrong.",
      "3:There are problems."
    })
public final class DoctorCommand implements Callable<Integer> {
  private static final int HAS_PROBLEMS = 3;
  private static final Duration IDLE_TIMEOUT = Duration.ofMinutes(10);

  @ParentCommand GlobalOptions global = new GlobalOptions();

  @Option(
      names = "--executors",
      description = "How many to wait for. Default: as many as come without a pause of 5 s.")
  int executors;

  @Parameters(
      paramLabel = "SPARK_SUBMIT_OPTION",
      description = "Such as --master, as for your jobs.")
  List<String> options = new ArrayList<>();

  @Override
  public Integer call() throws IOException, InterruptedException {
    Installation installation = Installation.fromLauncher();
    SubmitArguments submit = installation.parse(options);
    if (executors < 0 || submit.hasApplication()) {
      throw new IllegalArgumentException(
          "doctor takes spark-submit's options but no application, and --executors of 0 or more.");
    }
    // The job is a barrier stage, which Spark refuses under dynamic allocation.
    submit.set("spark.dynamicAllocation.enabled", "false");
    List<String> arguments = new ArrayList<>(submit.toList());
    arguments.addAll(
        List.of(
            "--deploy-mode",
            "client",
            "--class",
            "io.busbar.tools.jobs.DoctorJob",
            installation.toolsJar().toString(),
            "" + executors));
    List<String> command = installation.command("spark-submit", installation.withBusbar(arguments));
    Diagnosis diagnosis = ToolJob.run(command, IDLE_TIMEOUT, Diagnosis.class);
    System.out.println(global.json() ? Json.indented(diagnosis) : diagnosis);
    return diagnosis.problems().isEmpty() ? 0 : HAS_PROBLEMS;
  }
}
