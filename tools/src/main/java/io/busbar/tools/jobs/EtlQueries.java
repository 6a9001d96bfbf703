package io.busbar.tools.jobs;

import java.util.List;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;

/**
 * Nine steps of a nightly job, over the views {@code events} and {@code users} of {@link EtlData}.
 * Each has one right answer, up to the order of its rows and the order inside lists.
 */
public final class EtlQueries {
  public static final List<String> NAMES =
      List.of(
          "repartition",
          "order-by",
          "drop-duplicates",
          "latest",
          "sessions",
          "left-join",
          "groups",
          "count-distinct",
          "collect-list");

  private static final String LATEST =
      """
      SELECT * FROM (
        SELECT *, row_number() OVER (PARTITION BY event_id ORDER BY event_time DESC) AS position
        FROM events)
      WHERE position = 1
      """;

  /** A user's session ends after 30 minutes without an event. */
  private static final String SESSIONS =
      """
      SELECT *, sum(starts_session) OVER (PARTITION BY user_id ORDER BY event_time) AS session
      FROM (
        SELECT *,
          if(lag(event_time) OVER (PARTITION BY user_id ORDER BY event_time)
               >= event_time - INTERVAL 30 MINUTES, 0, 1) AS starts_session
        FROM events)
      """;

  private static final String GROUPS =
      """
      SELECT user_id, sum(amount) AS spent, max(event_type) AS greatest_type,
        max_by(url, event_time) AS last_url
      FROM events GROUP BY user_id
      """;

  private static final String COUNT_DISTINCT =
      """
      SELECT country, event_type, count(DISTINCT user_id) AS users, count(DISTINCT url) AS urls,
        sum(amount) AS spent
      FROM events GROUP BY country, event_type
      """;

  private static final String COLLECT_LIST =
      """
      SELECT user_id, collect_list(struct(event_time, event_type, amount)) AS history
      FROM events GROUP BY user_id
      """;

  private EtlQueries() {}

  public static Dataset<Row> query(SparkSession spark, String name) {
    return switch (name) {
      case "repartition" -> spark.sql("SELECT * FROM events DISTRIBUTE BY user_id");
      case "order-by" -> spark.sql("SELECT * FROM events ORDER BY user_id, event_time");
      case "drop-duplicates" -> spark.table("events").dropDuplicates("event_id");
      case "latest" -> spark.sql(LATEST);
      case "sessions" -> spark.sql(SESSIONS);
      case "left-join" -> spark.sql("SELECT * FROM events LEFT JOIN users USING (user_id)");
      case "groups" -> spark.sql(GROUPS);
      case "count-distinct" -> spark.sql(COUNT_DISTINCT);
      case "collect-list" -> spark.sql(COLLECT_LIST);
      default ->
          throw new IllegalArgumentException(
              "There is no query '" + name + "'. Name one of " + String.join(", ", NAMES) + ".");
    };
  }
}
