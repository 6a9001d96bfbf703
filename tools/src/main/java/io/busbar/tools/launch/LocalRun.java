package io.busbar.tools.launch;

import io.busbar.tools.cli.ProgressBar;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;

/**
 * Runs a Spark job with Busbar on a local cluster, whose executors are separate JVMs on this host.
 */
public final class LocalRun {
  private static final Duration IDLE_TIMEOUT = Duration.ofMinutes(10);

  /** The executors to start, and the size of each. */
  public record Cluster(int executors, int cores, int heapMib) {
    /** Returns a cluster of small executors, with one core each. */
    public static Cluster of(int executors) {
      return new Cluster(executors, 1, 1536);
    }
  }

  private LocalRun() {}

  /** Runs a main class of the tools' jar. See {@link #submit}. */
  public static void run(
      String job,
      Cluster cluster,
      List<String> settings,
      List<String> jobArguments,
      Consumer<String> output)
      throws IOException, InterruptedException {
    List<String> application =
        new ArrayList<>(List.of("--class", job, Installation.fromLauncher().toolsJar().toString()));
    application.addAll(jobArguments);
    submit(cluster, settings, application, output);
  }

  /**
   * Runs an application to its end, and shows its progress. Its logs are kept if it fails.
   *
   * @param settings each as KEY=VALUE
   * @param application the last of spark-submit's arguments, which name the application
   * @param output gets each line that the application prints, except reports of progress
   */
  public static void submit(
      Cluster cluster, List<String> settings, List<String> application, Consumer<String> output)
      throws IOException, InterruptedException {
    Path folder = Files.createTempDirectory("busbar-");
    try (ChildProcess spark = start(cluster, settings, application, folder);
        ProgressBar bar = new ProgressBar()) {
      bar.show(0, "starting Spark");
      for (var line = spark.readLine(IDLE_TIMEOUT);
          line.isPresent();
          line = spark.readLine(IDLE_TIMEOUT)) {
        if (!bar.showIfProgress(line.get())) {
          bar.clear();
          output.accept(line.get());
        }
      }
      int status = spark.finish(IDLE_TIMEOUT);
      if (status != 0) {
        throw spark.failure("ended with status " + status);
      }
    }
    delete(folder);
  }

  /** Starts an application whose log and local files go in a folder. See {@link #submit}. */
  public static ChildProcess start(
      Cluster cluster, List<String> settings, List<String> application, Path folder)
      throws IOException {
    Installation installation = Installation.fromLauncher();
    List<String> arguments =
        new ArrayList<>(
            List.of(
                "--master",
                "local-cluster["
                    + cluster.executors
                    + ","
                    + cluster.cores
                    + ","
                    + cluster.heapMib
                    + "]",
                "--conf", // A local cluster ignores --executor-memory.
                "spark.executor.memory=" + cluster.heapMib + "m"));
    arguments.addAll(SubmitArguments.conf("spark.ui.enabled=false", "spark.local.dir=" + folder));
    arguments.addAll(installation.gpuOptions());
    arguments.addAll(SubmitArguments.conf(settings.toArray(String[]::new)));
    arguments.addAll(application);

    List<String> command = installation.command("spark-submit", installation.withBusbar(arguments));
    return new ChildProcess(command, "127.0.0.1", Map.of(), folder.resolve("driver.log"));
  }

  /**
   * Deletes a file or a folder, in which a process that is ending may still delete files itself.
   */
  public static void delete(Path path) throws IOException {
    File[] children = Files.isSymbolicLink(path) ? null : path.toFile().listFiles();
    for (File child : children == null ? new File[0] : children) {
      delete(child.toPath());
    }
    Files.deleteIfExists(path);
  }
}
