package io.busbar.it.jobs;

import io.busbar.collectives.ReduceOp;
import io.busbar.collectives.spark.BarrierCollectives;
import io.busbar.plugin.internal.DriverSide;
import io.busbar.tools.jobs.OnExecutors;
import java.lang.management.ManagementFactory;
import java.util.Collection;
import java.util.List;
import javax.management.ObjectName;
import org.slf4j.LoggerFactory;

/** Gives Busbar's tab and metrics something of each kind to show. */
final class StatusJobs {
  static final String HTML = "<img src=x onerror=document.title=1><b>bold</b>";
  private static final int CALLS = 3;

  private StatusJobs() {}

  /** Returns the UI's address. */
  static String doEverything(Driver driver) throws Exception {
    OnExecutors.ask(driver.context, driver.executors(), () -> 0);
    FaultJobs.unharmed(driver);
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
    DriverSide.fallbacksOf(driver.context.sc())
        .warn(LoggerFactory.getLogger(StatusJobs.class), "A reason with " + HTML);
    Driver.await(
        "the driver has heard of it",
        () -> jmx("total.collectives.allReduce.calls") == 2 * CALLS && jmx("total.fallbacks") > 0);
    return driver.spark.sparkContext().uiWebUrl().get();
  }

  static Collection<Long> executorsGauge(Driver driver) {
    String name = driver.argument;
    return OnExecutors.ask(driver.context, driver.executors(), () -> jmx(name)).values();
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
