package io.busbar.it.jobs;

import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.function.UnaryOperator;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;

/**
 * Makes a query from a seed. Every relation in it has all the columns of {@link #COLUMNS}, so any
 * can feed any other, and Spark prunes what the query does not use.
 */
final class QueryGenerator {
  /** Each column, from a number n that is sometimes null, and often 7. */
  private static final Map<String, String> COLUMNS =
      new TreeMap<>(
          Map.ofEntries(
              Map.entry("i", "int(n)"),
              Map.entry("l", "n - 20"),
              Map.entry("sm", "smallint(n)"),
              Map.entry("wide", "(n - 300) * 7654321987654321"),
              Map.entry("s", "concat(repeat('k', int(n % 12)), n)"),
              Map.entry("digits", "string(n)"),
              Map.entry("bin", "binary(string(n))"),
              Map.entry("d", "date_add(date'1969-06-01', int(n))"),
              Map.entry("ts", "timestamp_seconds(n * 3600)"),
              Map.entry("dec", "decimal(n)"),
              Map.entry("fine", "cast(n / 2 AS decimal(24, 4))"),
              Map.entry(
                  "f",
                  "CASE n WHEN 1 THEN double('NaN') WHEN 2 THEN double('-0.0') WHEN 3 THEN 0 ELSE n"
                      + " / 2 END"),
              Map.entry(
                  "st",
                  "if(n IS NULL, NULL, named_struct('a', nullif(n % 50, 3), 'b', string(n div"
                      + " 50)))"),
              Map.entry("arr", "array(n % 50, n div 50)"),
              Map.entry("v", "int(id % 100)")));

  private static final List<String> KEYS =
      COLUMNS.keySet().stream().filter(name -> !name.equals("v")).toList();

  /** Columns that can be compared, most of them after a cast. */
  private static final List<List<String>> MIXED_KEYS =
      List.of(
          List.of("i", "l", "sm"),
          List.of("i", "l", "sm"),
          List.of("dec", "fine"),
          List.of("i", "digits"),
          List.of("i", "f"),
          List.of("l", "dec"));

  private static final int[] TABLE_ROWS = {20, 200, 1000, 10_000};

  /** Joins are chosen so that the most frequent key has at most about so many rows. */
  private static final long MAX_WEIGHT = 60_000;

  private record Relation(String sql, long weight) {}

  private final SplittableRandom random;

  QueryGenerator(long seed) {
    random = new SplittableRandom(seed);
  }

  /** Returns the rows of the tables that the queries name t0, t1 and so on. */
  static List<Dataset<Row>> tables(SparkSession spark) {
    return IntStream.range(0, TABLE_ROWS.length)
        .mapToObj(
            table ->
                spark.sql(
                    "SELECT %s FROM (SELECT id, CASE pmod(hash(id), 60) WHEN 0 THEN NULL WHEN 1 THEN 7 ELSE pmod(xxhash64(id, %d), %d) END AS n FROM range(0, %d, 1, 2))"
                        .formatted(
                            each(name -> COLUMNS.get(name)),
                            table,
                            Math.min(1400, 2 * TABLE_ROWS[table]),
                            TABLE_ROWS[table])))
        .toList();
  }

  Map<String, String> settings() {
    return new TreeMap<>(
        Map.of(
            "spark.sql.autoBroadcastJoinThreshold", pick("-1", "-1", "4k", "10m"),
            "spark.sql.adaptive.enabled", pick("true", "true", "true", "false"),
            "spark.sql.adaptive.coalescePartitions.enabled", pick("true", "false"),
            "spark.sql.ansi.enabled", pick("true", "false"),
            "spark.sql.codegen.wholeStage", String.valueOf(random.nextInt(8) > 0),
            "spark.sql.shuffle.partitions", pick("1", "2", "3"),
            "spark.busbar.sql.filters.waitThreshold", "0"));
  }

  /** Returns a query of one row, which sums up all the rows of a relation. */
  String query() {
    return "SELECT count(*), sum(hash(v, %s, %s)) FROM %s"
        .formatted(key(), key(), relation(1 + random.nextInt(3)).sql);
  }

  private Relation relation(int operators) {
    if (operators == 0) {
      int table = random.nextInt(TABLE_ROWS.length);
      return new Relation(
          "(SELECT %s * FROM t%d WHERE %s)"
              .formatted(
                  random.nextInt(12) == 0 ? "/*+ REPARTITION(3) */" : "", table, predicate()),
          4 + TABLE_ROWS[table] / 50);
    }
    int kind = random.nextInt(12);
    if (kind < 3) {
      Relation input = relation(operators - 1);
      return kind < 2 ? aggregate(input) : window(input);
    }
    int onTheLeft = random.nextInt(operators);
    Relation left = relation(onTheLeft);
    Relation right = kind == 3 ? left : relation(operators - 1 - onTheLeft);
    if (kind == 4) {
      return new Relation(
          "(%s UNION ALL %s)".formatted(left.sql, right.sql), left.weight + right.weight);
    }
    return kind < 7 || left.weight * right.weight > MAX_WEIGHT
        ? subquery(left, right)
        : join(left, right);
  }

  private Relation join(Relation left, Relation right) {
    return new Relation(
        "(SELECT %s FROM %s a %s JOIN %s b ON %s)"
            .formatted(
                each(name -> pick("a.", "b.") + name),
                left.sql,
                pick("INNER", "INNER", "INNER", "LEFT", "RIGHT", "FULL"),
                right.sql,
                condition()),
        left.weight * right.weight);
  }

  private Relation subquery(Relation left, Relation right) {
    String key = pick("i", "l", "s", "d", "dec");
    String equal = "a.%s = b.%1$s".formatted(key);
    String rest =
        switch (random.nextInt(6)) {
          case 0, 1 -> "%s JOIN %s b ON %s".formatted(pick("SEMI", "ANTI"), right.sql, condition());
          case 2 ->
              "WHERE a.v < 20 OR EXISTS (SELECT 1 FROM %s b WHERE %s AND a.v <> b.v)"
                  .formatted(right.sql, equal);
          case 3 ->
              "WHERE %s %s (SELECT %1$s FROM %s b)".formatted(key, pick("IN", "NOT IN"), right.sql);
          case 4 -> "WHERE a.v >= (SELECT max(b.v) FROM %s b WHERE %s)".formatted(right.sql, equal);
          default -> "WHERE NOT EXISTS (SELECT 1 FROM %s b WHERE %s)".formatted(right.sql, equal);
        };
    return new Relation("(SELECT a.* FROM %s a %s)".formatted(left.sql, rest), left.weight);
  }

  private Relation aggregate(Relation input) {
    Set<String> groups = new TreeSet<>(List.of(key(), pick(key(), "i", "v")));
    String value =
        pick(
            "sum(v)",
            "count(s)",
            "count(DISTINCT sm)",
            "avg(dec)",
            "sum(fine)",
            "count_if(v > 50)",
            "sum(v) FILTER (WHERE i > 9)");
    return new Relation(
        "(SELECT %s FROM %s GROUP BY %s HAVING %s)"
            .formatted(
                each(
                    name ->
                        groups.contains(name)
                            ? name
                            : name.equals("v")
                                ? "int(%s %% 100)".formatted(value)
                                : "max(%s)".formatted(name)),
                input.sql,
                String.join(", ", groups),
                pick("true", "true", "count(*) > 1", "min(i) % 4 = 0")),
        input.weight);
  }

  private Relation window(Relation input) {
    String value =
        "int(%s OVER (PARTITION BY %s ORDER BY v) %% 100)"
            .formatted(pick("rank()", "sum(v)", "count(*)"), key());
    return new Relation(
        "(SELECT * FROM (SELECT %s FROM %s) WHERE %s)"
            .formatted(each(name -> name.equals("v") ? value : name), input.sql, predicate()),
        input.weight);
  }

  private String condition() {
    return equality()
        + (random.nextInt(4) == 0 ? " AND " + equality() : "")
        + pick("", "", "", " AND a.v < b.v", " AND (a.v + b.v) % 3 = 0");
  }

  private String equality() {
    if (random.nextBoolean()) {
      return "a.%s %s b.%1$s".formatted(key(), pick("=", "=", "=", "<=>"));
    }
    String[] alike = MIXED_KEYS.get(random.nextInt(MIXED_KEYS.size())).toArray(String[]::new);
    return "a.%s = b.%s".formatted(pick(alike), pick(alike));
  }

  private String predicate() {
    return pick(
        "true",
        "true",
        "true",
        "v < 10",
        "v < 60",
        "v > 1",
        "i % 3 = 1",
        "i BETWEEN 5 AND 400",
        "s LIKE 'kk%'",
        "v % 2 = 0",
        random.nextInt(3) == 0 ? "v * v < 0" : "true");
  }

  private String key() {
    return KEYS.get(random.nextInt(KEYS.size()));
  }

  private String pick(String... choices) {
    return choices[random.nextInt(choices.length)];
  }

  private static String each(UnaryOperator<String> value) {
    return COLUMNS.keySet().stream()
        .map(name -> value.apply(name) + " AS " + name)
        .collect(Collectors.joining(", "));
  }
}
