package io.busbar.bench.jobs;

import io.busbar.tools.jobs.Tpch;
import java.io.IOException;
import java.nio.file.Path;
import java.util.concurrent.TimeoutException;
import org.apache.spark.sql.SparkSession;

/** One variant of the SQL benchmark: runs the queries whose names come on its standard input. */
public final class SqlBenchJob {
  private SqlBenchJob() {}

  /** Takes the tables' folder and their scale, and for TPC-DS the jar of its queries. */
  public static void main(String[] args)
      throws IOException, InterruptedException, TimeoutException {
    try (SparkSession spark =
        SparkSession.builder().appName("Busbar SQL benchmark").getOrCreate()) {
      Path tables = Path.of(args[0]);
      double scale = Double.parseDouble(args[1]);
      var server = new QueryServer(spark);
      if (args.length > 2) {
        server.serve(
            () -> Tpcds.load(spark, scale, tables),
            query -> () -> Tpcds.run(spark, Path.of(args[2]), query).hashCode());
      } else {
        server.serve(
            () -> Tpch.load(spark, scale, tables),
            query -> () -> Tpch.run(spark, Integer.parseInt(query)).hashCode());
      }
    }
  }
}
