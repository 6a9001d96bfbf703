package io.busbar.bench.jobs;

import static io.busbar.bench.report.ResultTable.Cell.label;
import static io.busbar.bench.report.ResultTable.Cell.number;
import static io.busbar.bench.report.ResultTable.Cell.ratio;

import io.busbar.bench.report.JobResults;
import io.busbar.bench.report.ResultTable;
import io.busbar.bench.report.Samples;
import io.busbar.tools.cli.ProgressBar;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.TimeoutException;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;

/** Runs the queries of one part of {@code bench tuning}, with the variants of each in turns. */
public final class TuningBenchJob {
  private static final int CORES = 200;
  private static final String STOCK = "spark.busbar.enabled=false";
  private static final String DEFAULT = "spark.busbar.enabled=true";
  private static final String HINTED = ",hint=/*+ BROADCAST(u) */";
  private static final String CHOICE = "spark.busbar.sql.broadcast.choice=";
  private static final String RULES_OFF =
      "spark.busbar.sql.skew.enabled=false,spark.busbar.sql.partitionCount.enabled=false,spark.busbar.sql.broadcast.enabled=false";

  /** The timed runs of one variant of a query. */
  private static final class Runs {
    private final Samples seconds = new Samples();
    private final Samples taskSeconds = new Samples();
    private final Samples longest = new Samples();
    private final Samples makespan = new Samples();
    private double largestShare;
    private long spilledBytes;

    void add(double wallSeconds, TaskTimes tasks) {
      seconds.add(wallSeconds);
      taskSeconds.add(tasks.totalSeconds());
      longest.add(tasks.longestSeconds());
      makespan.add(tasks.makespanSeconds(CORES));
      largestShare = Math.max(largestShare, tasks.largestShare());
      spilledBytes = Math.max(spilledBytes, tasks.spilledBytes());
    }
  }

  private final SparkSession spark;
  private final int rounds;
  private final Pattern only;

  private TuningBenchJob(SparkSession spark, int rounds, Pattern only) {
    this.spark = spark;
    this.rounds = rounds;
    this.only = only;
  }

  /** Its arguments are the part, the number of rounds, and a pattern of the queries' names. */
  public static void main(String[] args) throws IOException, TimeoutException {
    try (SparkSession spark =
        SparkSession.builder().appName("Busbar without tuning").getOrCreate()) {
      var job = new TuningBenchJob(spark, Integer.parseInt(args[1]), Pattern.compile(args[2]));
      JobResults.send(
          switch (args[0]) {
            case "SKEW" -> job.skew();
            case "EVEN" -> job.even();
            case "BROADCAST" -> job.broadcast();
            case "SMALL_DRIVER" -> job.smallDriver();
            case "CHOICE" -> job.choice();
            default -> job.partitions();
          });
    }
  }

  private ResultTable skew() throws TimeoutException {
    makeEvents(6_000_000, 96);
    var table =
        new ResultTable(
            "Skew",
            List.of(
                "query",
                "largest task's share, stock",
                "Busbar",
                "longest task, stock, s",
                "Busbar, s",
                "task time, stock, s",
                "Busbar, s",
                "makespan, stock, s",
                "Busbar, s",
                "times as fast"));
    for (Map.Entry<String, String> query : selected(TuningQueries.skewed())) {
      List<Runs> runs = measure(query, List.of(STOCK, DEFAULT));
      Runs stock = runs.get(0);
      Runs busbar = runs.get(1);
      table.add(
          List.of(
              label(query.getKey()),
              number("%.2f", stock.largestShare),
              number("%.2f", busbar.largestShare),
              number("%.2f", stock.longest.median()),
              number("%.2f", busbar.longest.median()),
              stock.taskSeconds.toCell(),
              busbar.taskSeconds.toCell(),
              stock.makespan.toCell(),
              busbar.makespan.toCell(),
              ratio(stock.makespan.median() / busbar.makespan.median())));
    }
    return table;
  }

  private ResultTable even() throws TimeoutException {
    makeEvents(3_000_000, 8);
    var table =
        new ResultTable("No skew", List.of("query", "these rules off, s", "on, s", "on / off"));
    for (Map.Entry<String, String> query : selected(TuningQueries.even())) {
      List<Runs> runs = measure(query, List.of(RULES_OFF, DEFAULT));
      table.add(
          List.of(
              label(query.getKey()),
              runs.get(0).seconds.toCell(),
              runs.get(1).seconds.toCell(),
              number("%.3f", runs.get(1).seconds.median() / runs.get(0).seconds.median())));
    }
    return table;
  }

  private ResultTable broadcast() throws TimeoutException {
    makeEvents(3_000_000, 8);
    var table =
        new ResultTable(
            "Broadcast",
            List.of(
                "rows broadcast",
                "stock's broadcast, s",
                "Busbar's broadcast, s",
                "times as fast",
                "Busbar without the hint, s"));
    for (Map.Entry<String, String> query : selected(TuningQueries.broadcasts())) {
      List<Runs> runs = measure(query, List.of(STOCK + HINTED, DEFAULT + HINTED, "hint="));
      table.add(
          List.of(
              label(query.getKey()),
              runs.get(0).seconds.toCell(),
              runs.get(1).seconds.toCell(),
              ratio(runs.get(0).seconds.median() / runs.get(1).seconds.median()),
              runs.get(2).seconds.toCell()));
    }
    return table;
  }

  /** The shuffled join gives the answer to compare with, since stock's broadcast would fail. */
  private ResultTable smallDriver() throws TimeoutException {
    makeEvents(3_000_000, 8);
    var table =
        new ResultTable(
            "With spark.driver.maxResultSize=32m",
            List.of("rows broadcast", "stock's shuffled join, s", "Busbar's broadcast, s"));
    for (Map.Entry<String, String> query : selected(TuningQueries.broadcasts())) {
      List<Runs> runs = measure(query, List.of(STOCK + ",hint=/*+ MERGE(u) */", DEFAULT + HINTED));
      table.add(
          List.of(
              label(query.getKey()), runs.get(0).seconds.toCell(), runs.get(1).seconds.toCell()));
    }
    return table;
  }

  private ResultTable choice() throws TimeoutException {
    makeEvents(6_000_000, 8);
    var table =
        new ResultTable(
            "Choosing a broadcast",
            List.of(
                "smaller side", "stock, s", "never, s", "always, s", "auto, s", "auto vs never"));
    for (Map.Entry<String, String> query : selected(TuningQueries.lookups())) {
      List<Runs> runs =
          measure(query, List.of(STOCK, CHOICE + "never", CHOICE + "always", DEFAULT));
      List<ResultTable.Cell> row = new ArrayList<>(List.of(label(query.getKey())));
      runs.forEach(variant -> row.add(variant.seconds.toCell()));
      row.add(ratio(runs.get(1).seconds.median() / runs.get(3).seconds.median()));
      table.add(row);
    }
    return table;
  }

  private ResultTable partitions() throws TimeoutException {
    makeEvents(6_000_000, 8);
    Map<String, String> variants = new LinkedHashMap<>();
    variants.put("stock", STOCK);
    variants.put("Busbar", DEFAULT);
    for (int count : new int[] {200, 600, 2000}) {
      variants.put(
          "Busbar, " + count + " partitions, not merged",
          RULES_OFF
              + ",spark.sql.adaptive.coalescePartitions.enabled=false,spark.sql.shuffle.partitions="
              + count);
    }
    var table =
        new ResultTable("Partitions", List.of("query", "variant", "s", "spilled by reducers, MiB"));
    for (Map.Entry<String, String> query : selected(TuningQueries.large())) {
      Iterator<Runs> runs = measure(query, List.copyOf(variants.values())).iterator();
      for (String variant : variants.keySet()) {
        Runs own = runs.next();
        table.add(
            List.of(
                label(query.getKey()),
                label(variant),
                own.seconds.toCell(),
                number("%.0f", own.spilledBytes / 1048576.0)));
      }
    }
    return table;
  }

  private void makeEvents(long rows, int files) {
    ProgressBar.report(0, "making the tables");
    TuningQueries.makeTables(
        spark, rows, files, Path.of(spark.conf().get("spark.local.dir"), "tables"));
  }

  private List<Map.Entry<String, String>> selected(Map<String, String> queries) {
    return queries.entrySet().stream()
        .filter(query -> only.matcher(query.getKey()).find())
        .toList();
  }

  /**
   * A variant is a list of settings. All must give the same answer. An extra first round only warms
   * up.
   */
  private List<Runs> measure(Map.Entry<String, String> query, List<String> variants)
      throws TimeoutException {
    List<Runs> all = Stream.generate(Runs::new).limit(variants.size()).toList();
    Set<Row> answers = new HashSet<>();
    for (int run = 0; run < (rounds + 1) * variants.size(); run++) {
      ProgressBar.report((double) run / variants.size() / (rounds + 1), query.getKey());
      int variant = (run + run / variants.size()) % variants.size();
      List<String[]> settings =
          Stream.of(variants.get(variant).split(","))
              .map(setting -> setting.split("=", 2))
              .toList();
      settings.forEach(setting -> spark.conf().set(setting[0], setting[1]));
      System.gc(); // Spark then deletes the shuffles and broadcasts of the last run.
      var tasks = new TaskTimes();
      spark.sparkContext().addSparkListener(tasks);
      long start = System.nanoTime();
      answers.addAll(
          spark.sql(query.getValue()).selectExpr("count(*)", "sum(hash(*))").collectAsList());
      double seconds = (System.nanoTime() - start) / 1e9;
      spark.sparkContext().listenerBus().waitUntilEmpty();
      spark.sparkContext().removeSparkListener(tasks);
      settings.forEach(setting -> spark.conf().unset(setting[0]));
      if (answers.size() > 1) {
        throw new IllegalStateException(query.getKey() + " gave different answers: " + answers);
      } else if (run >= variants.size()) {
        all.get(variant).add(seconds, tasks);
      }
    }
    return all;
  }
}
