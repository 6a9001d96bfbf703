package io.busbar.bench;

import io.busbar.bench.cluster.Hosts;
import io.busbar.bench.cluster.StandaloneCluster;
import io.busbar.bench.jobs.Tpcds;
import io.busbar.tools.cli.ProgressBar;
import io.busbar.tools.jobs.Tpch;
import io.busbar.tools.launch.Installation;
import io.busbar.tools.launch.LocalRun;
import io.busbar.tools.launch.SubmitArguments;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.EnumMap;
import java.util.EnumSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

/**
 * Runs an application for each variant on one cluster. They take turns query by query, and the
 * order rotates so that no variant always goes first.
 */
@Command(
    name = "sql",
    description =
        "Times TPC-H or TPC-DS on stock Spark, tuned stock Spark, Busbar and Comet, interleaved.")
final class SqlBenchCommand implements Benchmark {
  private static final String TUNED_SQL =
      "spark.sql.join.preferSortMergeJoin=false"
          + " spark.sql.adaptive.maxShuffledHashJoinLocalMapThreshold=64m"
          + " spark.sql.optimizer.runtime.bloomFilter.applicationSideScanSizeThreshold=0 "
          + "spark.sql.optimizer.runtime.bloomFilter.creationSideThreshold=100m";

  /**
   * Comet's settings. Half of its 2 GiB is off the heap, where its operators work. Its hash joins
   * cannot spill, so each may take all the memory that is free.
   */
  private static final String COMET =
      "spark.plugins=org.apache.spark.CometPlugin spark.comet.exec.forceShuffledHashJoin=true"
          + " spark.shuffle.manager=org.apache.spark.sql.comet.execution.shuffle.CometShuffleManager"
          + " spark.executor.memory=1g spark.memory.offHeap.enabled=true"
          + " spark.memory.offHeap.size=1g spark.comet.exec.memoryPool=greedy_unified";

  enum Variant {
    STOCK,
    TUNED,
    BUSBAR,
    COMET
  }

  @Option(
      names = "--variants",
      split = ",",
      defaultValue = "stock,tuned,busbar,comet",
      description = "Default: ${DEFAULT-VALUE}.")
  List<Variant> variants = new ArrayList<>();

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

  /**
   * The queries whose variants gave different rows. They fail the run only at its end, so that one
   * run names them all.
   */
  private final Map<String, Map<Variant, String>> differing = new LinkedHashMap<>();

  @Override
  public void run(ResultCollector results) throws IOException, InterruptedException {
    if (rounds < 1
        || warmUps < 0
        || !variants.containsAll(List.of(Variant.STOCK, Variant.BUSBAR))) {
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
    List<Variant> order = new ArrayList<>(EnumSet.copyOf(variants));
    if (!Files.exists(installation.comet())) {
      order.remove(Variant.COMET);
    }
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
        var applications = new VariantApplications<Variant>()) {
      bar.show(0, "starting Spark, and making the tables");
      for (Variant variant : order) {
        applications.add(
            variant, cluster.submit(variant.name(), arguments(installation, variant, tables)));
      }
      applications.awaitReady();
      SqlReport report = measure(applications, order, bar);
      bar.clear();
      results.add(report.table());
      applications.finish();
    }
    LocalRun.delete(folder);
    if (!differing.isEmpty()) {
      throw new IOException("These queries gave different rows, by their hashes: " + differing);
    }
  }

  private SqlReport measure(
      VariantApplications<Variant> applications, List<Variant> order, ProgressBar bar)
      throws IOException, InterruptedException {
    var report = new SqlReport(tpcds ? List.of() : Tpch.JOIN_HEAVY);
    int step = 0;
    for (int round = -warmUps; round < rounds; round++) {
      for (String query : queries) {
        bar.show(
            (double) step++ / queries.size() / (warmUps + rounds),
            (round < 0 ? "warming up query " : "timing query ") + query);
        List<Variant> rotated = new ArrayList<>(order);
        Collections.rotate(rotated, round + queries.indexOf(query));
        Map<Variant, String> answers = new EnumMap<>(Variant.class);
        for (Variant variant : rotated) {
          String[] result = applications.ask(variant, query);
          answers.put(variant, result[1]);
          if (round >= 0) {
            report.add(
                query,
                variant,
                new SqlReport.Run(
                    Double.parseDouble(result[0]),
                    Long.parseLong(result[2]),
                    Long.parseLong(result[3])));
          }
        }
        if (Set.copyOf(answers.values()).size() > 1) {
          differing.put(query, answers);
        }
      }
    }
    return report;
  }

  private List<String> arguments(Installation installation, Variant variant, Path tables)
      throws IOException {
    List<String> all =
        new ArrayList<>(
            List.of("spark.executor.memory=2g", "spark.ui.enabled=false", "spark.log.level=WARN"));
    if (variant == Variant.TUNED) {
      all.addAll(List.of((ShuffleBenchCommand.TUNED + " " + TUNED_SQL).split(" ")));
    } else if (variant == Variant.COMET) {
      all.addAll(List.of(COMET.split(" ")));
      all.add("spark.driver.extraClassPath=" + installation.comet());
      all.add("spark.executor.extraClassPath=" + installation.comet());
    }
    if (tpcds) {
      // Some queries divide by zero at small scales.
      all.addAll(
          List.of("spark.sql.autoBroadcastJoinThreshold=-1", "spark.sql.ansi.enabled=false"));
    }
    all.addAll(settings);
    List<String> arguments =
        new ArrayList<>(List.of("--class", "io.busbar.bench.jobs.SqlBenchJob"));
    arguments.addAll(SubmitArguments.conf(all.toArray(String[]::new)));
    arguments.addAll(
        List.of(installation.toolsJar().toString(), tables.toString(), String.valueOf(scale)));
    if (tpcds) {
      arguments.add(installation.tpcdsQueries().toString());
    }
    return variant == Variant.BUSBAR ? installation.withBusbar(arguments) : arguments;
  }
}
