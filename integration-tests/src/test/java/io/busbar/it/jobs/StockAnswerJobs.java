package io.busbar.it.jobs;

import static org.apache.spark.sql.functions.count;
import static org.apache.spark.sql.functions.lit;
import static org.apache.spark.sql.functions.monotonically_increasing_id;
import static org.apache.spark.sql.functions.spark_partition_id;

import java.io.File;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;
import org.apache.spark.api.java.function.FilterFunction;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Observation;
import org.apache.spark.sql.Row;
import org.apache.spark.util.LongAccumulator;

/**
 * Programs that see more of a query than its rows. An argument is as for {@link SqlRuleJobs}, and
 * its last statement is that query.
 */
public final class StockAnswerJobs {
  public static final Job PARTITIONS = Job.of(StockAnswerJobs::partitions);
  public static final Job CHECKPOINT = Job.of(StockAnswerJobs::checkpoint);
  public static final Job OBSERVED = Job.of(StockAnswerJobs::observed);
  public static final Job CALLS = Job.of(StockAnswerJobs::calls);
  public static final Job FILES = Job.of(StockAnswerJobs::files);

  private StockAnswerJobs() {}

  /** Returns the rows that each way of telling partitions and order gives. */
  static List<String> partitions(Driver driver) {
    Dataset<Row> query = SqlRuleJobs.prepare(driver);
    return Stream.concat(
            Stream.concat(
                    Arrays.stream(query.randomSplit(new double[] {.5, .5}, 1)),
                    Stream.of(
                        query.sample(.3, 1),
                        query.withColumn("number", monotonically_increasing_id()),
                        query.limit(7),
                        withPartitions(query.localCheckpoint())))
                .map(rows -> SqlRuleJobs.summary(SqlRuleJobs.summed(rows))),
            Stream.of(Driver.digest(query.javaRDD().glom())))
        .toList();
  }

  /** Returns which rows share a partition once the query has been checkpointed. */
  static String checkpoint(Driver driver) {
    return SqlRuleJobs.summary(
        SqlRuleJobs.summed(withPartitions(SqlRuleJobs.prepare(driver).localCheckpoint())));
  }

  /** Joins the query to the view "other" on k, and returns how many of its rows were observed. */
  static String observed(Driver driver) throws Exception {
    var observation = new Observation("rows");
    long joined = joinedToOther(SqlRuleJobs.prepare(driver).observe(observation, count(lit(1))));
    var values = new FutureTask<>(() -> observation.getAsJava().values());
    new Thread(values).start();
    return joined + " of " + values.get(30, TimeUnit.SECONDS);
  }

  /** As above, but returns how often a function was called. */
  static String calls(Driver driver) {
    LongAccumulator calls = driver.context.sc().longAccumulator();
    FilterFunction<Row> counting =
        row -> {
          calls.add(1);
          return true;
        };
    // The shuffle puts the function where a filter could pass it.
    Dataset<Row> counted = SqlRuleJobs.prepare(driver).repartition(2).filter(counting);
    return joinedToOther(counted) + " of " + calls.sum();
  }

  /** Writes the query to Parquet, and returns the number of files and their bytes. */
  static String files(Driver driver) {
    File folder = new File("written").getAbsoluteFile();
    SqlRuleJobs.prepare(driver).write().mode("overwrite").parquet(folder.toString());
    File[] files = folder.listFiles(file -> file.getName().endsWith(".parquet"));
    return files.length + " " + Arrays.stream(files).mapToLong(File::length).sum();
  }

  private static long joinedToOther(Dataset<Row> rows) {
    return rows.join(rows.sparkSession().table("other"), "k").count();
  }

  private static Dataset<Row> withPartitions(Dataset<Row> rows) {
    return rows.withColumn("partition", spark_partition_id());
  }
}
