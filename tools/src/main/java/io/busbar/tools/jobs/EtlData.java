package io.busbar.tools.jobs;

import java.math.BigDecimal;
import java.sql.Date;
import java.sql.Timestamp;
import java.time.Instant;
import java.time.LocalDate;
import java.time.temporal.ChronoUnit;
import java.util.HexFormat;
import java.util.List;
import java.util.SplittableRandom;
import org.apache.spark.api.java.function.MapFunction;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Encoders;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.RowFactory;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.types.StructType;
import org.jspecify.annotations.Nullable;

/**
 * Generates one day of a web shop's events, and its users. A row depends only on its number and on
 * the number of events.
 *
 * <p>A tenth of the events are redeliveries: copies of a whole earlier row. Two events that are not
 * copies differ in both their id and their time, so a tie in either never changes a query's answer.
 */
public final class EtlData {
  private static final int FILES = 16;
  private static final int EVENTS_PER_USER = 10;
  private static final int EVENTS_PER_CHANGE = 10;
  private static final Instant MIDNIGHT = Instant.parse("2026-03-17T00:00:00Z");
  private static final long DAY_MICROS = 86_400_000_000L;

  /** Events arrive out of order within a block of this many. It is a power of two. */
  private static final int DISORDER = 4096;

  private static final StructType EVENT =
      StructType.fromDDL(
          "event_id string, user_id string, event_type string, country string, url string,"
              + " event_time timestamp, amount decimal(12,2), quantity int, duration_ms int");
  private static final StructType USER =
      StructType.fromDDL("user_id string, email string, device_id string, signed_up date");

  private static final List<String> TYPES =
      words("view click scroll search add_to_cart login checkout purchase share logout");
  private static final List<String> COUNTRIES =
      words("US IN BR DE GB JP FR MX ID CA IT ES KR AU NL PL TR SE AR ZA NG VN CH NO");
  private static final List<String> DEPARTMENTS =
      words("electronics clothing home-and-garden groceries sports-and-outdoors books toys beauty");
  private static final List<String> SOURCES =
      words("search newsletter social affiliate display partner");

  private EtlData() {}

  /** Returns the events in 16 partitions, roughly in order of time. */
  public static Dataset<Row> events(SparkSession spark, long events) {
    return generate(spark, events, FILES, EVENT, row -> event(original(row, events), events));
  }

  /** Returns one row for each user that the events may name. */
  public static Dataset<Row> users(SparkSession spark, long events) {
    return generate(spark, userCount(events), FILES / 4, USER, row -> user(row, userCount(events)));
  }

  /**
   * Returns a batch to merge into the events, a tenth of their size, in which no id occurs twice.
   * It corrects the amounts of events from all over the day, and adds about as many new events.
   */
  public static Dataset<Row> changes(SparkSession spark, long events) {
    return generate(
        spark,
        events / EVENTS_PER_CHANGE,
        FILES / 4,
        EVENT,
        row -> {
          long number = row % 2 == 0 ? row * EVENTS_PER_CHANGE : events + row;
          Object[] values = event(number, events);
          values[EVENT.fieldIndex("amount")] = amount(new SplittableRandom(row));
          return values;
        });
  }

  private static Dataset<Row> generate(
      SparkSession spark,
      long rows,
      int partitions,
      StructType schema,
      MapFunction<Long, Object[]> values) {
    return spark
        .range(0, rows, 1, partitions)
        .map(
            (MapFunction<Long, Row>) row -> RowFactory.create(values.call(row)),
            Encoders.row(schema));
  }

  /** Returns the number of the event in a row. A redelivery comes up to an hour late. */
  static long original(long row, long events) {
    long number = row;
    while (isRedelivery(number)) {
      number -= 1 + new SplittableRandom(number).nextLong(Math.min(number, 1 + events / 24));
    }
    return number;
  }

  private static boolean isRedelivery(long row) {
    return row > 0 && new SplittableRandom(~row).nextInt(10) == 0;
  }

  static @Nullable Object[] event(long number, long events) {
    SplittableRandom random = new SplittableRandom(number).split();
    String id = hexId(random);
    long user = skewed(random, userCount(events));
    // Multiplying by an odd number permutes a block, so each event has a time slot of its own.
    long slot = (number & -DISORDER) | ((number * 2_654_435_761L) & (DISORDER - 1));
    long slotMicros = DAY_MICROS / Math.max(events, DISORDER);
    long micros = slot * slotMicros + random.nextLong(slotMicros);
    return new @Nullable Object[] {
      id,
      userId(user, userCount(events)),
      pick(random, TYPES),
      random.nextInt(50) == 0 ? null : pick(new SplittableRandom(user), COUNTRIES),
      random.nextInt(100) == 0 ? null : url(random),
      Timestamp.from(MIDNIGHT.plus(micros, ChronoUnit.MICROS)),
      random.nextInt(20) == 0 ? null : amount(random),
      1 + (int) skewed(random, 6),
      random.nextInt(20) == 0 ? null : (int) skewed(random, 30_000)
    };
  }

  private static Object[] user(long number, long users) {
    SplittableRandom random = new SplittableRandom(~number).split();
    return new Object[] {
      userId(number, users),
      Long.toString(random.nextLong(1L << 56), 36) + "@example.com",
      hexId(random),
      Date.valueOf(LocalDate.of(2026, 3, 17).minusDays(skewed(random, 3650)))
    };
  }

  private static long userCount(long events) {
    return Math.max(1, events / EVENTS_PER_USER);
  }

  /** The factor is a prime, so ids are distinct, and the busy users' are not next to each other. */
  private static String userId(long number, long users) {
    return "user-" + (1_000_000 + number * 2_654_435_761L % users);
  }

  private static String hexId(SplittableRandom random) {
    return HexFormat.of().toHexDigits(random.nextLong())
        + HexFormat.of().toHexDigits(random.nextLong());
  }

  /** Returns the page of one of a million products, and where the visitor came from. */
  private static String url(SplittableRandom random) {
    var product = new SplittableRandom(skewed(random, 1_000_000));
    return "https://shop.example.com/"
        + pick(product, DEPARTMENTS)
        + "/product-details?utm_source="
        + pick(random, SOURCES)
        + "&id="
        + product.nextInt(10_000_000);
  }

  private static BigDecimal amount(SplittableRandom random) {
    return BigDecimal.valueOf(99 + skewed(random, 50_000), 2);
  }

  private static String pick(SplittableRandom random, List<String> values) {
    return values.get((int) skewed(random, values.size()));
  }

  /** Returns a number below the bound. The lowest hundredth comes up a tenth of the time. */
  private static long skewed(SplittableRandom random, long bound) {
    double uniform = random.nextDouble();
    return (long) (uniform * uniform * bound);
  }

  private static List<String> words(String text) {
    return List.of(text.split(" "));
  }
}
