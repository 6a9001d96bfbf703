package io.busbar.bench;

import static io.busbar.bench.report.ResultTable.Cell.label;
import static io.busbar.bench.report.ResultTable.Cell.number;

import io.busbar.bench.report.ResultTable;
import io.busbar.bench.report.Samples;
import io.busbar.tools.launch.ChildProcess;
import io.busbar.tools.launch.Installation;
import io.busbar.tools.launch.LocalRun;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.jar.Attributes;
import java.util.jar.JarEntry;
import java.util.jar.JarOutputStream;
import java.util.jar.Manifest;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

@Command(
    name = "slots",
    description =
        "Compares the CPU time of an executor with 64 slots and with 2, and counts the locks that"
            + " tasks share.")
final class SlotsBenchCommand implements Benchmark {
  private static final String AGENT = "io.busbar.bench.jobs.SharedWriteCounter";
  private static final List<String> STEPS = List.of("repartition", "order-by", "groups");

  /** With the number of partitions. The same rows in more blocks show what a block costs. */
  private static final List<String> COUNTED =
      List.of("repartition 200", "repartition 2000", "order-by 200", "groups 200", "allreduce 1");

  private static final List<Integer> SLOTS = List.of(2, 64);

  @Option(
      names = "--rounds",
      description = "Timed runs of each case; with 0 it only counts. Default: ${DEFAULT-VALUE}.")
  int rounds = 3;

  @Option(names = "--rows", description = "The number of events. Default: ${DEFAULT-VALUE}.")
  long rows = 2_000_000;

  @Option(names = "--conf", paramLabel = "KEY=VALUE", description = "A Spark or Busbar setting.")
  List<String> settings = new ArrayList<>();

  @Override
  public void run(ResultCollector results) throws IOException, InterruptedException {
    if (rounds < 0 || rows < 1000) {
      throw new IllegalArgumentException("--rounds must be at least 0, and --rows at least 1000.");
    }
    Path folder = Files.createTempDirectory("busbar-");
    if (rounds > 0) {
      results.add(cpuTimes(folder));
    }
    results.add(sharedWrites(folder));
    LocalRun.delete(folder);
  }

  private ResultTable cpuTimes(Path folder) throws IOException, InterruptedException {
    var table =
        new ResultTable(
            "An executor's CPU time", List.of("step", "2 slots, s", "64 slots, s", "64 / 2"));
    try (var applications = new VariantApplications<Integer>()) {
      for (int slots : SLOTS) {
        applications.add(slots, start(new LocalRun.Cluster(1, slots, 2048), folder));
      }
      applications.awaitReady();
      for (String step : STEPS) {
        if (!applications.ask(2, "hash " + step)[0].equals(
            applications.ask(64, "hash " + step)[0])) {
          throw new IOException(step + " gave different rows with 2 slots and with 64.");
        }
        Samples[] seconds = inTurns(applications, "time " + step);
        table.add(
            List.of(
                label(step),
                seconds[0].toCell(),
                seconds[1].toCell(),
                number("%.2f", seconds[1].median() / seconds[0].median())));
      }
      applications.finish();
    }
    return table;
  }

  /** An extra first round only warms up. */
  private Samples[] inTurns(VariantApplications<Integer> applications, String request)
      throws IOException, InterruptedException {
    Samples[] seconds = {new Samples(), new Samples()};
    for (int run = 0; run < 2 * (rounds + 1); run++) {
      int turn = (run + run / 2) % 2;
      double taken = Double.parseDouble(applications.ask(SLOTS.get(turn), request)[0]);
      if (run >= 2) {
        seconds[turn].add(taken);
      }
    }
    return seconds;
  }

  private ResultTable sharedWrites(Path folder) throws IOException, InterruptedException {
    var table =
        new ResultTable(
            "Shared locks and atomic variables, on two executors with 16 slots",
            List.of("step", "blocks or calls", "writes", "for each", "the commonest"));
    String agent = "spark.executor.extraJavaOptions=-javaagent:" + writeAgent(folder);
    try (var application = new VariantApplications<String>()) {
      application.add(AGENT, start(new LocalRun.Cluster(2, 16, 2048), folder, agent));
      application.awaitReady();
      for (String step : COUNTED) {
        String[] counted = application.ask(AGENT, "count " + step);
        double units = Long.parseLong(counted[0]);
        double writes = Long.parseLong(counted[1]);
        table.add(
            List.of(
                label(step.split(" ", -1)[0]),
                number("%,.0f", units),
                number("%,.0f", writes),
                number("%.2f", writes / units),
                label(counted[2])));
      }
      application.finish();
    }
    return table;
  }

  /** Every application has the same tasks, whatever its slots. */
  private ChildProcess start(LocalRun.Cluster cluster, Path folder, String... more)
      throws IOException {
    List<String> all = new ArrayList<>(List.of("spark.default.parallelism=64"));
    all.addAll(List.of(more));
    all.addAll(settings);
    return LocalRun.start(
        cluster,
        all,
        List.of(
            "--class",
            "io.busbar.bench.jobs.SlotsBenchJob",
            Installation.fromLauncher().toolsJar().toString(),
            "" + cluster.executors(),
            "" + rows,
            folder.toString()),
        Files.createTempDirectory(folder, "application"));
  }

  /** An agent's jar joins the system's class path, so it must hold no other class. */
  private static Path writeAgent(Path folder) throws IOException {
    var manifest = new Manifest();
    manifest.getMainAttributes().put(Attributes.Name.MANIFEST_VERSION, "1.0");
    manifest.getMainAttributes().putValue("Premain-Class", AGENT);
    String entry = AGENT.replace('.', '/') + ".class";
    Path jar = folder.resolve("agent.jar");
    try (var out = new JarOutputStream(Files.newOutputStream(jar), manifest);
        InputStream code = ClassLoader.getSystemResourceAsStream(entry)) {
      out.putNextEntry(new JarEntry(entry));
      code.transferTo(out);
    }
    return jar;
  }
}
