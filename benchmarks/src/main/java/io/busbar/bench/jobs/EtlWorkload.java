package io.busbar.bench.jobs;

import io.busbar.tools.jobs.EtlData;
import io.busbar.tools.jobs.EtlQueries;
import io.busbar.tools.jobs.RowHash;
import io.busbar.tools.launch.LocalRun;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;

/**
 * The steps of the ETL benchmark, for any session.
 *
 * <pre>{@code
 * EtlWorkload.load(spark, 5_000_000, data);
 * EtlWorkload.prepare(spark, "write", scratch);  // not timed
 * EtlWorkload.run(spark, "write", scratch);      // timed
 * }</pre>
 */
public final class EtlWorkload {
  public static final String SCAN = "scan";
  public static final String WRITE = "write";

  /** Needs a session with Delta's extension and catalog. */
  public static final String MERGE = "merge";

  public static final String TERASORT = "terasort";

  /** The shuffle benchmark's job "sort", whose size is fixed. */
  public static final String TERASORT_RDD = "terasort-rdd";

  /** The nine queries of {@link EtlQueries}, and then the other steps. */
  public static final List<String> STEPS =
      Stream.concat(
              EtlQueries.NAMES.stream(), Stream.of(SCAN, WRITE, MERGE, TERASORT, TERASORT_RDD))
          .toList();

  private EtlWorkload() {}

  /** Generates the tables that are not yet in the folder, and makes a view of each. */
  public static void load(SparkSession spark, long rows, Path folder) {
    load(spark, rows, folder, STEPS);
  }

  /** Loads only the tables that these steps read. */
  static void load(SparkSession spark, long rows, Path folder, List<String> steps) {
    Path tables = folder.resolve("etl-" + rows);
    if (!List.of(TERASORT, TERASORT_RDD).containsAll(steps)) {
      loadTable(spark, tables, "events", () -> EtlData.events(spark, rows));
    }
    if (steps.contains("left-join")) {
      loadTable(spark, tables, "users", () -> EtlData.users(spark, rows));
    }
    if (steps.contains(MERGE)) {
      loadTable(spark, tables, "changes", () -> EtlData.changes(spark, rows));
    }
    if (steps.contains(TERASORT)) {
      loadTable(spark, tables, "records", () -> new ShuffleWorkloads(spark).sortRecords(rows));
    }
  }

  static void loadTable(SparkSession spark, Path tables, String name, Supplier<Dataset<Row>> rows) {
    Path files = tables.resolve(name);
    if (!Files.exists(files.resolve("_SUCCESS"))) {
      rows.get().write().mode("overwrite").parquet(files.toUri().toString());
    }
    spark.read().parquet(files.toUri().toString()).createOrReplaceTempView(name);
  }

  /** Returns the rows of one of the nine queries, of {@link #SCAN} or of {@link #TERASORT}. */
  public static Dataset<Row> query(SparkSession spark, String step) {
    return switch (step) {
      case SCAN -> spark.table("events");
      case TERASORT -> spark.table("records").orderBy("key");
      default -> EtlQueries.query(spark, step);
    };
  }

  /** Deletes what the step last wrote, and restores the table that {@link #MERGE} changes. */
  public static void prepare(SparkSession spark, String step, Path scratch) throws IOException {
    if (Files.exists(scratch.resolve(step))) {
      LocalRun.delete(scratch.resolve(step));
    }
    if (step.equals(MERGE)) {
      DeltaMerge.createTarget(spark, scratch.resolve("before-merge"), scratch.resolve(MERGE));
    }
  }

  /** Runs a step into its sink. Each run of {@link #MERGE} must follow a {@link #prepare}. */
  public static void run(SparkSession spark, String step, Path scratch) throws IOException {
    switch (step) {
      case WRITE ->
          spark
              .table("events")
              .write()
              .mode("overwrite")
              .partitionBy("country")
              .parquet(scratch.resolve(WRITE).toUri().toString());
      case MERGE -> DeltaMerge.run(spark, scratch.resolve(MERGE));
      case TERASORT_RDD -> new ShuffleWorkloads(spark).run("sort");
      default -> query(spark, step).write().format("noop").mode("overwrite").save();
    }
  }

  /**
   * Runs a step, and returns a hash of its rows, or of the table that it wrote. The order of the
   * rows counts only where the step asks for one.
   */
  public static long hash(SparkSession spark, String step, Path scratch) throws IOException {
    return switch (step) {
      case WRITE -> {
        run(spark, step, scratch);
        yield RowHash.of(spark.read().parquet(scratch.resolve(WRITE).toUri().toString()));
      }
      case MERGE -> {
        run(spark, step, scratch);
        yield RowHash.of(DeltaMerge.target(spark, scratch.resolve(MERGE)));
      }
      case TERASORT_RDD -> new ShuffleWorkloads(spark).run("sort");
      case "order-by", TERASORT -> RowHash.inOrder(query(spark, step));
      default -> RowHash.of(query(spark, step));
    };
  }
}
