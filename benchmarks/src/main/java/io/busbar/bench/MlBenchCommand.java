package io.busbar.bench;

import io.busbar.tools.launch.Installation;
import io.busbar.tools.launch.LocalRun;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

@Command(name = "ml", description = "Times whole fits of the estimators, beside MLlib's.")
final class MlBenchCommand implements Benchmark {
  /** The input, and the two copies that MLlib's k-means makes, must stay in the cache. */
  private static final int HEAP_PER_INPUT_BYTE = 5;

  /** The job that times passes and fits on the GPU, beside PyTorch doing only their arithmetic. */
  private static final String FLOORS = "floors";

  @Option(
      names = "--jobs",
      split = ",",
      description =
          "Of sparse-logistic, logistic, svc, linear, kmeans, pca, table-boosted, table-forest,"
              + " als-explicit and als-implicit, which are the default; or with --gpu, of"
              + " floors, large-multinomial, large-kmeans, large-table-boosted and"
              + " large-als-explicit.")
  List<String> jobs = new ArrayList<>();

  @Option(names = "--rounds", description = "Timed runs of each case. Default: ${DEFAULT-VALUE}.")
  int rounds = 3;

  @Option(
      names = "--gpu",
      description =
          "Run the large jobs on one executor that has every core, and the GPU. It needs 32 KB of"
              + " memory a row.")
  boolean gpu;

  @Option(names = "--rows", description = "Of the large jobs. Default: ${DEFAULT-VALUE}.")
  int rows = 2_000_000;

  @Option(
      names = "--scale",
      description = "Multiplies the rows of the trees and of ALS. Default: ${DEFAULT-VALUE}.")
  double scale = 1;

  @Option(names = "--conf", paramLabel = "KEY=VALUE", description = "A Spark or Busbar setting.")
  List<String> settings = new ArrayList<>();

  @Override
  public void run(ResultCollector results) throws IOException, InterruptedException {
    List<String> known =
        gpu
            ? List.of(
                FLOORS,
                "large-multinomial",
                "large-kmeans",
                "large-table-boosted",
                "large-als-explicit")
            : List.of(
                "sparse-logistic",
                "logistic",
                "svc",
                "linear",
                "kmeans",
                "pca",
                "table-boosted",
                "table-forest",
                "als-explicit",
                "als-implicit");
    if (rounds < 1
        || rows < 1000
        || !(scale >= 0.001 && scale <= 100)
        || !known.containsAll(jobs)) {
      throw new IllegalArgumentException(
          "--rounds must be at least 1, --rows at least 1000, --scale from 0.001 to 100,"
              + " and --jobs some of "
              + String.join(", ", known)
              + ".");
    }
    if (gpu && Installation.fromLauncher().gpuOptions().isEmpty()) {
      throw new IllegalArgumentException("--gpu needs a host with an NVIDIA GPU.");
    }
    int cores = Runtime.getRuntime().availableProcessors();
    var cluster =
        gpu
            ? new LocalRun.Cluster(
                1,
                cores,
                Math.max(2048, (int) ((HEAP_PER_INPUT_BYTE * 784L * Double.BYTES * rows) >> 20)))
            : new LocalRun.Cluster(2, 1, 2048);
    // Touches the whole heap at start-up. Otherwise the first fit would pay for its page
    // faults.
    String preTouch = ".defaultJavaOptions=-XX:+AlwaysPreTouch -Xms";
    List<String> all =
        new ArrayList<>(
            List.of(
                "spark.driver.memory=2g",
                "spark.driver" + preTouch + "2g",
                "spark.executor" + preTouch + cluster.heapMib() + "m"));
    if (gpu) {
      all.add("spark.memory.fraction=0.8");
      all.add("spark.task.resource.gpu.amount=" + 1.0 / Integer.highestOneBit(2 * cores - 1));
    }
    Path xgboost = Installation.fromLauncher().xgboost();
    if (Files.exists(xgboost)) {
      all.add("spark.jars=" + xgboost);
    }
    all.addAll(settings);
    List<String> fits = new ArrayList<>(jobs.isEmpty() ? known : jobs);
    if (fits.removeIf(FLOORS::equals)) {
      String script = Installation.fromLauncher().script("gpu_floors.py");
      LocalRun.run(
          "io.busbar.bench.jobs.GpuFitBenchJob",
          cluster,
          all,
          List.of("" + cores, "" + rounds, "" + rows, script),
          results::onJobOutput);
    }
    if (fits.isEmpty()) {
      return;
    }
    LocalRun.run(
        "io.busbar.bench.jobs.MlBenchJob",
        cluster,
        all,
        List.of(
            "" + cluster.executors(),
            "" + cluster.executors() * cluster.cores(),
            "" + rounds,
            "" + rows,
            String.join(",", fits).toUpperCase(Locale.ROOT).replace('-', '_'),
            "" + scale),
        results::onJobOutput);
  }
}
