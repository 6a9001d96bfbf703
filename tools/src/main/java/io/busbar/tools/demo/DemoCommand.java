package io.busbar.tools.demo;

import io.busbar.tools.cli.GlobalOptions;
import io.busbar.tools.launch.Installation;
import io.busbar.tools.launch.LocalRun;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.ParentCommand;

/**
 * {@code busbar demo}: runs {@code DemoJob} and {@code KilledExecutorDemoJob} on two local
 * executors.
 */
@Command(
    name = "demo",
    description =
        "Runs joins, deduplication, boosted trees and a training loop on two executors, without"
            + " and with Busbar. Then kills an executor in each.")
public final class DemoCommand implements Callable<Integer> {
  @Option(names = "--conf", paramLabel = "KEY=VALUE", description = "A Spark or Busbar setting.")
  List<String> settings = new ArrayList<>();

  @Option(
      names = "--scale",
      description = "TPC-H scale factor; the other data grows with it. Default: ${DEFAULT-VALUE}.")
  double scale = 0.5;

  @ParentCommand GlobalOptions global = new GlobalOptions();

  @Override
  public Integer call() throws IOException, InterruptedException {
    if (global.json()) {
      throw new IllegalArgumentException("The demo has no --json; bench has.");
    }
    if (!(scale >= 0.01 && scale <= 100)) {
      throw new IllegalArgumentException("--scale must be from 0.01 to 100.");
    }
    List<String> all = new ArrayList<>();
    if (!Installation.fromLauncher().gpuOptions().isEmpty()) {
      // Forces the sum onto the GPU. By default a gradient as small as the demo's is summed on
      // the host, which is quicker.
      all.add("spark.busbar.collectives.algorithm=ring");
    }
    all.addAll(settings);
    LocalRun.run(
        "io.busbar.tools.jobs.DemoJob",
        LocalRun.Cluster.of(2),
        all,
        List.of(String.valueOf(scale)),
        System.out::println);
    all.add(0, "spark.busbar.shuffle.replication=2");
    LocalRun.run(
        "io.busbar.tools.jobs.KilledExecutorDemoJob",
        LocalRun.Cluster.of(2),
        all,
        List.of(String.valueOf(scale)),
        System.out::println);
    return 0;
  }
}
