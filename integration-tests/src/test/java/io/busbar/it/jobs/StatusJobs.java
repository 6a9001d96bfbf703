package io.busbar.it.jobs;

import io.busbar.collectives.ReduceOp;
import io.busbar.collectives.spark.BarrierCollectives;
import io.busbar.plugin.internal.BusbarDriverPlugin;
import io.busbar.plugin.internal.status.LiveStatusStore;
import io.busbar.plugin.internal.status.Report;
import io.busbar.plugin.internal.status.ShuffleMetrics;
import io.busbar.tools.jobs.ExecutorQuery;
import java.lang.management.ManagementFactory;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import javax.management.ObjectName;
import org.slf4j.LoggerFactory;

/** Gives Busbar's tab and metrics something of each kind to show. */
public final class StatusJobs {
  public static final Job DO_EVERYTHING = Job.of(StatusJobs::doEverything);
  public static final Job SIMULATE_A_CLUSTER = Job.of(StatusJobs::simulateACluster);
  public static final Job EXECUTORS_GAUGE = Job.of(StatusJobs::executorsGauge);

  static final String HTML = "<img src=x onerror=document.title=1><b>bold</b>";
  private static final int CALLS = 3;

  private StatusJobs() {}

  /** Returns the UI's address. */
  static String doEverything(Driver driver) throws Exception {
    ExecutorQuery.ask(driver.context, driver.executors(), () -> 0);
    FaultJobs.unharmed(driver);
    driver
        .spark
        .sql(
            "SELECT * FROM (SELECT id % 1000 AS k FROM range(0, 20000, 1, 2))"
                + " JOIN (SELECT id * 10 AS k FROM range(0, 1000, 1, 2) WHERE id < 100) USING (k)")
        .count();
    BarrierCollectives.mapPartitions(
            driver.context.parallelize(List.of(), 2),
            (comm, none) -> comm.allGatherObjects("text").iterator())
        .count();
    driver.context.setJobDescription(HTML);
    BarrierCollectives.mapPartitions(
            driver.context.parallelize(List.of(), 2),
            (comm, none) -> {
              for (int call = 0; call < CALLS; call++) {
                Thread.sleep(comm.rank() * 700L);
                comm.allReduce(new double[128], ReduceOp.SUM);
              }
              return List.of().iterator();
            })
        .count();
    BusbarDriverPlugin.fallbacksOf(driver.context.sc())
        .warn(LoggerFactory.getLogger(StatusJobs.class), "A reason with " + HTML);
    Driver.await(
        "the driver has heard of it",
        () -> jmx("total.collectives.allReduce.calls") == 2 * CALLS && jmx("total.fallbacks") > 0);
    return driver.spark.sparkContext().uiWebUrl().get();
  }

  /** Reports to the driver as 500 executors would, of which one is late to every call. */
  static String simulateACluster(Driver driver) throws InterruptedException {
    LiveStatusStore status = BusbarDriverPlugin.of(driver.context.sc()).orElseThrow().status();
    var random = new SplittableRandom(1);
    for (long round = 1; round <= 4; round++) {
      for (int id = 2; id < 500; id++) {
        var shuffles = new ShuffleMetrics();
        for (int peer = 0; peer < 500; peer++) {
          shuffles.addSent(
              99, "netty", "executor " + peer, random.nextLong(peer == 300 ? 20_000 : 1000));
        }
        var metrics =
            Map.of(
                "bytes.shuffle.netty",
                round << 18,
                "memory.heldBytes",
                (round * id) << 8,
                "spilledBytes",
                0L);
        var rank =
            new Report.Rank(
                999,
                0,
                "simulated",
                id,
                id == 321 ? 1 : random.nextLong(4_000_000_000L, 5_000_000_000L));
        status.accept(
            new Report(
                "executor " + id,
                "host-" + id,
                metrics,
                Map.of("A shared reason", 1L),
                List.of(rank)),
            shuffles);
      }
      Thread.sleep(1500);
    }
    return "";
  }

  static Collection<Long> executorsGauge(Driver driver) {
    String name = driver.argument;
    return ExecutorQuery.ask(driver.context, driver.executors(), () -> jmx(name)).values();
  }

  private static long jmx(String gauge) throws Exception {
    var server = ManagementFactory.getPlatformMBeanServer();
    for (ObjectName found :
        server.queryNames(new ObjectName("metrics:name=*BusbarPlugin." + gauge + ",*"), null)) {
      return (Long) server.getAttribute(found, "Value");
    }
    return -1;
  }
}
