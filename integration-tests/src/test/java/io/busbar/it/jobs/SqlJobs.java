package io.busbar.it.jobs;

import static io.busbar.it.jobs.Driver.digest;

import io.busbar.bench.jobs.Tpcds;
import io.busbar.tools.jobs.Tpch;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import org.apache.spark.TaskContext;
import org.apache.spark.api.java.function.MapPartitionsFunction;
import org.apache.spark.scheduler.MapStatus;
import org.apache.spark.shuffle.sort.SortShuffleManager;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Encoders;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.execution.exchange.ShuffleExchangeExec;
import org.apache.spark.sql.functions;

public final class SqlJobs {
  public static final Job JOIN_AND_AGGREGATE = Job.of(SqlJobs::joinAndAggregate);
  public static final Job LARGE_ROWS = Job.of(SqlJobs::largeRows);
  public static final Job ROWS_WITHOUT_COLUMNS = Job.of(SqlJobs::rowsWithoutColumns);
  public static final Job SKEW_JOIN = Job.of(SqlJobs::skewJoin);
  public static final Job LOCAL_READ = Job.of(SqlJobs::localRead);
  public static final Job COALESCED_PARTITIONS = Job.of(SqlJobs::coalescedPartitions);
  public static final Job COALESCED_UNLIKE_PARTITIONS = Job.of(SqlJobs::coalescedUnlikePartitions);
  public static final Job BLOCKS_FETCHED = Job.of(SqlJobs::blocksFetched);
  public static final Job STATISTICS = Job.of(SqlJobs::statistics);
  public static final Job STREAMING = Job.of(SqlJobs::streaming);
  public static final Job LOAD_TPCH = Job.of(SqlJobs::loadTpch);
  public static final Job LOAD_TPCDS = Job.of(SqlJobs::loadTpcds);
  public static final Job TPCDS = Job.of(SqlJobs::tpcds);
  public static final Job TPCH = Job.of(SqlJobs::tpch);
  public static final Job HANDLE_WHEN_OFF_FOR_THE_SESSION =
      Job.of(SqlJobs::handleWhenOffForTheSession);

  private static final String ROWS =
      "(SELECT id, id % 1000 AS k, concat('a-row-of-text-', id) AS s, array(id, id * 2) AS a FROM"
          + " range(0, 200000, 1, 4))";

  private SqlJobs() {}

  static String joinAndAggregate(Driver driver) {
    return digest(
        driver
            .spark
            .sql(
                "SELECT /*+ MERGE(l) */ l.k, count(DISTINCT r.s), max(r.a) FROM "
                    + ROWS
                    + " l JOIN "
                    + ROWS
                    + " r ON l.id = r.id * 2 GROUP BY l.k ORDER BY l.k")
            .javaRDD()
            .zipWithIndex());
  }

  /** Has work for every planner rule. */
  static String filteredJoins(Driver driver) {
    return SqlRuleJobs.summary(
        SqlRuleJobs.summed(
            session(
                    driver,
                    "spark.sql.autoBroadcastJoinThreshold=-1",
                    "spark.busbar.sql.filters.waitThreshold=0")
                .sql(
                    "SELECT l.id % 30000, sum(length(r.s)) FROM "
                        + ROWS
                        + " l JOIN (SELECT id * 2 AS id, s FROM "
                        + ROWS
                        + ") r USING (id) SEMI JOIN (SELECT id FROM range(1000) WHERE id % 3 = 0)"
                        + " few ON l.k = few.id GROUP BY 1")));
  }

  static String largeRows(Driver driver) {
    return digest(
        driver
            .spark
            .sql("SELECT id, repeat(string(id), int(id * 500000)) FROM range(0, 12, 1, 2)")
            .repartition(3, functions.col("id"))
            .javaRDD());
  }

  static String rowsWithoutColumns(Driver driver) {
    return digest(driver.spark.range(0, 1000, 1, 3).select().repartition(2).javaRDD());
  }

  static String skewJoin(Driver driver) {
    return adaptive(
        driver,
        "SELECT /*+ MERGE(l) */ l.s, r.id FROM (SELECT if(id % 4 = 0, id % 500, 7) AS k, s FROM "
            + ROWS
            + ") l JOIN range(500) r ON l.k = r.id",
        "spark.sql.shuffle.partitions=20",
        "spark.sql.adaptive.autoBroadcastJoinThreshold=-1",
        "spark.sql.adaptive.skewJoin.skewedPartitionThresholdInBytes=300k",
        "spark.sql.adaptive.advisoryPartitionSizeInBytes=50k");
  }

  /** The join turns into a broadcast once its small side has been measured. */
  static String localRead(Driver driver) {
    return adaptive(
        driver,
        "SELECT l.s FROM "
            + ROWS
            + " l JOIN (SELECT * FROM range(9000) WHERE id % 10 = 0) r ON l.k = r.id",
        "spark.sql.autoBroadcastJoinThreshold=-1",
        "spark.sql.adaptive.autoBroadcastJoinThreshold=1m");
  }

  /** Returns how many partitions adaptive execution makes of 200. */
  static int coalescedPartitions(Driver driver) {
    SparkSession session =
        session(
            driver,
            "spark.sql.shuffle.partitions=200",
            "spark.sql.adaptive.coalescePartitions.parallelismFirst=false",
            "spark.sql.adaptive.advisoryPartitionSizeInBytes=400k",
            "spark.sql.adaptive.coalescePartitions.minPartitionSize=1k");
    return session.sql("SELECT * FROM " + ROWS + " DISTRIBUTE BY id").rdd().getNumPartitions();
  }

  /** The same for 8, of which the first has strings that are all alike, and the others hashes. */
  static int coalescedUnlikePartitions(Driver driver) {
    SparkSession session =
        session(
            driver,
            "spark.sql.shuffle.partitions=8",
            "spark.sql.adaptive.coalescePartitions.parallelismFirst=false",
            "spark.sql.adaptive.advisoryPartitionSizeInBytes=3m");
    return session
        .sql(
            "SELECT id, if(pmod(hash(id), 8) = 0, repeat('a', 128), sha2(string(id), 512))"
                + " FROM range(0, 160000, 1, 4) DISTRIBUTE BY id")
        .rdd()
        .getNumPartitions();
  }

  /** Returns the local and remote blocks that one task counts for 3 maps' 200 partitions. */
  static String blocksFetched(Driver driver) {
    // Spark sets it for a query, and never clears it.
    driver.context.setLocalProperty(
        SortShuffleManager.FETCH_SHUFFLE_BLOCKS_IN_BATCH_ENABLED_KEY(), null);
    Dataset<Row> rows =
        session(
                driver,
                "spark.sql.shuffle.partitions=200",
                "spark.sql.adaptive.coalescePartitions.parallelismFirst=false",
                "spark.sql.adaptive.fetchShuffleBlocksInBatch=" + driver.argument)
            .sql("SELECT * FROM range(0, 30000, 1, 3) DISTRIBUTE BY id");
    return rows.mapPartitions(
            (MapPartitionsFunction<Row, String>)
                all -> {
                  all.forEachRemaining(row -> {});
                  var read = TaskContext.get().taskMetrics().shuffleReadMetrics();
                  return List.of(
                          read.localBlocksFetched()
                              + " local, "
                              + read.remoteBlocksFetched()
                              + " remote")
                      .iterator();
                },
            Encoders.STRING())
        .collectAsList()
        .toString();
  }

  /**
   * Returns the size that the exchange reports to adaptive execution, and each map's row checksum.
   */
  static String statistics(Driver driver) {
    SparkSession session =
        session(
            driver,
            "spark.sql.adaptive.enabled=false",
            "spark.sql.shuffle.orderIndependentChecksum.enabled=true");
    var exchange =
        (ShuffleExchangeExec)
            session
                .sql("SELECT * FROM " + ROWS + " DISTRIBUTE BY k")
                .queryExecution()
                .executedPlan();
    session.withActive(() -> exchange.execute().count());
    List<Long> checksums =
        Arrays.stream(Inspect.statuses(exchange.shuffleDependency()))
            .map(MapStatus::checksumValue)
            .toList();
    return exchange.metrics().apply("dataSize").value() + " bytes, checksums " + checksums;
  }

  static String streaming(Driver driver) throws Exception {
    Path folder = Files.createTempDirectory(Path.of("."), "stream").toAbsolutePath();
    driver.spark.range(0, 3000, 1, 2).write().parquet(folder.resolve("in").toString());
    String table = "counts" + System.nanoTime();
    driver
        .spark
        .readStream()
        .schema("id long")
        .option("maxFilesPerTrigger", 1)
        .parquet(folder.resolve("in").toString())
        .groupBy(functions.expr("id % 17"))
        .count()
        .writeStream()
        .format("memory")
        .queryName(table)
        .outputMode("complete")
        .option("checkpointLocation", folder.resolve("state").toString())
        .trigger(org.apache.spark.sql.streaming.Trigger.AvailableNow())
        .start()
        .awaitTermination();
    return digest(driver.spark.table(table).javaRDD());
  }

  static boolean loadTpch(Driver driver) {
    Tpch.load(driver.spark, 0.02, Path.of("tpch").toAbsolutePath());
    return true;
  }

  static boolean loadTpcds(Driver driver) {
    Tpcds.load(driver.spark, 0.01, Path.of("tpcds").toAbsolutePath());
    return true;
  }

  /** The argument is the query's name, and then the jar that has it. */
  static String tpcds(Driver driver) throws IOException {
    String[] words = driver.argument.split(" ", 2);
    List<String> rows = Tpcds.run(driver.spark, Path.of(words[1]), words[0]);
    return rows.size() + " rows, hash " + rows.hashCode();
  }

  static String tpch(Driver driver) throws IOException {
    List<String> rows = Tpch.run(driver.spark, Integer.parseInt(driver.argument));
    return rows.size() + " rows, hash " + rows.hashCode();
  }

  /** Returns the kind of handle that a session gets which has switched Busbar off. */
  static String handleWhenOffForTheSession(Driver driver) {
    SparkSession session =
        session(driver, "spark.sql.adaptive.enabled=false", "spark.busbar.shuffle.enabled=False");
    return session.withActive(
        () ->
            ((ShuffleExchangeExec)
                    session
                        .sql("SELECT * FROM range(9) DISTRIBUTE BY id")
                        .queryExecution()
                        .executedPlan())
                .shuffleDependency()
                .shuffleHandle()
                .getClass()
                .getSimpleName());
  }

  /** Returns the digest, and the kinds of shuffle read in the final plan. */
  private static String adaptive(Driver driver, String query, String... settings) {
    Dataset<Row> result = session(driver, settings).sql(query);
    List<String> rows = result.collectAsList().stream().map(Row::toString).sorted().toList();
    String plan = result.queryExecution().executedPlan().toString();
    return rows.size()
        + " rows, hash "
        + rows.hashCode()
        + ", "
        + Pattern.compile("AQEShuffleRead [a-z ]+")
            .matcher(plan)
            .results()
            .map(MatchResult::group)
            .sorted()
            .toList();
  }

  private static SparkSession session(Driver driver, String... settings) {
    SparkSession session = driver.spark.newSession();
    Arrays.stream(settings)
        .map(setting -> setting.split("=", 2))
        .forEach(pair -> session.conf().set(pair[0], pair[1]));
    return session;
  }
}
