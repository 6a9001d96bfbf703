package io.busbar.bench;

import io.busbar.tools.launch.LocalRun;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

@Command(
    name = "allreduce",
    description = "Times and checks allreduce between two executors, on the host and on any GPU.")
final class AllReduceBenchCommand implements Benchmark {
  @Option(names = "--conf", paramLabel = "KEY=VALUE", description = "A Spark or Busbar setting.")
  List<String> settings = new ArrayList<>();

  @Override
  public void run(ResultCollector results) throws IOException, InterruptedException {
    LocalRun.run(
        "io.busbar.bench.jobs.AllReduceBenchJob",
        LocalRun.Cluster.of(2),
        settings,
        List.of(),
        results::onJobOutput);
  }
}
