package io.busbar.it.jobs;

import io.busbar.it.jobs.programs.RowBasedSource;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;
import org.apache.spark.TaskContext;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.api.java.UDF1;
import org.apache.spark.sql.api.java.UDF2;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.execution.ExplainMode;
import org.apache.spark.sql.types.DataTypes;

/**
 * Queries for the planner rules. An argument is settings and statements, with semicolons between.
 * The name of a {@link RowBasedSource} among them makes that the view "v2".
 */
public final class SqlRuleJobs {
  public static final Job ROWS = Job.of(SqlRuleJobs::rows);
  public static final Job SUMMARY = Job.of(driver -> summary(summed(driver)));
  public static final Job ORDERED_ROWS = Job.of(SqlRuleJobs::orderedRows);
  public static final Job PLAN = Job.of(SqlRuleJobs::plan);
  public static final Job SET = Job.of(SqlRuleJobs::set);
  public static final Job DISCARD = Job.of(SqlRuleJobs::discard);
  public static final Job FIRST_VALUE = Job.of(SqlRuleJobs::firstValue);
  public static final Job SUMMARY_AFTER_A_KILL = Job.of(driver -> afterAKill(driver, () -> {}));
  public static final Job SUMMARY_AFTER_A_CHANGE = Job.of(SqlRuleJobs::afterAChange);
  public static final Job CANCEL = Job.of(SqlRuleJobs::cancel);

  private SqlRuleJobs() {}

  /** Returns the last statement's rows, as a digest that ignores their order. */
  static String rows(Driver driver) {
    return digest(prepare(driver).collectAsList().stream().map(Row::toString).sorted().toList());
  }

  /** Sums the last statement's rows up inside its query, so that nobody can tell their order. */
  private static Dataset<Row> summed(Driver driver) {
    return summed(prepare(driver));
  }

  static Dataset<Row> summed(Dataset<Row> rows) {
    return rows.selectExpr("count(*)", "sum(hash(*))");
  }

  static String summary(Dataset<Row> summed) {
    Row sums = summed.collectAsList().get(0);
    return sums.get(0) + " rows, hash " + sums.get(1);
  }

  static String orderedRows(Driver driver) {
    return digest(prepare(driver).collectAsList().stream().map(Row::toString).toList());
  }

  /** Sums the last statement up, and returns the plan that it ran by. */
  static String plan(Driver driver) {
    return finalPlan(summed(driver));
  }

  static String finalPlan(Dataset<Row> query) {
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
   * Writes the query's shuffles, and kills the executor that first reads its last one. Then map
   * tasks of every stage run again.
   */
  static String afterAKill(Driver driver, Executable meanwhile) throws Exception {
    JavaRDD<InternalRow> sums = summed(driver).queryExecution().toRdd().toJavaRDD();
    meanwhile.execute();
    return sums.mapPartitions(
            rows -> FaultJobs.injectOnce(rows, 0, () -> Runtime.getRuntime().halt(1)))
        .map(row -> row.getLong(0) + " rows, hash " + row.getLong(1))
        .collect()
        .get(0);
  }

  /** As above, but the text files in the folder "changing" get other digits before the kill. */
  private static String afterAChange(Driver driver) throws Exception {
    Path folder = Files.createDirectories(Path.of("changing").toAbsolutePath());
    for (int file = 0; file < 8; file++) {
      Files.writeString(folder.resolve(file + ".csv"), "10\n20\n");
    }
    driver.argument = driver.argument.replace("CHANGING", folder.toString());
    return afterAKill(
        driver,
        () -> {
          for (int file = 0; file < 8; file++) {
            Files.writeString(folder.resolve(file + ".csv"), "30\n40\n");
          }
        });
  }

  interface Executable {
    void execute() throws IOException;
  }

  /**
   * Cancels a query once its first job runs. Returns the jobs that it had, and those still running.
   */
  static String cancel(Driver driver) throws Exception {
    Dataset<Row> query = summed(driver);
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

  static Dataset<Row> prepare(Driver driver) {
    SparkSession session = driver.spark.newSession();
    session.udf().register("slowly", (UDF1<Long, Long>) SqlRuleJobs::slowly, DataTypes.LongType);
    session
        .udf()
        .register("late", (UDF2<Long, String, Long>) SqlRuleJobs::late, DataTypes.LongType);
    Dataset<Row> last = null;
    for (String statement : driver.argument.split(";", -1)) {
      if (statement.startsWith("UNSET ")) {
        session.conf().unset(statement.substring("UNSET ".length()));
      } else if (statement.startsWith("spark.")) {
        session.conf().set(statement.split("=", 2)[0], statement.split("=", 2)[1]);
      } else if (statement.startsWith("V2_")) {
        session
            .read()
            .format(RowBasedSource.class.getName())
            .option("source", statement)
            .load()
            .createOrReplaceTempView("v2");
      } else {
        last = session.sql(statement);
      }
    }
    return last;
  }

  /** Returns the key. It holds a task up at the key 0, if the setting spark.late has its name. */
  private static long late(long key, String name) throws InterruptedException {
    if (key == 0 && name.equals(TaskContext.get().getLocalProperty("spark.late"))) {
      Thread.sleep(700);
    }
    return key;
  }

  private static long slowly(long key) throws InterruptedException {
    Thread.sleep(60_000);
    return key;
  }

  private static String digest(List<String> rows) {
    return rows.size() + " rows, hash " + rows.hashCode();
  }
}
