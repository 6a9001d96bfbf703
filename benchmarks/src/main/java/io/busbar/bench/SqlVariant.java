package io.busbar.bench;

import io.busbar.tools.launch.Installation;
import io.busbar.tools.launch.SubmitArguments;
import java.io.IOException;
import java.nio.file.Files;
import java.util.ArrayList;
import java.util.EnumSet;
import java.util.List;
import java.util.Locale;

/** The engines that the SQL and ETL benchmarks compare. Each has 2 GiB for an executor. */
enum SqlVariant {
  STOCK,
  TUNED,
  BUSBAR,
  COMET,
  /** Busbar that is not even ready to hand output over. */
  NO_COPIES,
  /** Busbar with two copies of each map output. */
  REPLICATED,
  /** Busbar with a copy in a folder on the local disk. */
  STORED,
  /** As {@link #STOCK}, and an executor is killed after each minute of timed work. */
  STOCK_KILLED,
  /** The same for {@link #REPLICATED}. */
  REPLICATED_KILLED;

  private static final String TUNED_SQL =
      "spark.sql.join.preferSortMergeJoin=false"
          + " spark.sql.adaptive.maxShuffledHashJoinLocalMapThreshold=64m"
          + " spark.sql.optimizer.runtime.bloomFilter.applicationSideScanSizeThreshold=0 "
          + "spark.sql.optimizer.runtime.bloomFilter.creationSideThreshold=100m";

  /**
   * Half of Comet's 2 GiB is off the heap, where its operators work. Its hash joins cannot spill,
   * so each may take all the memory that is free.
   */
  private static final String COMET_SETTINGS =
      "spark.plugins=org.apache.spark.CometPlugin spark.comet.exec.forceShuffledHashJoin=true"
          + " spark.shuffle.manager=org.apache.spark.sql.comet.execution.shuffle.CometShuffleManager"
          + " spark.executor.memory=1g spark.memory.offHeap.enabled=true"
          + " spark.memory.offHeap.size=1g spark.comet.exec.memoryPool=greedy_unified";

  /** Returns each of the variants once, but not Comet if the launcher could not install it. */
  static List<SqlVariant> installed(List<SqlVariant> variants, Installation installation) {
    return EnumSet.copyOf(variants).stream()
        .filter(variant -> variant != COMET || Files.exists(installation.comet()))
        .toList();
  }

  boolean losesExecutors() {
    return this == STOCK_KILLED || this == REPLICATED_KILLED;
  }

  /** The command line names a variant by this. */
  @Override
  public String toString() {
    return name().toLowerCase(Locale.ROOT).replace('_', '-');
  }

  /**
   * Returns spark-submit's arguments that run a job of the benchmarks' jar on this variant.
   *
   * @param settings each as KEY=VALUE; they override the variant's own
   */
  List<String> arguments(
      Installation installation, List<String> settings, String job, List<String> jobArguments)
      throws IOException {
    List<String> all =
        new ArrayList<>(
            List.of("spark.executor.memory=2g", "spark.ui.enabled=false", "spark.log.level=WARN"));
    if (this == TUNED) {
      all.addAll(List.of((ShuffleBenchCommand.TUNED + " " + TUNED_SQL).split(" ")));
    } else if (this == COMET) {
      all.addAll(List.of(COMET_SETTINGS.split(" ")));
      all.add("spark.driver.extraClassPath=" + installation.comet());
      all.add("spark.executor.extraClassPath=" + installation.comet());
    } else if (this == NO_COPIES) {
      all.add("spark.busbar.shuffle.copies.enabled=false");
    } else if (this == REPLICATED || this == REPLICATED_KILLED) {
      all.add("spark.busbar.shuffle.replication=2");
    } else if (this == STORED) {
      all.add("spark.busbar.shuffle.storage=file:" + System.getProperty("java.io.tmpdir"));
    }
    all.addAll(settings);
    List<String> arguments = new ArrayList<>(List.of("--class", job));
    arguments.addAll(SubmitArguments.conf(all.toArray(String[]::new)));
    arguments.add(installation.toolsJar().toString());
    arguments.addAll(jobArguments);
    return EnumSet.of(BUSBAR, NO_COPIES, REPLICATED, STORED, REPLICATED_KILLED).contains(this)
        ? installation.withBusbar(arguments)
        : arguments;
  }
}
