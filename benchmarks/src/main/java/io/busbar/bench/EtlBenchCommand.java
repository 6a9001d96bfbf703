package io.busbar.bench;

import io.busbar.bench.cluster.Hosts;
import io.busbar.bench.cluster.StandaloneCluster;
import io.busbar.bench.jobs.EtlBenchJob;
import io.busbar.bench.jobs.EtlWorkload;
import io.busbar.bench.report.ResultTable;
import io.busbar.tools.cli.ProgressBar;
import io.busbar.tools.jobs.EtlQueries;
import io.busbar.tools.launch.Installation;
import io.busbar.tools.launch.LocalRun;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import org.apache.spark.rdd.RDD;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/**
 * Runs the steps of {@link EtlWorkload} in an application for each variant, on one cluster. A step
 * that needs settings has applications of its own, so that all others run with Spark's defaults.
 */
@Command(
    name = "etl",
    description = "Times the steps of a nightly job on stock Spark, Busbar and Comet, interleaved.")
final class EtlBenchCommand implements Benchmark {
  private static final int EXECUTORS = 2;
  private static final long MIN_ROWS = 10_000;
  private static final long MAX_ROWS = 1_000_000_000;

  /** The kinds of application that the steps need. */
  private enum Setup {
    DEFAULTS,
    DELTA,
    /** As in the shuffle benchmark: Kryo. */
    RDD;

    static Setup of(String step) {
      return switch (step) {
        case EtlWorkload.MERGE -> DELTA;
        case EtlWorkload.TERASORT_RDD -> RDD;
        default -> DEFAULTS;
      };
    }
  }

  @Option(
      names = "--steps",
      split = ",",
      description =
          "Default: all. The nine are repartition, order-by, drop-duplicates, latest, sessions,"
              + " left-join, groups, count-distinct and collect-list; \"nine\" names them all. The"
              + " others are scan, write, merge, terasort and terasort-rdd.")
  List<String> steps = new ArrayList<>();

  @Option(
      names = "--variants",
      split = ",",
      defaultValue = "stock,busbar,comet",
      description =
          "Default: ${DEFAULT-VALUE}. Also tuned; Busbar as no-copies, replicated and stored; and"
              + " stock-killed and replicated-killed, which lose an executor each minute.")
  List<SqlVariant> variants = new ArrayList<>();

  @Option(names = "--rounds", description = "Timed runs of each step. Default: ${DEFAULT-VALUE}.")
  int rounds = 3;

  @Option(
      names = "--warm-ups",
      description =
          "Runs of each step before those. The first run hashes the rows, to compare them; with no"
              + " warm-up, that is part of its time. Default: ${DEFAULT-VALUE}.")
  int warmUps = 1;

  @Option(names = "--rows", description = "The number of events. Default: ${DEFAULT-VALUE}.")
  long rows = 5_000_000;

  @Option(
      names = "--give-up",
      paramLabel = "SECONDS",
      description =
          "A variant that loses executors gives up a step after this long. For Busbar, that is a"
              + " failure. Default: ${DEFAULT-VALUE}.")
  int giveUpSeconds = 300;

  @Option(
      names = "--data",
      paramLabel = "FOLDER",
      description = "Where to keep the tables for the next run.")
  @Nullable Path data;

  @Option(names = "--conf", paramLabel = "KEY=VALUE", description = "A setting for every variant.")
  List<String> settings = new ArrayList<>();

  @Mixin LayoutOptions layout = new LayoutOptions();

  @Override
  public void run(ResultCollector results) throws IOException, InterruptedException {
    List<String> chosen = checkedSteps();
    Installation installation = Installation.fromLauncher();
    List<SqlVariant> installed = SqlVariant.installed(variants, installation);
    var timing = new QueryRounds(installed, warmUps, rounds);
    var size = StandaloneCluster.Size.twoWorkers(installed.size());
    Path folder = Files.createTempDirectory("busbar-");
    try (ProgressBar bar = new ProgressBar();
        Hosts hosts = layout.hosts(EXECUTORS);
        var cluster = new StandaloneCluster(installation, hosts, size, layout.service, folder)) {
      layout.delayLinks(hosts, EXECUTORS, folder);
      for (Setup setup : Setup.values()) {
        List<String> group = chosen.stream().filter(step -> Setup.of(step) == setup).toList();
        if (group.isEmpty()) {
          continue;
        }
        bar.show(0, "starting Spark, and making the tables");
        try (var applications = new VariantApplications<SqlVariant>()) {
          for (SqlVariant variant : installed) {
            List<String> arguments = arguments(installation, variant, group, folder);
            applications.add(variant, cluster.submit(variant + "-" + setup, arguments));
          }
          applications.awaitReady();
          timing.measure(
              group,
              (variant, step, round) ->
                  applications.ask(variant, round == 0 ? EtlBenchJob.HASH + step : step),
              bar);
          applications.finish();
        }
      }
    } finally {
      // If an application fails, the steps that have ended are still shown.
      List<String> measured = chosen.stream().filter(timing::hasTimed).toList();
      if (!measured.isEmpty()) {
        results.add(table(timing.report(), measured));
      }
    }
    LocalRun.delete(folder);
    timing.requireSameRows();
  }

  private static ResultTable table(SqlReport report, List<String> measured) {
    ResultTable table = report.table("step", measured);
    if (measured.containsAll(EtlQueries.NAMES)) {
      table.add(report.geometricMeanRow("the nine, geometric mean", EtlQueries.NAMES));
    }
    return table;
  }

  /** Checks the options, and returns the steps that they name. */
  private List<String> checkedSteps() {
    if (rounds < 1 || warmUps < 0 || giveUpSeconds < 1 || !variants.contains(SqlVariant.BUSBAR)) {
      throw new IllegalArgumentException(
          "--rounds and --give-up must be at least 1, --warm-ups at least 0, and --variants must"
              + " name busbar.");
    }
    if (layout.separateHosts && variants.stream().anyMatch(SqlVariant::losesExecutors)) {
      throw new IllegalArgumentException("Executors on separate hosts cannot be killed.");
    }
    if (rows < MIN_ROWS || rows > MAX_ROWS) {
      throw new IllegalArgumentException(
          String.format(Locale.ROOT, "--rows must be from %,d to %,d.", MIN_ROWS, MAX_ROWS));
    }
    layout.check();
    List<String> named = new ArrayList<>();
    for (String step : steps.isEmpty() ? EtlWorkload.STEPS : steps) {
      if (step.equals("nine")) {
        named.addAll(EtlQueries.NAMES);
      } else if (EtlWorkload.STEPS.contains(step)) {
        named.add(step);
      } else {
        throw new IllegalArgumentException(
            "There is no step '%s'. Choose from nine, %s."
                .formatted(step, String.join(", ", EtlWorkload.STEPS)));
      }
    }
    return named.stream().distinct().toList();
  }

  /** The steps must have one {@link Setup}. */
  private List<String> arguments(
      Installation installation, SqlVariant variant, List<String> group, Path folder)
      throws IOException {
    Setup setup = Setup.of(group.get(0));
    List<String> all = new ArrayList<>();
    if (setup == Setup.DELTA) {
      all.add("spark.jars=" + installation.delta().resolve("*.jar"));
      all.add("spark.sql.extensions=io.delta.sql.DeltaSparkSessionExtension");
      all.add("spark.sql.catalog.spark_catalog=org.apache.spark.sql.delta.catalog.DeltaCatalog");
    } else if (setup == Setup.RDD) {
      all.add(ShuffleBenchCommand.KRYO);
    }
    all.addAll(settings);
    return variant.arguments(
        installation,
        all,
        "io.busbar.bench.jobs.EtlBenchJob",
        List.of(
            (data != null ? data.toAbsolutePath() : folder).toString(),
            String.valueOf(rows),
            folder.resolve("written-by-" + variant).toString(),
            String.join(",", group),
            variant.losesExecutors() ? "60" : "0",
            String.valueOf(giveUpSeconds)));
  }
}
