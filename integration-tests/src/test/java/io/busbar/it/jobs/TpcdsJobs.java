package io.busbar.it.jobs;

import io.trino.tpcds.Results;
import io.trino.tpcds.Session;
import io.trino.tpcds.Table;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.StreamSupport;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.sql.Encoders;
import org.apache.spark.sql.types.StructType;

final class TpcdsJobs {
  private static final double SCALE = 0.01;

  private TpcdsJobs() {}

  /** The argument is the table's name, and then its columns. */
  static long load(Driver driver) {
    String[] words = driver.argument.split(" ", 2);
    String name = words[0];
    StructType schema =
        StructType.fromDDL(words[1].replaceAll("(?i)\\b(var)?char\\(\\d+\\)", "string"));
    JavaRDD<String> lines =
        driver
            .context
            .parallelize(List.of(0), 1)
            .flatMap(
                ignored -> {
                  Table table = Table.getTable(name);
                  Session session =
                      Session.getDefaultSession()
                          .withScale(SCALE)
                          .withTable(table)
                          .withNoSexism(false);
                  return StreamSupport.stream(
                          Results.constructResults(table, session).spliterator(), false)
                      .limit(
                          name.equals("customer_demographics") || name.equals("inventory")
                              ? 200_000
                              : Long.MAX_VALUE)
                      .flatMap(parentAndChildren -> parentAndChildren.stream().limit(1))
                      .map(
                          row ->
                              row.stream()
                                  .map(value -> Objects.toString(value, ""))
                                  .collect(Collectors.joining("|")))
                      .toList()
                      .iterator();
                });
    String files = Path.of("tpcds", name).toAbsolutePath().toString();
    driver
        .spark
        .read()
        .schema(schema)
        .option("sep", "|")
        .csv(driver.spark.createDataset(lines.rdd(), Encoders.STRING()))
        .write()
        .parquet(files);
    driver.spark.read().parquet(files).createOrReplaceTempView(name);
    return driver.spark.table(name).count();
  }

  /** The argument is a file with the query. Floating-point sums depend on order, so are rounded. */
  static String query(Driver driver) throws IOException {
    List<String> rows =
        driver.spark.sql(Files.readString(Path.of(driver.argument))).collectAsList().stream()
            .map(
                row ->
                    IntStream.range(0, row.size())
                        .mapToObj(
                            i ->
                                row.get(i) instanceof Double real
                                    ? String.format(Locale.ROOT, "%.7g", real)
                                    : String.valueOf(row.get(i)))
                        .collect(Collectors.joining("|")))
            .sorted()
            .toList();
    return rows.size() + " rows, hash " + rows.hashCode();
  }
}
