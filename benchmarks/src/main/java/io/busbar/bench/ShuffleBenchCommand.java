package io.busbar.bench;

import io.busbar.bench.cluster.Hosts;
import io.busbar.bench.cluster.StandaloneCluster;
import io.busbar.bench.jobs.FromDiskWorkload;
import io.busbar.tools.cli.ProgressBar;
import io.busbar.tools.launch.Installation;
import io.busbar.tools.launch.LocalRun;
import io.busbar.tools.launch.SubmitArguments;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.EnumSet;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/**
 * Runs an application for each variant on one cluster, with the same cores and memory. Only one
 * works at a time, and they take turns job by job, so that a noisy machine slows all alike.
 */
@Command(
    name = "shuffle",
    description = "Times jobs on stock Spark, tuned stock Spark and Busbar, interleaved.")
final class ShuffleBenchCommand implements Benchmark {
  static final String TUNED =
      "spark.shuffle.compress=false spark.shuffle.sort.bypassMergeThreshold=1"
          + " spark.shuffle.file.buffer=1m spark.shuffle.checksum.enabled=false";
  static final String KRYO = "spark.serializer=org.apache.spark.serializer.KryoSerializer";
  private static final String SIX_JOBS = "repartition,join,aggregate,sort,small-blocks,wide";
  private static final Set<String> OTHER_JOBS =
      Set.of("tpch", FromDiskWorkload.NAME, "repartition-x10", "small-blocks-x10");

  enum Variant {
    STOCK,
    TUNED,
    BUSBAR,
    /** Busbar with neither UCX nor shared memory. */
    NETTY
  }

  @Option(
      names = "--jobs",
      split = ",",
      defaultValue = SIX_JOBS + ",tpch",
      description =
          "Default: ${DEFAULT-VALUE}. Also repartition-x10 and small-blocks-x10; or from-disk"
              + " alone, which gives CPU seconds for each GiB fetched.")
  List<String> jobs = new ArrayList<>();

  @Option(
      names = "--variants",
      split = ",",
      defaultValue = "stock,tuned,busbar",
      description = "Default: ${DEFAULT-VALUE}. Also netty, which is Busbar on Netty alone.")
  List<Variant> variants = new ArrayList<>();

  @Option(names = "--rounds", description = "Timed runs of each job. Default: ${DEFAULT-VALUE}.")
  int rounds = 5;

  @Option(
      names = "--warm-ups",
      description = "Runs of each job before those. Default: ${DEFAULT-VALUE}.")
  int warmUps = 2;

  @Mixin LayoutOptions layout = new LayoutOptions();

  @Option(names = "--executors", description = "Default: ${DEFAULT-VALUE}.")
  int executors = 2;

  @Option(names = "--slots", description = "Cores of each executor. Default: ${DEFAULT-VALUE}.")
  int slots = 1;

  @Option(
      names = "--heap",
      paramLabel = "GIB",
      description = "Of each executor. Default: ${DEFAULT-VALUE}.")
  int heapGib = 2;

  @Option(names = "--tpch-scale", description = "TPC-H scale factor. Default: ${DEFAULT-VALUE}.")
  double tpchScale = 0.1;

  @Option(names = "--floor", description = "Also time each job with its exchanges taken out.")
  boolean floor;

  @Option(names = "--conf", paramLabel = "KEY=VALUE", description = "A setting for every variant.")
  List<String> settings = new ArrayList<>();

  private final VariantApplications<Variant> applications = new VariantApplications<>();
  private final Map<String, String> answers = new HashMap<>();
  private final ShuffleReport report = new ShuffleReport(List.of(SIX_JOBS.split(",")));

  @Override
  public void run(ResultCollector results) throws IOException, InterruptedException {
    for (String job : jobs) {
      if (!report.isSynthetic(job) && !OTHER_JOBS.contains(job)) {
        throw new IllegalArgumentException("There is no job '" + job + "'. See --help.");
      }
    }
    if (rounds < 1 || warmUps < 0 || !variants.contains(Variant.BUSBAR)) {
      throw new IllegalArgumentException(
          "--rounds must be at least 1, --warm-ups at least 0, and --variants must name busbar.");
    }
    if (!(tpchScale >= 0.01 && tpchScale <= 100)) {
      throw new IllegalArgumentException("--tpch-scale must be from 0.01 to 100.");
    }
    if (executors < 2 || executors > 64 || slots < 1 || heapGib < 1) {
      throw new IllegalArgumentException(
          "--executors must be from 2 to 64, and --slots and --heap at least 1.");
    }
    layout.check();
    if (jobs.contains(FromDiskWorkload.NAME) && jobs.size() > 1) {
      throw new IllegalArgumentException(
          "The job from-disk has settings of its own, so name it alone.");
    }
    var size = new StandaloneCluster.Size(executors, slots, heapGib, variants.size());
    Installation installation = Installation.fromLauncher();
    Path folder = Files.createTempDirectory("busbar-");
    try (ProgressBar bar = new ProgressBar();
        Hosts hosts = layout.hosts(executors);
        StandaloneCluster cluster =
            new StandaloneCluster(installation, hosts, size, layout.service, folder)) {
      layout.delayLinks(hosts, executors, folder);
      bar.show(0, "starting Spark");
      for (Variant variant : EnumSet.copyOf(variants)) {
        applications.add(
            variant, cluster.submit(variant.name(), arguments(installation, variant, folder)));
      }
      applications.awaitReady();
      measure(bar);
      String paths = applications.ask(Variant.BUSBAR, "paths")[1];
      String memory = applications.ask(Variant.BUSBAR, "memory")[1];
      bar.clear();
      report.addTo(results);
      results.addNote("Busbar's bytes by path: " + paths + ".");
      results.addNote("Its memory at the end, by executor: " + memory + ".");

      if (layout.separateHosts && paths.matches(".*ucx/(?!tcp).*")) {
        throw new IOException("Between hosts, Busbar should have sent its bytes over TCP.");
      }
      if (variants.contains(Variant.NETTY)
          && !applications.ask(Variant.NETTY, "paths")[1].contains("netty")) {
        throw new IOException("The variant netty should have sent its bytes over Netty.");
      }
      applications.finish();
    } finally {
      applications.close();
    }
    LocalRun.delete(folder);
  }

  private void measure(ProgressBar bar) throws IOException, InterruptedException {
    List<Variant> order = new ArrayList<>(EnumSet.copyOf(variants));
    int step = 0;
    for (int round = -warmUps; round < rounds; round++) {
      for (String job : jobs) {
        bar.show(
            (double) step++ / jobs.size() / (warmUps + rounds),
            (round < 0 ? "warming up " : "timing ") + job);
        for (Variant variant : order) {
          String[] result = applications.ask(variant, job);
          if (!answers.computeIfAbsent(job, j -> result[1]).equals(result[1])) {
            throw new IOException(job + " gave different rows on " + variant + ".");
          }
          if (round >= 0) {
            report.add(job, variant.name().toLowerCase(Locale.ROOT), Double.parseDouble(result[0]));
          }
        }
        if (floor && report.isSynthetic(job)) {
          double seconds = Double.parseDouble(applications.ask(Variant.BUSBAR, job + " floor")[0]);
          if (round >= 0) {
            report.add(job, "floor", seconds);
          }
        }
      }
      Collections.rotate(order, 1);
    }
  }

  private List<String> arguments(Installation installation, Variant variant, Path folder)
      throws IOException {
    List<String> arguments =
        new ArrayList<>(List.of("--class", "io.busbar.bench.jobs.ShuffleBenchJob"));
    arguments.addAll(
        SubmitArguments.conf(
            "spark.executor.memory=" + heapGib + "g",
            "spark.ui.enabled=false",
            "spark.log.level=WARN",
            "spark.busbar.sql.enabled=false",
            KRYO));
    if (variant == Variant.TUNED) {
      arguments.addAll(SubmitArguments.conf(TUNED.split(" ")));
    }
    if (variant == Variant.NETTY) {
      arguments.addAll(SubmitArguments.conf("spark.busbar.transport=netty"));
    }
    if (jobs.contains(FromDiskWorkload.NAME)) {
      arguments.addAll(SubmitArguments.conf(FromDiskWorkload.SETTINGS.split(" ")));
    }
    arguments.addAll(SubmitArguments.conf(settings.toArray(String[]::new)));
    arguments.addAll(
        List.of(
            installation.toolsJar().toString(),
            folder.resolve("tpch").toString(),
            String.valueOf(tpchScale),
            String.valueOf(executors)));
    boolean hasBusbar = variant == Variant.BUSBAR || variant == Variant.NETTY;
    return hasBusbar ? installation.withBusbar(arguments) : arguments;
  }
}
