package io.busbar.bench.jobs;

import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.Map;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;

/** The tables and queries of {@code bench tuning}. */
final class TuningQueries {
  private static final int USERS = 1_000_000;

  private TuningQueries() {}

  /**
   * Makes the views {@code events} and {@code users}. In 60% of the events, {@code user_id} is 7
   * and {@code referrer} is null. {@code account} is even.
   */
  static void makeTables(SparkSession spark, long rows, int files, Path folder) {
    String anyUser = "pmod(xxhash64(id, 1), " + USERS + ")";
    save(
        spark
            .range(0, rows, 1, files)
            .selectExpr(
                "id",
                "if(pmod(hash(id), 5) < 3, 7, " + anyUser + ") AS user_id",
                "if(pmod(hash(id), 5) < 3, NULL, " + anyUser + ") AS referrer",
                anyUser + " AS account",
                "timestamp_micros(1700000000000000 + pmod(xxhash64(id, 2), 1000000) * 10000000 +"
                    + " id) AS time",
                "cast(pmod(hash(id, 3), 100000) / 100 AS decimal(10, 2)) AS amount",
                "concat('/items/', pmod(hash(id, 4), 50000)) AS page",
                "md5(string(id)) AS token"),
        "events",
        folder);
    save(
        spark
            .range(0, USERS, 1, 16)
            .selectExpr(
                "id AS user_id",
                "md5(string(-id)) AS name",
                "sha2(string(id), 256) AS address",
                "int(id % 200) AS country"),
        "users",
        folder);
  }

  private static void save(Dataset<Row> rows, String name, Path folder) {
    String path = folder.resolve(name).toString();
    rows.write().parquet(path);
    rows.sparkSession().read().parquet(path).createOrReplaceTempView(name);
  }

  static Map<String, String> skewed() {
    Map<String, String> queries = new LinkedHashMap<>();
    queries.put(
        "full join, null keys",
        "SELECT e.*, name FROM events e FULL JOIN users u ON referrer = u.user_id");
    queries.put(
        "left join, null keys",
        "SELECT e.*, name FROM events e LEFT JOIN users u ON referrer = u.user_id");
    queries.putAll(byKey("user_id"));
    queries.put(
        "join, both sides hot",
        "SELECT e.id, name FROM events e JOIN (SELECT if(user_id % 20000 = 1, 7, user_id) AS"
            + " user_id, name FROM users) u ON e.user_id = u.user_id AND token < name");
    queries.put(
        "row_number, no partition", "SELECT *, row_number() OVER (ORDER BY time) FROM events");
    return queries;
  }

  static Map<String, String> even() {
    Map<String, String> queries = new LinkedHashMap<>(byKey("account"));
    queries.put(
        "small broadcast",
        "SELECT page, name FROM events JOIN (SELECT /*+ BROADCAST(users) */ * FROM users WHERE"
            + " country = 3) u ON account = u.user_id");
    return queries;
  }

  private static Map<String, String> byKey(String key) {
    String window = " FROM events WINDOW w AS (PARTITION BY " + key;
    Map<String, String> queries = new LinkedHashMap<>();
    queries.put(
        "join, then group by",
        "SELECT e.%s, count(*), sum(amount), max(time), sum(hash(token, name)) FROM events e JOIN users u ON e.%1$s = u.user_id GROUP BY 1"
            .formatted(key));
    queries.put("rank", "SELECT *, rank() OVER w" + window + " ORDER BY time)");
    queries.put(
        "running sum, lag and lead",
        "SELECT *, sum(amount) OVER w, lag(page) OVER w, lead(time) OVER w"
            + window
            + " ORDER BY time)");
    queries.put("total of the partition", "SELECT *, sum(amount) OVER w" + window + ")");
    return queries;
  }

  /**
   * A row of {@code users} has about 150 bytes. The setting {@code hint} holds the hint, if any.
   */
  static Map<String, String> broadcasts() {
    Map<String, String> queries = new LinkedHashMap<>();
    for (int megabytes : new int[] {15, 45, 150}) {
      queries.put(
          megabytes + " MB",
          "SELECT ${hint} e.id, page, u.* FROM events e JOIN (SELECT * FROM users WHERE user_id < %d) u ON account %% %1$d = u.user_id"
              .formatted(USERS / 150 * megabytes));
    }
    return queries;
  }

  /** Every event finds a user. A row of the smaller side has about 150 bytes. */
  static Map<String, String> lookups() {
    Map<String, String> queries = new LinkedHashMap<>();
    for (int bits = 17; bits <= 19; bits++) {
      queries.put(
          (150 << bits) / 1_000_000 + " MB",
          "SELECT e.*, u.name, address FROM events e LEFT JOIN (SELECT * FROM users WHERE user_id < %d) u ON account & %d = u.user_id"
              .formatted(1 << bits, (1 << bits) - 1));
    }
    return queries;
  }

  static Map<String, String> large() {
    return Map.of(
        "window over wide rows",
        "SELECT *, rank() OVER (PARTITION BY account ORDER BY time) FROM (SELECT *, repeat(token,"
            + " 16) AS text FROM events)");
  }
}
