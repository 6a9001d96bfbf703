package io.busbar.bench.jobs;

import io.trino.tpcds.Results;
import io.trino.tpcds.Session;
import io.trino.tpcds.Table;
import io.trino.tpcds.column.Column;
import io.trino.tpcds.column.ColumnType;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Comparator;
import java.util.Iterator;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.StreamSupport;
import java.util.zip.ZipEntry;
import java.util.zip.ZipFile;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.RowFactory;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.types.StructType;

/** TPC-DS tables in Parquet, from Trino's generator, and the queries in Spark SQL's test jar. */
public final class Tpcds {
  private static final int PARTS = 4;

  /**
   * Columns to rename, since the queries follow an earlier edition of TPC-DS than the generator.
   */
  private static final Map<String, String> RENAMED =
      Map.of("c_last_review_date_sk", "c_last_review_date");

  private Tpcds() {}

  /** Returns the queries' names, such as 13, 14a and 14b, in order. */
  public static List<String> queries(Path testJar) throws IOException {
    try (var jar = new ZipFile(testJar.toFile())) {
      return jar.stream()
          .map(ZipEntry::getName)
          .filter(name -> name.matches("tpcds/q\\w+\\.sql"))
          .map(name -> name.replaceAll("tpcds/q|\\.sql", ""))
          .sorted(
              Comparator.comparingInt((String name) -> Integer.parseInt(name.replaceAll("\\D", "")))
                  .thenComparing(name -> name))
          .toList();
    }
  }

  /** Generates the tables that are not yet in the folder, and makes a view of each. */
  public static void load(SparkSession spark, double scale, Path folder) {
    JavaSparkContext context = JavaSparkContext.fromSparkContext(spark.sparkContext());
    for (Table table : Table.getBaseTables()) {
      if (table == Table.DBGEN_VERSION) {
        continue;
      }
      Path files = folder.resolve(table.getName());
      if (!Files.exists(files.resolve("_SUCCESS"))) {
        JavaRDD<Row> rows =
            context
                .parallelize(IntStream.rangeClosed(1, PARTS).boxed().toList(), PARTS)
                .flatMap(part -> rows(table, scale, part));
        spark
            .createDataFrame(rows, StructType.fromDDL(String.join(",", each(table, "%s string"))))
            .selectExpr(each(table, "cast(%s AS %s) AS %1$s"))
            .write()
            .mode("overwrite")
            .parquet(files.toUri().toString());
      }
      spark
          .read()
          .schema(String.join(",", each(table, "%s %s")))
          .parquet(files.toUri().toString())
          .createOrReplaceTempView(table.getName());
    }
  }

  /**
   * Runs a query, and returns its rows as sorted text. Floating-point values are rounded, since
   * their sums depend on the order of the rows.
   */
  public static List<String> run(SparkSession spark, Path testJar, String query)
      throws IOException {
    try (var jar = new ZipFile(testJar.toFile())) {
      byte[] text = jar.getInputStream(jar.getEntry("tpcds/q" + query + ".sql")).readAllBytes();
      return spark.sql(new String(text, StandardCharsets.UTF_8)).collectAsList().stream()
          .map(Tpcds::text)
          .sorted()
          .toList();
    }
  }

  private static String text(Row row) {
    return IntStream.range(0, row.size())
        .mapToObj(
            i ->
                row.get(i) instanceof Double real
                    ? String.format(Locale.ROOT, "%.7g", real)
                    : String.valueOf(row.get(i)))
        .collect(Collectors.joining("|"));
  }

  private static Iterator<Row> rows(Table table, double scale, int part) {
    Session session =
        Session.getDefaultSession()
            .withScale(scale)
            .withTable(table)
            .withParallelism(PARTS)
            .withChunkNumber(part);
    return StreamSupport.stream(Results.constructResults(table, session).spliterator(), false)
        .map(withChildren -> RowFactory.create(withChildren.get(0).toArray()))
        .iterator();
  }

  /** Fills a format with each column's name and type. */
  private static String[] each(Table table, String format) {
    return Arrays.stream(table.getColumns())
        .map(
            column ->
                format.formatted(
                    RENAMED.getOrDefault(column.getName(), column.getName()), typeOf(column)))
        .toArray(String[]::new);
  }

  private static String typeOf(Column column) {
    ColumnType type = column.getType();
    return switch (type.getBase()) {
      case IDENTIFIER -> "bigint";
      case INTEGER -> "int";
      case DATE -> "date";
      case DECIMAL ->
          "decimal(%d,%d)"
              .formatted(type.getPrecision().orElseThrow(), type.getScale().orElseThrow());
      case CHAR, VARCHAR, TIME -> "string";
    };
  }
}
