package io.busbar.bench;

import io.busbar.tools.launch.Installation;
import io.busbar.tools.launch.LocalRun;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

@Command(
    name = "gpu",
    description =
        "Times kernels, allreduce beside Gloo and PyTorch, the staged path and the table shuffle,"
            + " on one GPU.")
final class GpuBenchCommand implements Benchmark {
  enum Part {
    KERNELS,
    ALLREDUCE,
    SHARED,
    STAGED,
    TABLES
  }

  @Option(
      names = "--parts",
      split = ",",
      defaultValue = "kernels,allreduce,shared,staged,tables",
      description = "Default: ${DEFAULT-VALUE}.")
  List<Part> parts = new ArrayList<>();

  @Option(names = "--rounds", description = "Timed runs of each case. Default: ${DEFAULT-VALUE}.")
  int rounds = 3;

  @Option(names = "--conf", paramLabel = "KEY=VALUE", description = "A Spark or Busbar setting.")
  List<String> settings = new ArrayList<>();

  @Override
  public void run(ResultCollector results) throws IOException, InterruptedException {
    Installation installation = Installation.fromLauncher();
    if (rounds < 1 || installation.gpuOptions().isEmpty()) {
      throw new IllegalArgumentException(
          "This benchmark needs a host with an NVIDIA GPU, and --rounds of at least 1.");
    }
    for (Part part : parts) {
      List<String> all = new ArrayList<>();
      if (part == Part.STAGED) {
        all.add("spark.busbar.gpu.staging=always");
      } else if (part == Part.TABLES) {
        all.addAll(
            List.of(
                "spark.driver.extraClassPath=" + installation.cudf(),
                "spark.executor.extraClassPath=" + installation.cudf(),
                "spark.serializer=org.apache.spark.serializer.KryoSerializer",
                "spark.shuffle.compress=false",
                "spark.shuffle.file.buffer=1m",
                "spark.shuffle.checksum.enabled=false"));
      }
      all.addAll(settings);
      if (part == Part.SHARED) {
        LocalRun.run(
            "io.busbar.bench.jobs.SharedGpuBenchJob",
            LocalRun.Cluster.of(5),
            all,
            List.of("" + rounds, installation.script("gpu_floors.py")),
            results::onJobOutput);
      } else {
        String gloo = installation.script("gloo_allreduce.py");
        LocalRun.run(
            "io.busbar.bench.jobs.GpuBenchJob",
            LocalRun.Cluster.of(part == Part.ALLREDUCE ? 4 : 2),
            all,
            List.of(part.name().toLowerCase(Locale.ROOT), "" + rounds, gloo),
            results::onJobOutput);
      }
    }
  }
}
