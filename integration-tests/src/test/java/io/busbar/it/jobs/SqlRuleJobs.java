package io.busbar.it.jobs;

import java.util.Arrays;
import java.util.List;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;
import org.apache.spark.TaskContext;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.api.java.UDF1;
import org.apache.spark.sql.execution.ExplainMode;
import org.apache.spark.sql.types.DataTypes;

/**
 * Queries for the planner rules. An argument is settings and statements, with semicolons between.
 */
public final class SqlRuleJobs {
  public static final Job ROWS = Job.of(SqlRuleJobs::rows);
  public static final Job ORDERED_ROWS = Job.of(SqlRuleJobs::orderedRows);
  public static final Job PLAN = Job.of(SqlRuleJobs::plan);
  public static final Job SET = Job.of(SqlRuleJobs::set);
  public static final Job DISCARD = Job.of(SqlRuleJobs::discard);
  public static final Job FIRST_VALUE = Job.of(SqlRuleJobs::firstValue);
  public static final Job ROWS_AFTER_A_KILL = Job.of(SqlRuleJobs::rowsAfterAKill);
  public static final Job ROWS_OF_RDD = Job.of(SqlRuleJobs::rowsOfRdd);
  public static final Job CANCEL = Job.of(SqlRuleJobs::cancel);

  private SqlRuleJobs() {}

  /** Returns the last statement's rows, as a digest that ignores their order. */
  static String rows(Driver driver) {
    return digest(prepare(driver).collectAsList().stream().map(Row::toString).sorted().toList());
  }

  static String orderedRows(Driver driver) {
    return digest(prepare(driver).collectAsList().stream().map(Row::toString).toList());
  }

  /** Runs the last statement, and returns the plan that it ran by. */
  static String plan(Driver driver) {
    Dataset<Row> query = prepare(driver);
    query.collectAsList();
    // Lineage tools ask for these forms.
    query.queryExecution().executedPlan().toJSON();
    query.queryExecution().explainString(ExplainMode.fromString("formatted"));
    return query
        .queryExecution()
        .executedPlan()
        .toString()
        .replaceAll("(?s)== Initial Plan ==.*", "");
  }

  /** Changes a setting of the session that other classes' jobs use. */
  static long set(Driver driver) {
    return driver.spark.sql("SET " + driver.argument).collectAsList().size();
  }

  /** Writes the last statement's rows to a table of the second version of Spark's data sources. */
  static boolean discard(Driver driver) {
    prepare(driver).write().format("noop").mode("append").save();
    return true;
  }

  static String firstValue(Driver driver) {
    return String.valueOf(prepare(driver).collectAsList().get(0).get(0));
  }

  /**
   * Kills the executor that reads the last stage's first partition, so that map tasks run again.
   */
  static String rowsAfterAKill(Driver driver) {
    return Driver.digest(
        prepare(driver)
            .javaRDD()
            .mapPartitions(
                rows -> FaultJobs.strikeOnce(rows, 0, () -> Runtime.getRuntime().halt(1))));
  }

  static String rowsOfRdd(Driver driver) {
    return Driver.digest(prepare(driver).javaRDD());
  }

  /**
   * Cancels a query once its first job runs. Returns the jobs that it had, and those still running.
   */
  static String cancel(Driver driver) throws Exception {
    Dataset<Row> query = prepare(driver);
    var run =
        new FutureTask<>(
            () -> {
              driver.context.setJobGroup("cancelled", "", true);
              return query.collectAsList();
            });
    new Thread(run).start();
    var jobs = driver.context.statusTracker();
    Driver.await("a job runs", () -> jobs.getJobIdsForGroup("cancelled").length > 0);
    Thread.sleep(1000);
    driver.context.cancelJobGroup("cancelled");
    try {
      return "It gave " + run.get(1, TimeUnit.MINUTES);
    } catch (ExecutionException cancelled) {
      Driver.await(
          "no task runs",
          () ->
              Arrays.stream(driver.context.sc().statusTracker().getExecutorInfos())
                  .allMatch(executor -> executor.numRunningTasks() == 0));
      return jobs.getJobIdsForGroup("cancelled").length
          + " jobs, "
          + jobs.getActiveJobIds().length
          + " running";
    }
  }

  private static Dataset<Row> prepare(Driver driver) {
    SparkSession session = driver.spark.newSession();
    // Both are declared to be deterministic.
    session
        .udf()
        .register("by_attempt", (UDF1<Long, Long>) key -> key + stageAttempt(), DataTypes.LongType);
    session.udf().register("slowly", (UDF1<Long, Long>) SqlRuleJobs::slowly, DataTypes.LongType);
    Dataset<Row> last = null;
    for (String statement : driver.argument.split(";", -1)) {
      if (statement.startsWith("spark.")) {
        session.conf().set(statement.split("=", 2)[0], statement.split("=", 2)[1]);
      } else {
        last = session.sql(statement);
      }
    }
    return last;
  }

  /** A lost map task runs again in a later stage than at first. */
  private static long stageAttempt() {
    return 1_000_000L * Math.min(1, TaskContext.get().stageAttemptNumber());
  }

  private static long slowly(long key) throws InterruptedException {
    Thread.sleep(60_000);
    return key;
  }

  private static String digest(List<String> rows) {
    return rows.size() + " rows, hash " + rows.hashCode();
  }
}
