package io.busbar.bench.jobs;

import static io.busbar.bench.report.ResultTable.Cell.label;
import static io.busbar.bench.report.ResultTable.Cell.number;

import io.busbar.bench.report.JobResults;
import io.busbar.bench.report.ResultTable;
import io.busbar.bench.report.ResultTable.Cell;
import io.busbar.bench.report.Samples;
import io.busbar.tools.cli.ProgressBar;
import java.io.IOException;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.atomic.AtomicLong;
import java.util.regex.Pattern;
import org.apache.spark.scheduler.SparkListener;
import org.apache.spark.scheduler.SparkListenerTaskEnd;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;

/** Runs queries on which a rule could lose, in turns with the rules off and on. */
public final class RulesBenchJob extends SparkListener {
  /**
   * The tasks' CPU and garbage collection time. Unlike their run time, it leaves out waiting for a
   * core behind the JIT compilers.
   */
  private final AtomicLong taskMs = new AtomicLong();

  private final AtomicLong largestTaskRows = new AtomicLong();

  private RulesBenchJob() {}

  /** Its arguments are the number of rounds, and a pattern of the queries' names. */
  public static void main(String[] args) throws IOException, TimeoutException {
    try (SparkSession spark = SparkSession.builder().appName("Busbar's rules").getOrCreate()) {
      spark.conf().set("spark.sql.autoBroadcastJoinThreshold", -1);
      // Each reducer is then one task, as on a large cluster.
      spark.conf().set("spark.sql.shuffle.partitions", 16);
      spark.conf().set("spark.sql.adaptive.coalescePartitions.enabled", false);
      var job = new RulesBenchJob();
      spark.sparkContext().addSparkListener(job);
      Map<String, String> queries = queries();
      queries.keySet().removeIf(Pattern.compile(args[1]).asPredicate().negate());
      var table =
          new ResultTable(
              "",
              List.of(
                  "query",
                  "rules off, task s",
                  "rules on, task s",
                  "times as fast",
                  "off, largest task's rows",
                  "on, largest task's rows"));
      int step = 0;
      for (Map.Entry<String, String> query : queries.entrySet()) {
        ProgressBar.report((double) step++ / queries.size(), query.getKey());
        table.add(job.measure(spark, query.getKey(), query.getValue(), Integer.parseInt(args[0])));
      }
      JobResults.send(table);
    }
  }

  private static Map<String, String> queries() {
    Map<String, String> queries = new LinkedHashMap<>();
    for (int rowsPerKey : new int[] {1, 2, 4, 30, 300}) {
      int rows = rowsPerKey < 300 ? 1_000_000 : 300_000;
      String key = "pmod(hash(id), " + rows / rowsPerKey + ")";
      String join = side(key, rows) + " l JOIN " + side(key, rows + 1) + " r ON l.k = r.k";
      queries.put("join, " + rowsPerKey + " to a key", "SELECT sum(l.t + r.t / 2) FROM " + join);
      queries.put(
          "range join, " + rowsPerKey + " to a key",
          "SELECT count(*) FROM " + join + " AND l.t BETWEEN r.t AND r.t + 9");
    }
    String unique = side("hash(id)", 1_500_000);
    String hot = side("if(id % 100 = 0, 7, hash(id))", 1_500_000);
    String warm = side("if(id % 1000 = 0, 7, hash(id))", 1_500_001);
    String many = side("pmod(hash(id), 10000)", 1_500_000);
    queries.put("join, one side hot", join(hot, "JOIN", unique, "l.t <= r.t"));
    queries.put("join, both sides hot", join(hot, "JOIN", warm, "l.t <= r.t"));
    queries.put("anti join, 150 to a key", join(many, "ANTI JOIN", many, "l.t + 900 < r.t"));
    queries.put(
        "full join, half the keys null",
        join(side("if(id % 2 = 0, NULL, hash(id))", 1_500_000), "FULL JOIN", unique, "true"));
    String texts = "concat('key-', hash(id))";
    queries.put(
        "join on strings, a filter that drops nothing",
        join(side(texts, 1_500_000), "JOIN", side(texts, 1_500_001), "r.t < 999"));
    queries.put(
        "join, too large to hash",
        "SELECT count(*), max(l.s), max(r.s) FROM %s l JOIN %1$s r USING (k)"
            .formatted(
                "(SELECT /*+ REPARTITION(2, k) */ hash(id) AS k, repeat(string(id), 12) AS s FROM"
                    + " range(0, 2500000, 1, 2))"));
    Map<String, String> keys = new LinkedHashMap<>();
    keys.put("unique keys", "hash(id)");
    keys.put("15% null", "if(id % 20 < 3, NULL, hash(id))");
    keys.put("one key with 2%", "if(id % 50 = 0, 7, hash(id))");
    keys.put("a sixth repeated", "hash(id - id div 6)");
    keys.put("four rows to a key", "pmod(hash(id), 500000)");
    keys.put("keys in a cycle", "hash(id % 500000)");
    keys.put("Zipf's law", "int(pow(1e7, pmod(hash(id), 1e7) / 1e7))");
    keys.forEach(
        (name, key) ->
            queries.put(
                "aggregate, " + name,
                "SELECT count(*), max(n), max(t) FROM (SELECT count(*) AS n, sum(t) AS t FROM %s GROUP BY k)"
                    .formatted(side(key, 4_000_000))));
    return queries;
  }

  private static String side(String key, int rows) {
    return "(SELECT %s AS k, pmod(hash(id, 1), 1000) AS t FROM range(0, %d, 1, 2))"
        .formatted(key, rows);
  }

  private static String join(String left, String type, String right, String condition) {
    return "SELECT count(l.t) FROM %s l %s %s r ON l.k = r.k AND %s"
        .formatted(left, type, right, condition);
  }

  /** Returns a query's row of the table. An extra first round only warms up. */
  private List<Cell> measure(SparkSession spark, String name, String query, int rounds)
      throws TimeoutException {
    List<Samples> seconds = List.of(new Samples(), new Samples());
    long[] largest = new long[2];
    Row answer = null;
    for (int run = 0; run < 2 * (rounds + 1); run++) {
      int variant = (run + run / 2) % 2;
      spark.conf().set("spark.busbar.sql.enabled", variant == 1);
      Row row = spark.sql(query).collectAsList().get(0);
      if (answer != null && !answer.equals(row)) {
        throw new IllegalStateException(name + " gave both " + answer + " and " + row + ".");
      }
      answer = row;
      spark.sparkContext().listenerBus().waitUntilEmpty();
      long ms = taskMs.getAndSet(0);
      largest[variant] = largestTaskRows.getAndSet(0);
      if (run >= 2) {
        seconds.get(variant).add(ms / 1e3);
      }
    }
    return List.of(
        label(name),
        seconds.get(0).toCell(),
        seconds.get(1).toCell(),
        number("%.2f", seconds.get(0).median() / seconds.get(1).median()),
        number("%.0f", (double) largest[0]),
        number("%.0f", (double) largest[1]));
  }

  @Override
  public void onTaskEnd(SparkListenerTaskEnd end) {
    if (end.taskInfo().successful()) {
      taskMs.addAndGet(
          end.taskMetrics().executorCpuTime() / 1_000_000 + end.taskMetrics().jvmGCTime());
      largestTaskRows.accumulateAndGet(
          end.taskMetrics().shuffleReadMetrics().recordsRead(), Math::max);
    }
  }
}
