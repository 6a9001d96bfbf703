package io.busbar.bench;

import io.busbar.tools.launch.LocalRun;
import java.io.IOException;
import java.util.List;
import java.util.stream.Stream;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(
    name = "tuning",
    description = "Measures hot keys, large broadcasts and large shuffles, with no setting.")
final class TuningBenchCommand implements Benchmark {
  /** What to measure. Each part runs in an application of its own. */
  @SuppressWarnings("ImmutableEnumChecker") // Its record and its list are immutable.
  enum Part {
    /** Plans as for 200 cores. */
    SKEW(LocalRun.Cluster.of(2), "spark.default.parallelism=200"),
    EVEN(LocalRun.Cluster.of(2)),
    BROADCAST(new LocalRun.Cluster(2, 1, 2048), "spark.driver.memory=2g"),
    SMALL_DRIVER(new LocalRun.Cluster(2, 1, 2048), "spark.driver.maxResultSize=32m"),
    CHOICE(new LocalRun.Cluster(2, 1, 2048)),
    /** Each of its tasks has 15 MiB, so that 200 partitions of a few GiB spill. */
    PARTITIONS(
        new LocalRun.Cluster(2, 1, 1024), "spark.memory.fraction=0.02", "spark.buffer.pageSize=1m");

    private final LocalRun.Cluster cluster;

    private final List<String> settings;

    Part(LocalRun.Cluster cluster, String... settings) {
      this.cluster = cluster;
      this.settings = List.of(settings);
    }
  }

  @Option(
      names = "--parts",
      split = ",",
      description = "Of ${COMPLETION-CANDIDATES}. Default: all.")
  List<Part> parts = List.of(Part.values());

  @Mixin QueryOptions queries = new QueryOptions();

  @Override
  public void run(ResultCollector results) throws IOException, InterruptedException {
    for (Part part : parts) {
      LocalRun.run(
          "io.busbar.bench.jobs.TuningBenchJob",
          part.cluster,
          Stream.concat(part.settings.stream(), queries.settings.stream()).toList(),
          Stream.concat(Stream.of(part.name()), queries.jobArguments().stream()).toList(),
          results::onJobOutput);
    }
  }
}
