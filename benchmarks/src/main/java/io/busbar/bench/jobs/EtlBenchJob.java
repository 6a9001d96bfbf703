package io.busbar.bench.jobs;

import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.TimeoutException;
import org.apache.spark.sql.SparkSession;

/** One variant of the ETL benchmark: runs the steps whose names come on its standard input. */
public final class EtlBenchJob {
  /** A request with this prefix asks for the hash of the step's rows. */
  public static final String HASH = "hash ";

  private EtlBenchJob() {}

  /**
   * Takes the tables' folder, the number of events, a folder to write in, the steps, the seconds
   * between kills of an executor or 0, and the seconds after which a step with kills is given up.
   */
  public static void main(String[] args)
      throws IOException, InterruptedException, TimeoutException {
    Path scratch = Path.of(args[2]);
    try (SparkSession spark =
        SparkSession.builder().appName("Busbar ETL benchmark").getOrCreate()) {
      var killer =
          new ExecutorKiller(
              spark.sparkContext(), Long.parseLong(args[4]), Long.parseLong(args[5]));
      new QueryServer(spark)
          .serve(
              () ->
                  EtlWorkload.load(
                      spark,
                      Long.parseLong(args[1]),
                      Path.of(args[0]),
                      List.of(args[3].split(","))),
              request -> {
                String step = request.replace(HASH, "");
                EtlWorkload.prepare(spark, step, scratch);
                return killer.during(
                    () -> {
                      if (request.startsWith(HASH)) {
                        return EtlWorkload.hash(spark, step, scratch);
                      }
                      EtlWorkload.run(spark, step, scratch);
                      return 0;
                    });
              });
    }
  }
}
