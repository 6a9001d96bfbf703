package io.busbar.it.jobs;

import io.busbar.ml.classification.LogisticRegression;
import io.busbar.ml.internal.als.AlsFit;
import io.busbar.ml.internal.rank.Trainer;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.TimeoutException;
import java.util.stream.Stream;
import org.apache.spark.scheduler.SparkListener;
import org.apache.spark.scheduler.SparkListenerStageSubmitted;
import org.apache.spark.scheduler.StageInfo;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;

/** Finds the stages in which the ranks of Busbar's estimators train. */
public final class FitStages {
  public static final Job NAMES = Job.of(FitStages::names);

  private FitStages() {}

  /** A stage's details are the stack trace of the code that created it. */
  static boolean isTraining(StageInfo stage) {
    return Stream.of(Trainer.class, AlsFit.class)
        .anyMatch(launcher -> stage.details().contains(launcher.getName() + ".start("));
  }

  /** Returns the stages that are submitted while some work runs. */
  static List<StageInfo> submittedBy(Driver driver, Runnable work) throws TimeoutException {
    List<StageInfo> stages = new CopyOnWriteArrayList<>();
    var listener =
        new SparkListener() {
          @Override
          public void onStageSubmitted(SparkListenerStageSubmitted submitted) {
            stages.add(submitted.stageInfo());
          }
        };
    driver.drainEvents();
    driver.context.sc().addSparkListener(listener);
    try {
      work.run();
      driver.drainEvents();
    } finally {
      driver.context.sc().removeSparkListener(listener);
    }
    return stages;
  }

  /**
   * Runs a fit, and then a job of its own. Returns the line of the fit's call, the names of its
   * training stages, and the name of the other job's stage, with semicolons between them.
   */
  static String names(Driver driver) throws TimeoutException {
    Dataset<Row> data = MlJobs.input(driver, "small");
    int lineOfFit = new Throwable().getStackTrace()[0].getLineNumber() + 1;
    Runnable fit = () -> new LogisticRegression().setMaxIter(1).fit(data);
    List<String> training =
        submittedBy(driver, fit).stream()
            .filter(FitStages::isTraining)
            .map(StageInfo::name)
            .distinct()
            .toList();
    Runnable count = () -> driver.context.parallelize(List.of(1), 1).count();
    return lineOfFit + ";" + training + ";" + submittedBy(driver, count).get(0).name();
  }
}
