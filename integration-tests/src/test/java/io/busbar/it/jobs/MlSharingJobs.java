package io.busbar.it.jobs;

import io.busbar.bench.jobs.MlWorkload;
import io.busbar.ml.classification.LogisticRegression;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;
import org.apache.spark.ml.Estimator;
import org.apache.spark.ml.Model;
import org.apache.spark.ml.evaluation.MulticlassClassificationEvaluator;
import org.apache.spark.ml.tuning.CrossValidator;
import org.apache.spark.ml.tuning.ParamGridBuilder;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;

/** Fits beside other work. */
public final class MlSharingJobs {
  public static final Job ENDLESS_FIT = Job.of(MlSharingJobs::endlessFit);
  public static final Job OTHER_JOB = Job.of(driver -> driver.spark.range(10).count());
  public static final Job CANCEL = Job.of(MlSharingJobs::cancel);
  public static final Job INTERRUPTED_FIT = Job.of(MlSharingJobs::interruptedFit);
  public static final Job TUNING = Job.of(MlSharingJobs::tuning);

  private static final String GROUP = "endless";

  private static FutureTask<Model<?>> endless;

  private MlSharingJobs() {}

  /** Takes "INPUT CLASS PARAMETERS", and returns once the ranks run. */
  static boolean endlessFit(Driver driver) throws Exception {
    String[] words = driver.argument.split(" ", 3);
    Dataset<Row> data = MlJobs.input(driver, words[0]);
    Estimator<?> estimator = MlWorkload.create(MlWorkload.BUSBAR + words[1], words[2]);
    endless =
        new FutureTask<>(
            () -> {
              driver.context.setJobGroup(GROUP, "a fit that does not end");
              return estimator.fit(data);
            });
    MlFaultJobs.onceRanksRun(driver, endless);
    return !endless.isDone();
  }

  /** Returns whether the fit was still running. */
  static boolean cancel(Driver driver) throws Exception {
    boolean wasRunning = !endless.isDone();
    Driver.await(
        "the fit ends",
        () -> {
          driver.context.cancelJobGroup(GROUP);
          return endless.isDone();
        });
    return wasRunning;
  }

  /**
   * Takes "CLASS PARAMETERS". Compares a fit beside which other jobs keep coming with one alone.
   */
  static String interruptedFit(Driver driver) throws Exception {
    String[] words = driver.argument.split(" ", 2);
    Dataset<Row> data = MlJobs.input(driver, "large");
    Model<?> alone = MlWorkload.create(MlWorkload.BUSBAR + words[0], words[1]).fit(data);
    Estimator<?> estimator = MlWorkload.create(MlWorkload.BUSBAR + words[0], words[1]);
    var fit = new FutureTask<Model<?>>(() -> estimator.fit(data));
    MlFaultJobs.onceRanksRun(driver, fit);
    driver.spark.range(10).count();
    return MlJobs.differences(alone, fit.get(3, TimeUnit.MINUTES), data);
  }

  static int tuning(Driver driver) {
    var logistic = new LogisticRegression().setLabelCol("class").setMaxIter(30);
    return new CrossValidator()
        .setEstimator(logistic)
        .setEstimatorParamMaps(
            new ParamGridBuilder().addGrid(logistic.regParam(), new double[] {0, 0.1, 1}).build())
        .setEvaluator(new MulticlassClassificationEvaluator().setLabelCol("class"))
        .setNumFolds(2)
        .setParallelism(3)
        .fit(MlJobs.input(driver, "large"))
        .avgMetrics()
        .length;
  }
}
