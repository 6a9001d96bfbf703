package io.busbar.tools.jobs;

import io.busbar.plugin.internal.BusbarExecutorPlugin;
import io.busbar.shuffle.internal.ShuffleSettings;
import io.busbar.tools.cli.ProgressBar;
import io.busbar.tools.cli.TextTable;
import java.util.List;
import java.util.Locale;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.atomic.AtomicInteger;
import org.apache.spark.HashPartitioner;
import org.apache.spark.SparkConf;
import org.apache.spark.TaskContext;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.scheduler.SparkListener;
import org.apache.spark.scheduler.SparkListenerTaskEnd;
import scala.Tuple2;

/**
 * The demo's second application, which keeps two copies of its shuffle output. An executor is
 * killed between the stages of a job, without and with Busbar.
 */
public final class KilledExecutorDemoJob {
  private static final int EXECUTORS = 2;
  private static final int MAPS = 12;
  private static final int ROWS_PER_SCALE = 2_000_000;

  private KilledExecutorDemoJob() {}

  public static void main(String[] args) throws TimeoutException {
    long rows = (long) (ROWS_PER_SCALE * Double.parseDouble(args[0]));
    var mapTasks = new AtomicInteger();
    try (var spark = new JavaSparkContext(new SparkConf().setAppName("Busbar demo"))) {
      spark
          .sc()
          .addSparkListener(
              new SparkListener() {
                @Override
                public void onTaskEnd(SparkListenerTaskEnd end) {
                  if (end.taskInfo().successful() && end.taskType().equals("ShuffleMapTask")) {
                    mapTasks.incrementAndGet();
                  }
                }
              });
      var table = new TextTable(List.of("an executor is killed", "map tasks run again", "rows"));
      for (boolean withBusbar : List.of(false, true)) {
        ProgressBar.report(withBusbar ? 0.6 : 0.2, "killing an executor");
        spark.setLocalProperty(ShuffleSettings.ENABLED.key(), String.valueOf(withBusbar));
        long count = countAfterKill(spark, rows);
        if (count != rows) {
          throw new IllegalStateException("The job returned " + count + " of " + rows + " rows.");
        }
        spark.sc().listenerBus().waitUntilEmpty();
        table.add(
            List.of(
                withBusbar ? "with Busbar and two copies" : "without",
                (mapTasks.getAndSet(0) - MAPS) + " of " + MAPS,
                String.format(Locale.ROOT, "all %,d", count)));
      }
      ProgressBar.report(1, "done");
      System.out.println("\n" + table);
    }
  }

  /** The first reduce task ends its own executor, with no warning. The cluster replaces that. */
  private static long countAfterKill(JavaSparkContext spark, long rows) {
    ExecutorQuery.ask(spark, EXECUTORS, () -> BusbarExecutorPlugin.runtime() != null);
    return spark
        .sc()
        .range(0, rows, 1, MAPS)
        .toJavaRDD()
        .mapToPair(id -> new Tuple2<>((Long) id, "row " + id))
        .partitionBy(new HashPartitioner(4))
        .mapPartitions(
            records -> {
              TaskContext task = TaskContext.get();
              if (task.partitionId() + task.attemptNumber() + task.stageAttemptNumber() == 0) {
                Runtime.getRuntime().halt(1);
              }
              return records;
            })
        .count();
  }
}
