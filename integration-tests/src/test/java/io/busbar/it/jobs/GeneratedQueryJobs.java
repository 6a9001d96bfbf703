package io.busbar.it.jobs;

import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;

/** Runs the queries of {@link QueryGenerator} with Busbar, and compares with stock's answers. */
public final class GeneratedQueryJobs {
  public static final Job CREATE_TABLES = Job.of(GeneratedQueryJobs::createTables);
  public static final Job COMPARE = Job.of(GeneratedQueryJobs::compare);

  private static final int THREADS = 2;

  /**
   * Stock's simplest plan: one task, which interprets its expressions. It shares no shuffle and no
   * generated code with the plan under test, and takes a fraction of its time.
   */
  private static final Map<String, String> REFERENCE =
      Map.of(
          "spark.busbar.sql.enabled", "false",
          "spark.busbar.shuffle.enabled", "false",
          "spark.sql.adaptive.enabled", "false",
          "spark.sql.autoBroadcastJoinThreshold", "-1",
          "spark.sql.shuffle.partitions", "1",
          "spark.sql.maxSinglePartitionBytes", String.valueOf(Long.MAX_VALUE),
          "spark.sql.codegen.wholeStage", "false",
          "spark.sql.codegen.factoryMode", "NO_CODEGEN");

  /** One thread's sessions. */
  private record Sessions(SparkSession stock, SparkSession busbar) {}

  private static final List<Sessions> SESSIONS = new ArrayList<>();

  private GeneratedQueryJobs() {}

  static boolean createTables(Driver driver) {
    SESSIONS.clear();
    for (int thread = 0; thread < THREADS; thread++) {
      SESSIONS.add(new Sessions(driver.spark.newSession(), driver.spark.newSession()));
    }
    List<Dataset<Row>> tables = QueryGenerator.tables(driver.spark);
    for (int table = 0; table < tables.size(); table++) {
      String name = "t" + table;
      String files = Path.of("generated", name).toAbsolutePath().toString();
      tables.get(table).write().parquet(files);
      for (Sessions sessions : SESSIONS) {
        sessions.busbar.read().parquet(files).createOrReplaceTempView(name);
        sessions
            .stock
            .read()
            .parquet(files)
            .coalesce(1)
            .localCheckpoint()
            .coalesce(1)
            .createOrReplaceTempView(name);
      }
    }
    SESSIONS.forEach(sessions -> REFERENCE.forEach(sessions.stock.conf()::set));
    // Each scan broadcasts a copy of Hadoop's thousand defaults, which takes longer than its rows.
    driver.context.hadoopConfiguration().clear();
    return true;
  }

  /**
   * Takes the first seed and the one after the last, and returns how many of the queries had rows.
   * Throws at a query whose rows are not stock's.
   */
  static int compare(Driver driver) throws Exception {
    String[] seeds = driver.argument.split(" ", 2);
    var next = new AtomicLong(Long.parseLong(seeds[0]));
    var withRows = new AtomicInteger();
    List<Callable<Object>> work = new ArrayList<>();
    for (Sessions sessions : SESSIONS) {
      work.add(
          () -> {
            for (long seed = next.getAndIncrement();
                seed < Long.parseLong(seeds[1]);
                seed = next.getAndIncrement()) {
              withRows.addAndGet(compare(sessions, seed).getLong(0) > 0 ? 1 : 0);
            }
            return null;
          });
    }
    ExecutorService threads = Executors.newFixedThreadPool(THREADS);
    try {
      for (Future<Object> thread : threads.invokeAll(work)) {
        thread.get();
      }
    } finally {
      threads.shutdown();
    }
    return withRows.get();
  }

  private static Row compare(Sessions sessions, long seed) {
    var generator = new QueryGenerator(seed);
    Map<String, String> settings = generator.settings();
    String query = generator.query();
    settings.forEach(sessions.busbar.conf()::set);
    // This one is part of what a query means.
    sessions.stock.conf().set("spark.sql.ansi.enabled", settings.get("spark.sql.ansi.enabled"));
    List<Row> answers = new ArrayList<>();
    try {
      for (SparkSession session : List.of(sessions.stock, sessions.busbar)) {
        answers.add(session.sql(query).collectAsList().get(0));
      }
    } catch (Exception e) {
      throw new AssertionError(
          "Seed " + seed + " failed after " + answers + ": " + e + " in " + query, e);
    }
    if (!answers.get(0).equals(answers.get(1))) {
      throw new AssertionError(
          "Seed " + seed + " gave " + answers + " under " + settings + ": " + query);
    }
    return answers.get(0);
  }
}
