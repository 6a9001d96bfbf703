package io.busbar.tools;

import static java.util.Objects.requireNonNull;

import io.busbar.tools.cluster.Child;
import io.busbar.tools.cluster.Hosts;
import io.busbar.tools.cluster.StandaloneCluster;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.EnumMap;
import java.util.EnumSet;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

/**
 * Runs an application for each variant on one cluster, with the same cores and memory. Only one
 * works at a time, and they take turns job by job, so that a noisy machine slows all alike.
 */
@Command(
    name = "shuffle",
    description = "Times jobs on stock Spark, tuned stock Spark and Busbar, interleaved.")
final class ShuffleBenchCommand implements Callable<Integer> {
  private static final Duration JOB_TIMEOUT = Duration.ofMinutes(20);
  private static final String SIX_JOBS = "repartition,join,aggregate,sort,small-blocks,wide";
  private static final Set<String> OTHER_JOBS =
      Set.of("tpch", "repartition-x10", "small-blocks-x10");

  enum Variant {
    STOCK,
    TUNED,
    BUSBAR
  }

  @Option(
      names = "--jobs",
      split = ",",
      defaultValue = SIX_JOBS + ",tpch",
      description = "Default: ${DEFAULT-VALUE}. Also repartition-x10 and small-blocks-x10.")
  List<String> jobs = new ArrayList<>();

  @Option(
      names = "--variants",
      split = ",",
      defaultValue = "stock,tuned,busbar",
      description = "Default: ${DEFAULT-VALUE}.")
  List<Variant> variants = new ArrayList<>();

  @Option(names = "--rounds", description = "Timed runs of each job. Default: ${DEFAULT-VALUE}.")
  int rounds = 5;

  @Option(
      names = "--warm-ups",
      description = "Runs of each job before those. Default: ${DEFAULT-VALUE}.")
  int warmUps = 2;

  @Option(
      names = "--two-hosts",
      description = "Put the executors in separate namespaces. Needs root.")
  boolean twoHosts;

  @Option(names = "--tpch-scale", description = "TPC-H scale factor. Default: ${DEFAULT-VALUE}.")
  double tpchScale = 0.1;

  @Option(names = "--service", description = "Turn the external shuffle service on.")
  boolean service;

  @Option(names = "--floor", description = "Also time each job with its exchanges taken out.")
  boolean floor;

  @Option(names = "--conf", paramLabel = "KEY=VALUE", description = "A setting for every variant.")
  List<String> settings = new ArrayList<>();

  private final Map<Variant, Child> applications = new EnumMap<>(Variant.class);
  private final Map<String, String> answers = new HashMap<>();
  private final ShuffleReport report = new ShuffleReport(List.of(SIX_JOBS.split(",")));

  @Override
  public Integer call() throws IOException, InterruptedException {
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
    Installation installation = Installation.fromLauncher();
    Path folder = Files.createTempDirectory("busbar-");
    try (ProgressBar bar = new ProgressBar();
        Hosts hosts = twoHosts ? Hosts.separate(3) : Hosts.single();
        StandaloneCluster cluster =
            new StandaloneCluster(installation, hosts, variants.size(), service, folder)) {
      bar.show(0, "starting Spark");
      for (Variant variant : EnumSet.copyOf(variants)) {
        applications.put(
            variant, cluster.submit(variant.name(), arguments(installation, variant, folder)));
      }
      for (Variant variant : applications.keySet()) {
        ask(variant, "ready");
      }
      measure(bar);
      String paths = ask(Variant.BUSBAR, "paths")[1];
      String memory = ask(Variant.BUSBAR, "memory")[1];
      bar.clear();
      System.out.println(
          report
              + "\n\nBusbar's bytes by path: "
              + paths
              + "\nIts memory now, by executor: "
              + memory);
      if (twoHosts
          && (paths.matches(".*ucx/(?!tcp).*")
              || (installation.ucx() != null && !paths.contains("ucx/tcp")))) {
        throw new IOException("Between two hosts, Busbar's lane should have been UCX's TCP.");
      }
      for (Child application : applications.values()) {
        application.finish(JOB_TIMEOUT);
      }
    } finally {
      applications.values().forEach(Child::close);
    }
    LocalRun.delete(folder);
    return 0;
  }

  private void measure(ProgressBar bar) throws IOException, InterruptedException {
    List<Variant> order = new ArrayList<>(applications.keySet());
    int step = 0;
    for (int round = -warmUps; round < rounds; round++) {
      for (String job : jobs) {
        bar.show(
            (double) step++ / jobs.size() / (warmUps + rounds),
            (round < 0 ? "warming up " : "timing ") + job);
        for (Variant variant : order) {
          String[] result = ask(variant, job);
          if (!answers.computeIfAbsent(job, j -> result[1]).equals(result[1])) {
            throw new IOException(job + " gave different rows on " + variant + ".");
          }
          if (round >= 0) {
            report.add(job, variant.name().toLowerCase(Locale.ROOT), Double.parseDouble(result[0]));
          }
        }
        if (floor && report.isSynthetic(job)) {
          double seconds = Double.parseDouble(ask(Variant.BUSBAR, job + " floor")[0]);
          if (round >= 0) {
            report.add(job, "floor", seconds);
          }
        }
      }
      Collections.rotate(order, 1);
    }
  }

  /** Returns the seconds that a request took, and its answer. */
  private String[] ask(Variant variant, String request) throws IOException, InterruptedException {
    Child application = requireNonNull(applications.get(variant));
    application.writeLine(request);
    for (var line = application.readLine(JOB_TIMEOUT);
        line.isPresent();
        line = application.readLine(JOB_TIMEOUT)) {
      if (line.get().startsWith("result\t")) {
        return line.get().substring("result\t".length()).split("\t", 2);
      }
    }
    throw application.failure("failed in " + request);
  }

  private List<String> arguments(Installation installation, Variant variant, Path folder)
      throws IOException {
    List<String> arguments =
        new ArrayList<>(
            List.of("--class", "io.busbar.tools.jobs.ShuffleBenchJob", "--executor-memory", "2g"));
    arguments.addAll(
        SubmitArguments.conf(
            "spark.ui.enabled=false",
            "spark.log.level=WARN",
            "spark.serializer=org.apache.spark.serializer.KryoSerializer"));
    if (variant == Variant.TUNED) {
      arguments.addAll(
          SubmitArguments.conf(
              "spark.shuffle.compress=false", "spark.shuffle.sort.bypassMergeThreshold=1",
              "spark.shuffle.file.buffer=1m", "spark.shuffle.checksum.enabled=false"));
    }
    arguments.addAll(SubmitArguments.conf(settings.toArray(String[]::new)));
    arguments.addAll(
        List.of(
            installation.toolsJar().toString(),
            folder.resolve("tpch").toString(),
            String.valueOf(tpchScale)));
    return variant == Variant.BUSBAR ? installation.withBusbar(arguments) : arguments;
  }
}
