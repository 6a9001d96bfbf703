package io.busbar.it.jobs.programs;

import java.math.BigDecimal;
import java.sql.Date;
import java.sql.Timestamp;
import java.time.Instant;
import java.time.LocalDate;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.function.LongFunction;
import java.util.function.UnaryOperator;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.RowFactory;
import org.apache.spark.sql.types.StructType;

/** The columns that every relation has, so that any operator can follow any other. */
final class Columns {
  static final StructType SCHEMA =
      StructType.fromDDL(
          "k bigint, j int, s string, t timestamp, d date, m decimal(12, 2), v bigint");
  static final List<String> ALL = List.of(SCHEMA.fieldNames());

  /** The columns to join and group on, the more usual ones several times. */
  static final List<String> KEYS = List.of("k", "k", "k", "j", "j", "s", "t", "d", "m");

  /** Two of these overflow a long. */
  private static final long HUGE = 9_000_000_000_000_000_000L;

  private static final Map<String, String> FROM_NUMBER =
      Map.of(
          "k", "bigint(#)",
          "j", "int(#)",
          "s", "concat('s', #)",
          "t", "timestamp_seconds((# - 100) * 60)",
          "d", "date_from_unix_date(int(#) - 100)",
          "m", "cast(# AS decimal(12, 2))",
          "v", "(# % 3 - 1) * " + HUGE);

  private Columns() {}

  /** Returns a projection that has an expression for each column. */
  static List<String> each(UnaryOperator<String> expression) {
    return ALL.stream().map(name -> expression.apply(name) + " AS " + name).toList();
  }

  /** Returns an expression for a column, from one for a small whole number. */
  static String fromNumber(String column, String number) {
    return FROM_NUMBER.get(column).replace("#", number);
  }

  /** Returns a projection that keeps some columns, and computes the rest from the first of them. */
  static List<String> keeping(List<String> kept) {
    String number = "pmod(hash(" + kept.get(0) + "), 700)";
    return each(name -> kept.contains(name) ? name : fromNumber(name, number));
  }

  /** Returns a table's rows. The keys of a row are close to each other, so pairs of them match. */
  static List<Row> rows(int count, long seed) {
    var random = new Random(seed);
    List<Row> rows = new ArrayList<>();
    for (int row = 0; row < count; row++) {
      int n = random.nextInt(100) == 0 ? 7 : random.nextInt(Math.min(700, count + 20));
      rows.add(
          RowFactory.create(
              value(random, n, Long.MIN_VALUE, Long.MAX_VALUE, x -> x == 3 ? (1L << 32) + 7 : x),
              value(random, n + row % 2, Integer.MIN_VALUE, Integer.MAX_VALUE, x -> (int) x),
              value(random, n, "", "\uD83D\uDE00 '%_", x -> "s" + x),
              value(
                  random,
                  n + random.nextInt(6),
                  Timestamp.valueOf("1000-01-01 00:00:00.000001"),
                  Timestamp.valueOf("9999-12-30 23:59:59.999999"),
                  x -> Timestamp.from(Instant.ofEpochSecond((x - 100) * 60))),
              value(
                  random,
                  n,
                  Date.valueOf("1000-01-01"),
                  Date.valueOf("9999-12-31"),
                  x -> Date.valueOf(LocalDate.ofEpochDay(x - 100))),
              value(
                  random,
                  n,
                  new BigDecimal("-9999999999.99"),
                  new BigDecimal("9999999999.99"),
                  x -> BigDecimal.valueOf(100 * x, 2)),
              value(random, 9, 0L, 0L, x -> (random.nextInt(3) - 1) * HUGE + random.nextInt(99))));
    }
    return rows;
  }

  /** Gives every second row the keys k, j and s of the first, and every fourth null keys. */
  static List<Row> skewed(List<Row> rows) {
    List<Row> changed = new ArrayList<>();
    for (Row row : rows) {
      int position = changed.size();
      Object[] values = new Object[row.size()];
      Arrays.setAll(
          values,
          i ->
              i > 2 || position % 4 == 3
                  ? row.get(i)
                  : position % 2 == 0 ? rows.get(0).get(i) : null);
      changed.add(RowFactory.create(values));
    }
    return changed;
  }

  private static Object value(
      Random random, long n, Object least, Object greatest, LongFunction<Object> usual) {
    if (random.nextInt(100) == 0) {
      return null;
    }
    return n == 1 ? least : n == 2 ? greatest : usual.apply(n);
  }
}
