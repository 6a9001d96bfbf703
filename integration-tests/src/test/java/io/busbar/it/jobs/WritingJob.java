package io.busbar.it.jobs;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Properties;
import org.apache.spark.api.java.function.ForeachPartitionFunction;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;

/** A user's job. Its arguments are a folder, and the ways in which it writes there. */
public final class WritingJob {
  private WritingJob() {}

  public static void main(String[] args) throws Exception {
    String folder = args[0];
    SparkSession spark =
        SparkSession.builder().config("spark.sql.warehouse.dir", folder + "/tables").getOrCreate();
    spark.sql("SET spark.sql.shuffle.partitions = 2");
    spark.sql("CREATE TEMP VIEW t AS SELECT id % 100 k, id / 7 x FROM range(0, 10000, 1, 4)");
    Dataset<Row> rows = spark.sql("SELECT k, sum(x) x, map(k, array(k)) m FROM t GROUP BY k");
    rows.limit(3).collectAsList();
    try {
      for (int i = 1; i < args.length; i++) {
        write(args[i], spark, rows, folder + "/" + args[i]);
      }
    } catch (Throwable e) {
      Files.writeString(Path.of(folder, "handled"), e.toString());
      throw e;
    }
  }

  private static void write(String way, SparkSession spark, Dataset<Row> rows, String path) {
    switch (way) {
      case "parquet" -> rows.write().mode("overwrite").partitionBy("k").parquet(path);
      case "table" -> rows.select("k").write().saveAsTable("saved");
      case "directory" ->
          spark.sql("INSERT OVERWRITE DIRECTORY '" + path + "' USING csv SELECT x FROM t");
      case "jdbc" ->
          rows.select("x", "k")
              .write()
              .jdbc("jdbc:derby:" + path + ";create=true", "t", new Properties());
      case "ddl" -> spark.sql("CREATE DATABASE made");
      case "rdd" -> rows.toJavaRDD().saveAsTextFile(path);
      case "foreach" ->
          rows.foreachPartition(
              (ForeachPartitionFunction<Row>) unused -> Files.writeString(Path.of(path), "sent"));
      case "unlike" ->
          spark.range(spark.conf().get("spark.plugins", "").isEmpty() ? 5 : 4).collectAsList();
      default -> throw new IllegalArgumentException(way);
    }
  }
}
