package io.busbar.bench;

import io.busbar.tools.launch.LocalRun;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

@Command(
    name = "rules",
    description =
        "Searches for queries that the SQL rules slow down, by rows to a key, conditions and skew.")
final class RulesBenchCommand implements Benchmark {
  @Option(names = "--rounds", description = "Timed runs of each query. Default: ${DEFAULT-VALUE}.")
  int rounds = 3;

  @Option(names = "--only", paramLabel = "REGEX", description = "The queries to run, by name.")
  String only = "";

  @Option(names = "--conf", paramLabel = "KEY=VALUE", description = "A Spark or Busbar setting.")
  List<String> settings = new ArrayList<>();

  @Override
  public void run(ResultCollector results) throws IOException, InterruptedException {
    if (rounds < 1) {
      throw new IllegalArgumentException("--rounds must be at least 1.");
    }
    LocalRun.run(
        "io.busbar.bench.jobs.RulesBenchJob",
        LocalRun.Cluster.of(2),
        settings,
        List.of(String.valueOf(rounds), only),
        results::onJobOutput);
  }
}
