package io.busbar.bench.jobs;

import io.busbar.tools.jobs.MlData;
import io.busbar.tools.jobs.Tpch;
import java.io.IOException;
import java.nio.file.Path;
import org.apache.spark.sql.SparkSession;

/**
 * Runs one workload as an application of its own, for {@code bench advice}. A fit uses Busbar's
 * estimator if the plugin is on. Its arguments are the workload, and a folder for tables.
 */
public final class SingleWorkloadJob {
  private static final int PARTITIONS = 8;

  private SingleWorkloadJob() {}

  public static void main(String[] args) throws IOException, ReflectiveOperationException {
    try (SparkSession spark = SparkSession.builder().appName(args[0]).getOrCreate()) {
      String library =
          spark.conf().get("spark.plugins", "").isEmpty() ? MlWorkload.MLLIB : MlWorkload.BUSBAR;
      switch (args[0]) {
        case "tpch" -> {
          Tpch.load(spark, 1, Path.of(args[1], "tpch"));
          for (String query : Tpch.JOIN_HEAVY) {
            Tpch.run(spark, Integer.parseInt(query));
          }
        }
        case "boosted" ->
            MlWorkload.TABLE_BOOSTED
                .from(library)
                .fit(MlData.dense(spark, 100_000, 50, PARTITIONS).cache());
        case "logistic" ->
            MlWorkload.LOGISTIC
                .from(library)
                .fit(MlData.fashionMnist(spark, 60_000, PARTITIONS).cache());
        default -> new ShuffleWorkloads(spark).run(args[0]);
      }
    }
  }
}
