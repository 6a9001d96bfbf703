package io.busbar.tools.jobs;

import static java.util.Objects.requireNonNull;

import io.trino.tpch.CustomerGenerator;
import io.trino.tpch.Distributions;
import io.trino.tpch.LineItemGenerator;
import io.trino.tpch.NationGenerator;
import io.trino.tpch.OrderGenerator;
import io.trino.tpch.PartGenerator;
import io.trino.tpch.PartSupplierGenerator;
import io.trino.tpch.RegionGenerator;
import io.trino.tpch.SupplierGenerator;
import io.trino.tpch.TextPool;
import io.trino.tpch.TpchColumn;
import io.trino.tpch.TpchEntity;
import io.trino.tpch.TpchTable;
import java.io.IOException;
import java.io.InputStream;
import java.math.BigDecimal;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.LocalDate;
import java.util.Iterator;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.RowFactory;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.types.StructType;

/** TPC-H tables in Parquet, and the 22 queries, both from Trino's generator. */
public final class Tpch {
  public static final int QUERIES = 22;
  public static final List<String> JOIN_HEAVY =
      List.of("3", "4", "5", "7", "8", "9", "10", "17", "18", "21");

  private static final int PARTS = 4;

  private Tpch() {}

  /** Generates the tables that are not yet in the folder, and makes a view of each. */
  public static void load(SparkSession spark, double scale, Path folder) {
    JavaSparkContext context = JavaSparkContext.fromSparkContext(spark.sparkContext());
    for (TpchTable<?> table : TpchTable.getTables()) {
      String name = table.getTableName();
      Path files = folder.resolve(name);
      if (!Files.exists(files.resolve("_SUCCESS"))) {
        int parts = name.equals("lineitem") || name.equals("orders") ? PARTS : 1;
        JavaRDD<Row> rows =
            context
                .parallelize(IntStream.rangeClosed(1, parts).boxed().toList(), parts)
                .flatMap(part -> rows(TpchTable.getTable(name), scale, part, parts));
        spark
            .createDataFrame(rows, schemaOf(table))
            .write()
            .mode("overwrite")
            .parquet(files.toUri().toString());
      }
      spark
          .read()
          .schema(schemaOf(table))
          .parquet(files.toUri().toString())
          .createOrReplaceTempView(name);
    }
  }

  /** Runs a query, and returns its rows as sorted text, because ties may come in any order. */
  public static List<String> run(SparkSession spark, int query) throws IOException {
    String text;
    try (InputStream in = TpchTable.class.getResourceAsStream("queries/q" + query + ".sql")) {
      text = new String(requireNonNull(in).readAllBytes(), StandardCharsets.UTF_8);
    }
    List<Row> rows = List.of();
    for (String statement :
        text.replaceAll("(?m)^--.*", "")
            .replaceAll("decimal '([\\d.]+)'", "$1")
            .replace("REPLACE VIEW", "REPLACE TEMP VIEW")
            .split(";", -1)) {
      if (!statement.isBlank()) {
        rows = spark.sql(statement).collectAsList();
      }
    }
    return rows.stream().map(Row::toString).sorted().toList();
  }

  /** Money is decimal, so that a sum does not depend on the order of its rows. */
  private static StructType schemaOf(TpchTable<?> table) {
    return StructType.fromDDL(
        table.getColumns().stream()
            .map(
                column ->
                    column.getColumnName()
                        + " "
                        + switch (column.getType().getBase()) {
                          case IDENTIFIER -> "bigint";
                          case INTEGER -> "int";
                          case DATE -> "date";
                          case DOUBLE -> "decimal(12,2)";
                          case VARCHAR -> "string";
                        })
            .collect(Collectors.joining(",")));
  }

  @SuppressWarnings("unchecked")
  private static <E extends TpchEntity> Iterator<Row> rows(
      TpchTable<E> table, double scale, int part, int parts) {
    Distributions values = Distributions.getDefaultDistributions();
    Iterable<?> entities =
        switch (table.getTableName()) {
          case "customer" -> new CustomerGenerator(scale, part, parts, values, Text.POOL);
          case "orders" -> new OrderGenerator(scale, part, parts, values, Text.POOL);
          case "lineitem" -> new LineItemGenerator(scale, part, parts, values, Text.POOL);
          case "part" -> new PartGenerator(scale, part, parts, values, Text.POOL);
          case "partsupp" -> new PartSupplierGenerator(scale, part, parts, Text.POOL);
          case "supplier" -> new SupplierGenerator(scale, part, parts, values, Text.POOL);
          case "nation" -> new NationGenerator(values, Text.POOL);
          default -> new RegionGenerator(values, Text.POOL);
        };
    Iterator<E> next = (Iterator<E>) entities.iterator();
    return new Iterator<>() {
      @Override
      public boolean hasNext() {
        return next.hasNext();
      }

      @Override
      public Row next() {
        E entity = next.next();
        return RowFactory.create(
            table.getColumns().stream().map(column -> valueOf(column, entity)).toArray());
      }
    };
  }

  private static <E extends TpchEntity> Object valueOf(TpchColumn<E> column, E entity) {
    return switch (column.getType().getBase()) {
      case IDENTIFIER -> column.getIdentifier(entity);
      case INTEGER -> column.getInteger(entity);
      case DATE -> java.sql.Date.valueOf(LocalDate.ofEpochDay(column.getDate(entity)));
      case DOUBLE -> BigDecimal.valueOf(Math.round(100 * column.getDouble(entity)), 2);
      case VARCHAR -> column.getString(entity);
    };
  }

  /**
   * The text from which the generator cuts comments. The standard 300 MiB would not fit a small
   * executor.
   */
  private static final class Text {
    static final TextPool POOL = new TextPool(8 << 20, Distributions.getDefaultDistributions());
  }
}
