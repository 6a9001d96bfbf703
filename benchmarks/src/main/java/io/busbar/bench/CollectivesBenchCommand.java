package io.busbar.bench;

import io.busbar.tools.launch.Installation;
import io.busbar.tools.launch.LocalRun;
import java.io.BufferedReader;
import java.io.IOException;
import java.lang.ProcessBuilder.Redirect;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

@Command(
    name = "collectives",
    description = "Times and checks collectives by size, beside Open MPI and Spark's own means.")
final class CollectivesBenchCommand implements Benchmark {
  enum Operation {
    ALLREDUCE,
    BROADCAST,
    REDUCE,
    ALLGATHER,
    REDUCESCATTER,
    ALLTOALL
  }

  @Option(
      names = "--ranks",
      description = "Executors, with a rank each. Default: ${DEFAULT-VALUE}.")
  int ranks = 2;

  @Option(
      names = "--operations",
      split = ",",
      defaultValue = "allreduce",
      description = "Of ${COMPLETION-CANDIDATES}. Default: ${DEFAULT-VALUE}.")
  List<Operation> operations = new ArrayList<>();

  @Option(
      names = "--sizes",
      split = ",",
      defaultValue = "8,8192,1048576,16777216,67108864,268435456",
      description = "Bytes, in multiples of 8. Default: ${DEFAULT-VALUE}.")
  List<Long> sizes = new ArrayList<>();

  @Option(names = "--rounds", description = "Timed runs of each case. Default: ${DEFAULT-VALUE}.")
  int rounds = 5;

  @Option(names = "--tcp", description = "Use TCP in place of shared memory.")
  boolean tcp;

  @Option(
      names = "--no-spark",
      description = "Leave out treeAggregate and the task context's calls.")
  boolean noSpark;

  @Option(
      names = "--types",
      description = "Instead, time an allreduce of 2 MiB for each type and operator.")
  boolean types;

  @Option(
      names = "--simulate",
      description = "Instead, work out an allreduce on 1,024 ranks at 200 Gb/s.")
  boolean simulate;

  @Option(names = "--conf", paramLabel = "KEY=VALUE", description = "A Spark or Busbar setting.")
  List<String> settings = new ArrayList<>();

  @Override
  public void run(ResultCollector results) throws IOException, InterruptedException {
    if (simulate) {
      simulate(results);
      return;
    }
    if (ranks < 2
        || ranks > 64
        || rounds < 1
        || sizes.stream().anyMatch(size -> size < 8 || size % 8 != 0 || size > 256 << 20)) {
      throw new IllegalArgumentException(
          "--ranks must be from 2 to 64, --rounds at least 1, and each of --sizes a multiple of 8"
              + " up to 268435456.");
    }
    List<String> all =
        new ArrayList<>(
            List.of(
                "spark.driver.memory=2g",
                "spark.serializer=org.apache.spark.serializer.KryoSerializer",
                "spark.kryoserializer.buffer.max=256m"));
    if (tcp) {
      all.add("spark.busbar.transport=netty");
    }
    all.addAll(settings);
    if (types) {
      LocalRun.run(
          "io.busbar.bench.jobs.TypesBenchJob",
          LocalRun.Cluster.of(ranks),
          all,
          List.of(String.valueOf(ranks), String.valueOf(rounds)),
          results::onJobOutput);
      return;
    }
    LocalRun.run(
        "io.busbar.bench.jobs.CollectivesBenchJob",
        LocalRun.Cluster.of(ranks),
        all,
        Stream.of(
                ranks,
                rounds,
                joined(operations),
                joined(sizes),
                tcp,
                System.getProperty("busbar.mpi", ""),
                !noSpark)
            .map(String::valueOf)
            .toList(),
        results::onJobOutput);
  }

  /** Runs the simulation in a JVM of its own, since it needs Busbar's jar. */
  private static void simulate(ResultCollector results) throws IOException, InterruptedException {
    Installation installation = Installation.fromLauncher();
    List<String> command =
        installation.java(
            List.of(installation.toolsJar()),
            "io.busbar.bench.jobs.AllReduceSimulation",
            List.of());
    Process simulation = new ProcessBuilder(command).redirectError(Redirect.INHERIT).start();
    try (BufferedReader output = simulation.inputReader(StandardCharsets.UTF_8)) {
      output.lines().forEach(results::onJobOutput);
    }
    if (simulation.waitFor() != 0) {
      throw new IOException("The simulation ended with status " + simulation.exitValue() + ".");
    }
  }

  private static String joined(List<?> values) {
    return values.stream().map(String::valueOf).collect(Collectors.joining(","));
  }
}
