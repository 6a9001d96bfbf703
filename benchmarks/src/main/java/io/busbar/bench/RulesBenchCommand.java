package io.busbar.bench;

import io.busbar.tools.launch.LocalRun;
import java.io.IOException;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;

@Command(
    name = "rules",
    description =
        "Searches for queries that the SQL rules slow down, by rows to a key, conditions and skew.")
final class RulesBenchCommand implements Benchmark {
  @Mixin QueryOptions queries = new QueryOptions();

  @Override
  public void run(ResultCollector results) throws IOException, InterruptedException {
    LocalRun.run(
        "io.busbar.bench.jobs.RulesBenchJob",
        LocalRun.Cluster.of(2),
        queries.settings,
        queries.jobArguments(),
        results::onJobOutput);
  }
}
