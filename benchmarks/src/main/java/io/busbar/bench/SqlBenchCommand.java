package io.busbar.bench;

import io.busbar.bench.cluster.Hosts;
import io.busbar.bench.cluster.StandaloneCluster;
import io.busbar.bench.jobs.Tpcds;
import io.busbar.bench.report.ResultTable;
import io.busbar.tools.cli.ProgressBar;
import io.busbar.tools.jobs.Tpch;
import io.busbar.tools.launch.Installation;
import io.busbar.tools.launch.LocalRun;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

/** Runs TPC-H or TPC-DS in an application for each variant, on one cluster. */
@Command(
    name = "sql",
    description =
        "Times TPC-H or TPC-DS on stock Spark, tuned stock Spark, Busbar and Comet, interleaved.")
final class SqlBenchCommand implements Benchmark {
  @Option(
      names = "--variants",
      split = ",",
      defaultValue = "stock,tuned,busbar,comet",
      description = "Default: ${DEFAULT-VALUE}.")
  List<SqlVariant> variants = new ArrayList<>();

  @Option(
      names = "--queries",
      split = ",",
      description = "Their names, such as 3 or 14a. Default: all.")
  List<String> queries = new ArrayList<>();

  @Option(names = "--tpcds", description = "Run TPC-DS, with broadcasts off, in place of TPC-H.")
  boolean tpcds;

  @Option(names = "--scale", description = "The scale factor. Default: ${DEFAULT-VALUE}.")
  double scale = 2;

  @Option(names = "--rounds", description = "Timed runs of each query. Default: ${DEFAULT-VALUE}.")
  int rounds = 3;

  @Option(
      names = "--warm-ups",
      description = "Runs of each query before those. Default: ${DEFAULT-VALUE}.")
  int warmUps = 1;

  @Option(
      names = "--data",
      paramLabel = "FOLDER",
      description = "Where to keep the tables for the next run.")
  @Nullable Path data;

  @Option(names = "--conf", paramLabel = "KEY=VALUE", description = "A setting for every variant.")
  List<String> settings = new ArrayList<>();

  @Override
  public void run(ResultCollector results) throws IOException, InterruptedException {
    if (rounds < 1
        || warmUps < 0
        || !variants.containsAll(List.of(SqlVariant.STOCK, SqlVariant.BUSBAR))) {
      throw new IllegalArgumentException(
          "--rounds must be at least 1, --warm-ups at least 0, and --variants must name stock and"
              + " busbar.");
    }
    Installation installation = Installation.fromLauncher();
    List<String> known =
        tpcds
            ? Tpcds.queries(installation.tpcdsQueries())
            : IntStream.rangeClosed(1, Tpch.QUERIES).mapToObj(String::valueOf).toList();
    if (!(scale >= 0.01 && scale <= 100) || !known.containsAll(queries)) {
      throw new IllegalArgumentException(
          "--scale must be from 0.01 to 100, and --queries among " + String.join(",", known) + ".");
    }
    queries = queries.isEmpty() ? known : queries.stream().distinct().toList();
    List<SqlVariant> order = SqlVariant.installed(variants, installation);
    var timing = new QueryRounds(order, warmUps, rounds);
    Path folder = Files.createTempDirectory("busbar-");
    Path tables =
        (data != null ? data.toAbsolutePath() : folder)
            .resolve((tpcds ? "tpcds-" : "tpch-") + scale);
    try (ProgressBar bar = new ProgressBar();
        Hosts hosts = Hosts.single();
        var cluster =
            new StandaloneCluster(
                installation,
                hosts,
                StandaloneCluster.Size.twoWorkers(order.size()),
                false,
                folder);
        var applications = new VariantApplications<SqlVariant>()) {
      bar.show(0, "starting Spark, and making the tables");
      for (SqlVariant variant : order) {
        applications.add(
            variant, cluster.submit(variant.name(), arguments(installation, variant, tables)));
      }
      applications.awaitReady();
      timing.measure(queries, (variant, query, round) -> applications.ask(variant, query), bar);
      bar.clear();
      results.add(table(timing.report()));
      applications.finish();
    }
    LocalRun.delete(folder);
    timing.requireSameRows();
  }

  private ResultTable table(SqlReport report) {
    ResultTable table = report.table("query", queries);
    if (!tpcds && queries.containsAll(Tpch.JOIN_HEAVY)) {
      table.add(report.totalRow("join-heavy", Tpch.JOIN_HEAVY));
    }
    table.add(report.totalRow("all", queries));
    return table;
  }

  private List<String> arguments(Installation installation, SqlVariant variant, Path tables)
      throws IOException {
    List<String> all = new ArrayList<>();
    List<String> jobArguments = new ArrayList<>(List.of(tables.toString(), String.valueOf(scale)));
    if (tpcds) {
      // Some queries divide by zero at small scales.
      all.addAll(
          List.of("spark.sql.autoBroadcastJoinThreshold=-1", "spark.sql.ansi.enabled=false"));
      jobArguments.add(installation.tpcdsQueries().toString());
    }
    all.addAll(settings);
    return variant.arguments(installation, all, "io.busbar.bench.jobs.SqlBenchJob", jobArguments);
  }
}
