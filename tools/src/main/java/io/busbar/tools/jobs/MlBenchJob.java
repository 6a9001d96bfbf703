package io.busbar.tools.jobs;

import io.busbar.plugin.internal.ExecutorSide;
import io.busbar.tools.ProgressBar;
import io.busbar.tools.Samples;
import io.busbar.tools.Table;
import java.util.Collections;
import java.util.EnumSet;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.ml.Estimator;
import org.apache.spark.ml.Model;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.jspecify.annotations.Nullable;

/**
 * Times whole fits on cached input, MLlib's and Busbar's in turns. Its arguments are the executors,
 * the slots, the rounds, the rows of the large jobs, and the jobs.
 */
public final class MlBenchJob {
  private static final int PARTITIONS_PER_SLOT = 4;

  /** The warm-up takes this fraction of the rows. */
  private static final int WARM_UP_DIVISOR = 20;

  /** Rounding sends two descents along paths that part, so those cut short agree only roughly. */
  private static final double AGREEMENT = 1e-2;

  private static final Set<MlWorkload> FIVE = EnumSet.range(MlWorkload.LOGISTIC, MlWorkload.PCA);

  private final SparkSession spark = SparkSession.builder().appName("Busbar ML").getOrCreate();
  private final int executors;
  private final int partitions;
  private final int rounds;
  private final int largeRows;

  /** The cached input of the last job, which the next may share. */
  private @Nullable Dataset<Row> kept;

  private String keptKind = "";

  private MlBenchJob(String[] args) {
    executors = Integer.parseInt(args[0]);
    partitions = PARTITIONS_PER_SLOT * Integer.parseInt(args[1]);
    rounds = Integer.parseInt(args[2]);
    largeRows = Integer.parseInt(args[3]);
  }

  public static void main(String[] args) throws ReflectiveOperationException {
    var bench = new MlBenchJob(args);
    try (var context = JavaSparkContext.fromSparkContext(bench.spark.sparkContext())) {
      OnExecutors.ask(context, bench.executors, () -> 0);
      bench.run(Stream.of(args[4].split(",", -1)).map(MlWorkload::valueOf).toList());
      long kernels =
          Collections.min(
              OnExecutors.ask(
                      context,
                      bench.executors,
                      () ->
                          Optional.ofNullable(ExecutorSide.runtime().gpu().gpu())
                              .map(gpu -> gpu.kernelTimer().count())
                              .orElse(0L))
                  .values());
      System.out.println(
          "The ranks used "
              + OnExecutors.traffic(context, bench.executors, "collectives").keySet()
              + (kernels > 0 ? ", and the GPU." : ", and no GPU."));
    }
  }

  private void run(List<MlWorkload> jobs) throws ReflectiveOperationException {
    Table table =
        new Table(
            List.of("job", "steps", "MLlib, s", "Busbar, s", "vs MLlib", "objectives differ by"));
    double logSum = 0;
    for (MlWorkload job : jobs) {
      double ratio = compare(job, (double) jobs.indexOf(job) / jobs.size(), table);
      logSum += FIVE.contains(job) ? Math.log(ratio) : 0;
    }
    System.out.println(table + "\n");
    if (jobs.containsAll(FIVE)) {
      System.out.println(
          "Geometric mean over the five estimators: "
              + Table.ratio(Math.exp(logSum / FIVE.size())));
    }
  }

  private double compare(MlWorkload job, double done, Table table)
      throws ReflectiveOperationException {
    List<String> libraries = List.of(MlWorkload.BUSBAR, MlWorkload.MLLIB);
    ProgressBar.report(done, job + ", warming up");
    Dataset<Row> few = input(job, WARM_UP_DIVISOR);
    for (String library : libraries) {
      job.from(library).fit(few);
    }
    few.unpersist(true);

    // Jobs whose names start with the same word, or with none, have the same input.
    String kind = job.name().replaceAll("[A-Z]+$", "");
    if (kept == null || !kind.equals(keptKind)) {
      spark.catalog().clearCache();
      kept = input(job, 1);
      keptKind = kind;
    }
    Dataset<Row> data = kept;
    Samples[] seconds = {new Samples(), new Samples()};
    Model<?>[] models = new Model<?>[2];
    for (int turn = 0; turn < 2 * rounds; turn++) {
      Estimator<?> estimator = job.from(libraries.get(turn % 2));
      long start = System.nanoTime();
      models[turn % 2] = estimator.fit(data);
      double taken = (System.nanoTime() - start) / 1e9;
      seconds[turn % 2].add(taken);
      ProgressBar.report(
          done,
          String.format(
              Locale.ROOT, "%s, %s took %.2f s", job, turn % 2 == 0 ? "Busbar" : "MLlib", taken));
    }

    double gap = Math.abs(objective(models[0]) / objective(models[1]) - 1);
    int steps = MlWorkload.steps(models[0]);
    if (!(gap < AGREEMENT) || steps != MlWorkload.steps(models[1])) {
      throw new IllegalStateException(
          job
              + ": Busbar reached "
              + objective(models[0])
              + " in "
              + steps
              + " steps, but MLlib "
              + objective(models[1])
              + " in "
              + MlWorkload.steps(models[1])
              + ".");
    }
    double ratio = seconds[1].median() / seconds[0].median();
    table.add(
        List.of(
            job.toString(),
            steps == 0 ? "" : "" + steps,
            seconds[1].toString(),
            seconds[0].toString(),
            Table.ratio(ratio),
            String.format(Locale.ROOT, "%.0e", gap)));
    return ratio;
  }

  private Dataset<Row> input(MlWorkload job, int divisor) {
    Dataset<Row> data =
        switch (job) {
          case SPARSE_LOGISTIC ->
              MlData.sparse(spark, 400_000 / divisor, 1_000_000, 50, partitions);
          case LARGE_MULTINOMIAL, LARGE_KMEANS ->
              MlData.dense(spark, largeRows / divisor, MlData.PIXELS, partitions);
          default -> MlData.fashionMnist(spark, 60_000 / divisor, partitions);
        };
    data.cache().count();
    return data;
  }

  private static double objective(Model<?> model) {
    double[] all = MlWorkload.objectives(model);
    return all[all.length - 1];
  }
}
