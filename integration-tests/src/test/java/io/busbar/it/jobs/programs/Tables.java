package io.busbar.it.jobs.programs;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import org.apache.spark.sql.DataFrameReader;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;

/** Writes each {@link Source} when a program first needs it, and opens it for any session. */
final class Tables implements AutoCloseable {
  private static final Map<String, String> DERBY =
      Map.of(
          "url", "jdbc:derby:memory:programs;create=true",
          "driver", "org.apache.derby.jdbc.EmbeddedDriver",
          "dbtable", "keyed");
  private static final String ANSI = "spark.sql.ansi.enabled";
  private static final String V1_SOURCES = "spark.sql.sources.useV1SourceList";

  private final SparkSession writer;
  private final Path folder;
  private final Map<Source, Future<?>> written = new ConcurrentHashMap<>();

  /** Its threads must not write under a program's settings, or be disturbed as its tasks are. */
  private final ExecutorService threads =
      Executors.newCachedThreadPool(work -> new Thread(null, work, "table-writer", 0, false));

  Tables(SparkSession writer, Path folder) {
    this.writer = writer;
    this.folder = folder;
    writer.conf().set("spark.busbar.sql.enabled", false);
    writer.conf().set(ANSI, false);
  }

  Dataset<Row> open(Source source, SparkSession session) throws Exception {
    try {
      written
          .computeIfAbsent(source, absent -> threads.submit(() -> write(source)))
          .get(3, TimeUnit.MINUTES);
    } catch (ExecutionException e) {
      // An exception would count as the program's answer, and be the same on stock.
      throw new AssertionError(source + " could not be written: " + e.getCause(), e);
    }
    // A session keeps the table for its later programs, so this program's settings must not shape
    // it.
    String ansi = session.conf().get(ANSI);
    session.conf().set(ANSI, false);
    session.conf().set(V1_SOURCES, source == Source.PARQUET_V2 ? "" : "csv,orc,parquet");
    try {
      return read(source, session);
    } finally {
      session.conf().set(ANSI, ansi);
      session.conf().unset(V1_SOURCES);
    }
  }

  private Dataset<Row> read(Source source, SparkSession session) {
    DataFrameReader reader = session.read().schema(Columns.SCHEMA);
    return switch (source) {
      case PARQUET_SMALL,
          PARQUET,
          PARQUET_SKEWED,
          PARQUET_LARGE,
          PARQUET_EVOLVED,
          PARQUET_CORRUPT,
          PARQUET_V2 ->
          reader.parquet(path(source));
      case PARQUET_PARTITIONED -> reader.parquet(path(source)).to(Columns.SCHEMA);
      case PARQUET_BUCKETED -> session.table("bucketed");

      case ORC, ORC_EVOLVED -> reader.orc(path(source));
      case CSV -> reader.csv(path(source));
      case JDBC ->
          session
              .read()
              .format("jdbc")
              .options(DERBY)
              .option("partitionColumn", "j")
              .options(Map.of("lowerBound", "0", "upperBound", "300", "numPartitions", "2"))
              .load();
      case V2_ROWS, V2_WIDE, V2_REORDERED ->
          session
              .read()
              .format(RowBasedSource.class.getName())
              .option("source", source.name())
              .load()
              .selectExpr(Columns.ALL.toArray(String[]::new));
      case RANGE ->
          session
              .range(0, source.rows, 1, 2)
              .selectExpr(
                  Columns.each(
                          name -> Columns.fromNumber(name, name.equals("v") ? "id" : "id % 200"))
                      .toArray(String[]::new));
      case LOCAL -> session.createDataFrame(rows(source), Columns.SCHEMA);
      case DELTA -> session.read().format("delta").load(path(source));
      case ICEBERG -> session.table("iceberg.db.evolved");
    };
  }

  @Override
  public void close() {
    threads.shutdownNow();
  }

  @SuppressWarnings("EnumOrdinal") // Any number that differs from table to table would do.
  static List<Row> rows(Source source) {
    List<Row> rows = Columns.rows(source.rows, source.ordinal());
    return source == Source.PARQUET_SKEWED ? Columns.skewed(rows) : rows;
  }

  private Source write(Source source) throws Exception {
    String path = path(source);
    Dataset<Row> all = writer.createDataFrame(rows(source), Columns.SCHEMA);
    switch (source) {
      case PARQUET_SMALL, PARQUET, PARQUET_SKEWED, PARQUET_V2 -> all.write().parquet(path);
      case PARQUET_LARGE -> {
        List<Row> sorted = new ArrayList<>(rows(source));
        sorted.sort(Comparator.comparing(row -> row.isNullAt(0) ? 0 : row.getLong(0)));
        Dataset<Row> clustered = writer.createDataFrame(sorted, Columns.SCHEMA);
        clustered.write().option("parquet.block.size", 4096).parquet(path);
      }
      case PARQUET_EVOLVED -> {
        // Spark 3.5 cannot read an int as a long.
        String k = writer.version().startsWith("3.") ? "k" : "int(k) AS k";
        older(source, k, "smallint(j) AS j", "s", "t", "d", "v").write().parquet(path);
        newer(source).write().mode("append").parquet(path);
      }
      case PARQUET_CORRUPT -> {
        all.write().parquet(path);
        Files.writeString(Path.of(path, "part-corrupt.parquet"), "This is not Parquet.");
      }
      case PARQUET_PARTITIONED ->
          all.selectExpr("k", "s", "t", "d", "m", "v", "pmod(j, 3) * 5 AS j")
              .coalesce(1)
              .write()
              .partitionBy("j")
              .parquet(path);
      case PARQUET_BUCKETED ->
          all.coalesce(1)
              .write()
              .option("path", path)
              .bucketBy(2, "k")
              .sortBy("k")
              .saveAsTable("bucketed");
      case ORC -> all.write().orc(path);
      case ORC_EVOLVED -> {
        older(source, "string(k) AS k", "smallint(j) AS j", "s", "t", "string(d) AS d", "v")
            .write()
            .orc(path);
        newer(source).write().mode("append").orc(path);
      }
      case CSV -> {
        older(source, "*").write().csv(path);
        Files.writeString(
            Path.of(path, "part-malformed.csv"), "5,five,s5\nsix,6\n7,7,s7,,,7,7,7\n");
      }
      case JDBC ->
          // Spark writes a null string as a CLOB, which Derby cannot compare.
          all.where("s IS NOT NULL")
              .write()
              .format("jdbc")
              .options(DERBY)
              .option("createTableColumnTypes", "s VARCHAR(20)")
              .save();
      case DELTA -> {
        older(source, "k", "j", "s", "t", "d", "m")
            .write()
            .format("delta")
            .option("delta.enableDeletionVectors", true)
            .save(path);
        newer(source).write().format("delta").mode("append").option("mergeSchema", true).save(path);
        writer.sql("DELETE FROM delta.`" + path + "` WHERE j % 11 = 0");
      }
      case ICEBERG -> {
        String table = "iceberg.db.evolved";
        older(source, "int(k) AS k", "j", "s", "t", "d", "m")
            .writeTo(table)
            .using("iceberg")
            .create();
        writer.sql("ALTER TABLE " + table + " ALTER COLUMN k TYPE bigint");
        writer.sql("ALTER TABLE " + table + " ADD COLUMN v bigint");
        newer(source).write().insertInto(table);
      }
      case V2_ROWS, V2_WIDE, V2_REORDERED, RANGE, LOCAL -> {}
    }
    return source;
  }

  /** Returns the first half of a table's rows, in an earlier form. */
  private Dataset<Row> older(Source source, String... columns) {
    List<Row> half = rows(source).subList(0, source.rows / 2);
    return writer.createDataFrame(half, Columns.SCHEMA).selectExpr(columns).coalesce(1);
  }

  private Dataset<Row> newer(Source source) {
    List<Row> half = rows(source).subList(source.rows / 2, source.rows);
    return writer.createDataFrame(half, Columns.SCHEMA).coalesce(1);
  }

  private String path(Source source) {
    return folder.resolve(source.name()).toString();
  }
}
