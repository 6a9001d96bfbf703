package io.busbar.tools.advise;

import io.busbar.tools.cli.GlobalOptions;
import io.busbar.tools.cli.Json;
import io.busbar.tools.cli.TextTable;
import io.busbar.tools.launch.Installation;
import io.busbar.tools.launch.ToolJob;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;
import picocli.CommandLine.ParentCommand;

/**
 * {@code busbar advise}. The logs are read by a child process, since that needs Spark's codecs and
 * Hadoop's file systems.
 */
@Command(
    name = "advise",
    description =
        "Ranks the applications in Spark's event logs by what Busbar could save. It runs no job.",
    exitCodeListHeading = "%nExit status:%n",
    exitCodeList = {"0:Some log was read.", "1:The reader failed.", "2:The arguments name no log."})
public final class AdviseCommand implements Callable<Integer> {
  private static final Duration IDLE_TIMEOUT = Duration.ofMinutes(30);
  private static final int MAX_TOP = 10_000;

  @ParentCommand GlobalOptions global = new GlobalOptions();

  @Option(
      names = "--top",
      description = "How many applications to show. Default: ${DEFAULT-VALUE}.")
  int top = 20;

  @Parameters(
      paramLabel = "EVENT_LOG",
      description =
          "A log or a folder of them, rolled or compressed; a path, or a URI such as hdfs:///logs.")
  List<String> logs = new ArrayList<>();

  @Override
  public Integer call() throws IOException, InterruptedException {
    if (logs.isEmpty() || top < 1 || top > MAX_TOP) {
      throw new IllegalArgumentException(
          "advise needs event logs, such as the folder in spark.eventLog.dir; and a --top from 1 to"
              + " "
              + MAX_TOP
              + ".");
    }
    Installation installation = Installation.fromLauncher();
    List<String> arguments =
        new ArrayList<>(
            List.of(
                "--master",
                "local",
                "--deploy-mode",
                "client",
                "--driver-memory",
                "512m",
                "--class",
                "io.busbar.tools.jobs.AdviseJob",
                installation.toolsJar().toString(),
                "" + top));
    // Hadoop would look for a plain path on its default file system.
    logs.forEach(
        log ->
            arguments.add(
                log.matches("(?s)[a-zA-Z][\\w+.-]*:/.*")
                    ? log
                    : "file:" + Path.of(log).toAbsolutePath()));
    Ranking ranking =
        ToolJob.run(installation.command("spark-submit", arguments), IDLE_TIMEOUT, Ranking.class);
    if (ranking.read() == 0) {
      throw new IllegalArgumentException(
          "no event log was found. Spark writes them to spark.eventLog.dir, if"
              + " spark.eventLog.enabled is true."
              + ranking.problems().stream()
                  .map(TextTable::printable)
                  .reduce("", (all, one) -> all + "\n" + one));
    }
    System.out.println(global.json() ? Json.indented(ranking) : ranking);
    return 0;
  }
}
