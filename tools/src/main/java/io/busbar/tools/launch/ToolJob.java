package io.busbar.tools.launch;

import io.busbar.tools.ChildProcess;
import io.busbar.tools.cli.Json;
import io.busbar.tools.cli.ProgressBar;
import java.io.IOException;
import java.lang.ProcessBuilder.Redirect;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;

/** Runs one of the tools' classes through spark-submit, in the user's environment, for its JSON. */
public final class ToolJob {
  private static final String RESULT = "result\t";

  private ToolJob() {}

  /** Shows the progress that it reports. Its log is kept if it fails. */
  public static <T> T of(List<String> command, Duration silence, Class<T> type)
      throws IOException, InterruptedException {
    Path folder = Files.createTempDirectory("busbar-");
    T answer = null;
    try (ChildProcess spark =
            ChildProcess.asUser(command, folder.resolve("driver.log"), Redirect.PIPE);
        ProgressBar bar = new ProgressBar()) {
      bar.show(0, "starting Spark");
      for (var line = spark.readLine(silence); line.isPresent(); line = spark.readLine(silence)) {
        if (!bar.showIfProgress(line.get()) && line.get().startsWith(RESULT)) {
          answer = Json.read(line.get().substring(RESULT.length()), type);
        }
      }
      int status = spark.finish(silence);
      if (answer == null) {
        throw spark.failure("ended with status " + status);
      }
    }
    LocalRun.delete(folder);
    return answer;
  }
}
