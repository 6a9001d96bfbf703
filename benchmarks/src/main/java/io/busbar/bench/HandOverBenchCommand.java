package io.busbar.bench;

import io.busbar.tools.launch.LocalRun;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

@Command(
    name = "hand-over",
    description = "Times the exit of an executor that gets SIGTERM while it holds shuffle output.")
final class HandOverBenchCommand implements Benchmark {
  private static final int MAX_MIB = 64 << 10;

  @Option(names = "--rounds", description = "Timed exits. Default: ${DEFAULT-VALUE}.")
  int rounds = 3;

  @Option(
      names = "--mib",
      description = "The output that each executor holds. Default: ${DEFAULT-VALUE}.")
  int mib = 1024;

  @Option(names = "--conf", paramLabel = "KEY=VALUE", description = "A Spark or Busbar setting.")
  List<String> settings = new ArrayList<>();

  @Override
  public void run(ResultCollector results) throws IOException, InterruptedException {
    if (rounds < 1 || mib < 1 || mib > MAX_MIB) {
      throw new IllegalArgumentException(
          "--rounds must be at least 1, and --mib from 1 to " + MAX_MIB + ".");
    }
    LocalRun.run(
        "io.busbar.bench.jobs.HandOverBenchJob",
        LocalRun.Cluster.of(2),
        settings,
        List.of(String.valueOf(rounds), String.valueOf(mib)),
        results::onJobOutput);
  }
}
