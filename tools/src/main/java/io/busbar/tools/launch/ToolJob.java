package io.busbar.tools.launch;

import io.busbar.tools.cli.Json;
import io.busbar.tools.cli.ProgressBar;
import java.io.IOException;
import java.lang.ProcessBuilder.Redirect;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;

/**
 * Runs one of the tools' Spark jobs in the user's environment, and returns its result. The job
 * prints that as one line: "result", a tab, and JSON.
 */
public final class ToolJob {
  private static final String RESULT = "result\t";

  private ToolJob() {}

  /**
   * Shows the job's progress, and keeps its log if it fails.
   *
   * @param idleTimeout how long the job may print nothing
   */
  public static <T> T run(List<String> command, Duration idleTimeout, Class<T> type)
      throws IOException, InterruptedException {
    Path folder = Files.createTempDirectory("busbar-");
    T result = null;
    try (ChildProcess spark =
            ChildProcess.asUser(command, folder.resolve("driver.log"), Redirect.PIPE);
        ProgressBar bar = new ProgressBar()) {
      bar.show(0, "starting Spark");
      for (var line = spark.readLine(idleTimeout);
          line.isPresent();
          line = spark.readLine(idleTimeout)) {
        if (!bar.showIfProgress(line.get()) && line.get().startsWith(RESULT)) {
          result = Json.read(line.get().substring(RESULT.length()), type);
        }
      }
      int status = spark.finish(idleTimeout);
      if (result == null) {
        throw spark.failure("ended with status " + status);
      }
    }
    LocalRun.delete(folder);
    return result;
  }
}
