package io.busbar.bench.jobs;

import static io.busbar.bench.report.ResultTable.Cell.label;
import static io.busbar.bench.report.ResultTable.Cell.number;
import static io.busbar.bench.report.ResultTable.Cell.ratio;

import io.busbar.bench.report.JobResults;
import io.busbar.bench.report.ResultTable;
import io.busbar.bench.report.ResultTable.Cell;
import io.busbar.bench.report.Samples;
import io.busbar.ml.internal.device.TaskGpu;
import io.busbar.plugin.internal.BusbarExecutorPlugin;
import io.busbar.tools.cli.ProgressBar;
import io.busbar.tools.cli.TextTable;
import io.busbar.tools.jobs.ExecutorQuery;
import io.busbar.tools.jobs.MlData;
import java.util.ArrayList;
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
import org.apache.spark.ml.classification.GBTClassifier;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.functions;
import org.jspecify.annotations.Nullable;

/**
 * Times whole fits on cached input, MLlib's and Busbar's in turns. Its arguments are the executors,
 * the slots, the rounds, the rows of the large jobs, the jobs, and the scale of trees and ALS.
 */
public final class MlBenchJob {
  private static final int PARTITIONS_PER_SLOT = 4;

  /** The warm-up has the job's rows divided by this. */
  private static final int WARM_UP_DIVISOR = 20;

  /**
   * Rounding makes the two optimizers' paths diverge, so fits that stop before convergence agree
   * only roughly.
   */
  private static final double OBJECTIVE_TOLERANCE = 1e-2;

  private static final Set<MlWorkload> FASHION_MNIST_JOBS =
      EnumSet.range(MlWorkload.LOGISTIC, MlWorkload.PCA);

  /** MLlib would take too long at these, so they are timed beside Busbar without its GPU. */
  private static final Set<MlWorkload> CPU_BASELINE_JOBS =
      EnumSet.of(MlWorkload.LARGE_TABLE_BOOSTED, MlWorkload.LARGE_ALS_EXPLICIT);

  private final SparkSession spark = SparkSession.builder().appName("Busbar ML").getOrCreate();
  private final int executors;
  private final int partitions;
  private final int rounds;
  private final int largeRows;
  private final double scale;
  private final int slots;
  private final List<String> xgboostNotes = new ArrayList<>();

  /** The cached input of the last job, which the next may share. */
  private @Nullable Dataset<Row> cachedInput;

  private String cachedInputKind = "";

  private MlBenchJob(String[] args) {
    executors = Integer.parseInt(args[0]);
    slots = Integer.parseInt(args[1]);
    partitions = PARTITIONS_PER_SLOT * slots;
    rounds = Integer.parseInt(args[2]);
    largeRows = Integer.parseInt(args[3]);
    scale = Double.parseDouble(args[5]);
  }

  public static void main(String[] args) throws ReflectiveOperationException {
    var bench = new MlBenchJob(args);
    try (var context = JavaSparkContext.fromSparkContext(bench.spark.sparkContext())) {
      ExecutorQuery.ask(context, bench.executors, () -> 0);
      bench.run(Stream.of(args[4].split(",", -1)).map(MlWorkload::valueOf).toList());
      long kernels =
          Collections.min(
              ExecutorQuery.ask(
                      context,
                      bench.executors,
                      () ->
                          Optional.ofNullable(BusbarExecutorPlugin.runtime().gpus().first().gpu())
                              .map(gpu -> gpu.kernelTimer().count())
                              .orElse(0L))
                  .values());
      JobResults.sendNote(
          "The ranks used "
              + ExecutorQuery.traffic(context, bench.executors, "collectives").keySet()
              + (kernels > 0 ? ", and the GPU." : ", and no GPU."));
    }
  }

  private void run(List<MlWorkload> jobs) throws ReflectiveOperationException {
    var table =
        new ResultTable(
            "",
            List.of("job", "steps", "MLlib, s", "Busbar, s", "vs MLlib", "objectives differ by"));
    double logSum = 0;
    for (MlWorkload job : jobs) {
      double ratio = compare(job, (double) jobs.indexOf(job) / jobs.size(), table);
      logSum += FASHION_MNIST_JOBS.contains(job) ? Math.log(ratio) : 0;
    }
    JobResults.send(table);
    xgboostNotes.forEach(JobResults::sendNote);
    if (jobs.containsAll(FASHION_MNIST_JOBS)) {
      JobResults.sendNote(
          "Geometric mean over the five estimators: "
              + TextTable.ratio(Math.exp(logSum / FASHION_MNIST_JOBS.size()))
              + ".");
    }
  }

  private double compare(MlWorkload job, double done, ResultTable table)
      throws ReflectiveOperationException {
    ProgressBar.report(done, job + ", warming up");
    Dataset<Row> warmUpData = input(job, WARM_UP_DIVISOR);
    estimator(job, false).fit(warmUpData);
    estimator(job, true).fit(warmUpData);
    warmUpData.unpersist(true);

    // Jobs whose names start with the same word, or with none, have the same input.
    String kind = job.name().replaceAll("[A-Z]+$", "");
    if (cachedInput == null || !kind.equals(cachedInputKind)) {
      spark.catalog().clearCache();
      cachedInput = input(job, 1);
      cachedInputKind = kind;
    }
    Dataset<Row> data = cachedInput;
    Samples[] seconds = {new Samples(), new Samples()};
    Model<?>[] models = new Model<?>[2];
    XgboostBaseline xgboost =
        job == MlWorkload.TABLE_BOOSTED && hasXgboost()
            ? new XgboostBaseline(data, (GBTClassifier) job.from(MlWorkload.MLLIB), slots)
            : null;
    Samples xgboostSeconds = new Samples();
    for (int turn = 0; turn < 2 * rounds; turn++) {
      if (xgboost != null && turn % 2 == 0) {
        xgboostSeconds.add(xgboost.seconds());
      }
      Estimator<?> estimator = estimator(job, turn % 2 == 1);
      // A new column keeps a fit from reusing the rows that the last one left on the GPU.
      Dataset<Row> distinct = data.withColumn("turn", functions.lit(turn));
      long start = System.nanoTime();
      models[turn % 2] = estimator.fit(distinct);
      double taken = (System.nanoTime() - start) / 1e9;
      seconds[turn % 2].add(taken);
      ProgressBar.report(
          done,
          String.format(
              Locale.ROOT,
              "%s, %s took %.2f s",
              job,
              turn % 2 == 0 ? "Busbar" : "the baseline",
              taken));
    }

    double busbarObjective = MlWorkload.objective(models[0], data);
    double baselineObjective = MlWorkload.objective(models[1], data);
    double gap = Math.abs(busbarObjective / baselineObjective - 1);
    int steps = MlWorkload.steps(models[0]);
    if (!(gap < OBJECTIVE_TOLERANCE) || steps != MlWorkload.steps(models[1])) {
      throw new IllegalStateException(
          job
              + ": Busbar reached "
              + busbarObjective
              + " in "
              + steps
              + " steps, but MLlib "
              + baselineObjective
              + " in "
              + MlWorkload.steps(models[1])
              + ".");
    }
    if (xgboost != null) {
      xgboostNotes.add(
          job
              + ": XGBoost takes "
              + xgboostSeconds
              + " s, and Busbar "
              + TextTable.ratio(seconds[0].median() / xgboostSeconds.median())
              + " that.");
    }
    double ratio = seconds[1].median() / seconds[0].median();
    table.add(
        List.of(
            label(job + (CPU_BASELINE_JOBS.contains(job) ? ", beside Busbar on CPUs" : "")),
            steps == 0 ? Cell.EMPTY : number("%.0f", steps),
            seconds[1].toCell(),
            seconds[0].toCell(),
            ratio(ratio),
            number("%.0e", gap)));
    return ratio;
  }

  /**
   * Returns the estimator of a variant, and sets whether this thread's next fit may use the GPU.
   */
  private Estimator<?> estimator(MlWorkload job, boolean baseline)
      throws ReflectiveOperationException {
    boolean cpuBaseline = CPU_BASELINE_JOBS.contains(job);
    spark
        .sparkContext()
        .setLocalProperty(TaskGpu.CPU_ONLY_PROPERTY, baseline && cpuBaseline ? "true" : null);
    return job.from(baseline && !cpuBaseline ? MlWorkload.MLLIB : MlWorkload.BUSBAR);
  }

  private Dataset<Row> input(MlWorkload job, int divisor) {
    Dataset<Row> data =
        switch (job) {
          case SPARSE_LOGISTIC ->
              MlData.sparse(spark, 400_000 / divisor, 1_000_000, 50, partitions);
          case LARGE_MULTINOMIAL, LARGE_KMEANS ->
              MlData.dense(spark, largeRows / divisor, MlData.PIXELS, partitions);
          case TABLE_BOOSTED, TABLE_FOREST ->
              MlData.dense(spark, scaled(1_000_000) / divisor, 50, partitions);
          case ALS_EXPLICIT, ALS_IMPLICIT ->
              MlData.ratings(
                  spark,
                  scaled(5_000_000) / divisor,
                  scaled(100_000) / divisor,
                  20_000 / divisor,
                  partitions);
          case LARGE_TABLE_BOOSTED -> MlData.dense(spark, largeRows / divisor * 5, 100, partitions);
          case LARGE_ALS_EXPLICIT ->
              MlData.ratings(
                  spark,
                  largeRows / divisor * 25,
                  largeRows / divisor / 2,
                  largeRows / divisor / 20,
                  partitions);
          default -> MlData.fashionMnist(spark, 60_000 / divisor, partitions);
        };
    data.cache().count();
    return data;
  }

  private static boolean hasXgboost() {
    return MlBenchJob.class.getResource("/ml/dmlc/xgboost4j/java/XGBoost.class") != null;
  }

  private int scaled(int count) {
    return (int) Math.max(WARM_UP_DIVISOR, count * scale);
  }
}
