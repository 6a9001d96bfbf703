package io.busbar.it.jobs;

import io.busbar.bench.jobs.MlWorkload;
import io.busbar.ml.recommendation.ALS;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;
import org.apache.spark.ml.Model;
import org.apache.spark.ml.recommendation.ALSModel;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;

/** Fits ALS with MLlib and with Busbar, and compares the factors. */
public final class AlsJobs {
  public static final Job VERSUS = Job.of(AlsJobs::versus);
  public static final Job SAVED_AND_LOADED = Job.of(AlsJobs::savedAndLoaded);
  public static final Job LOSING_THE_FACTORS = Job.of(AlsJobs::losingTheFactors);

  private AlsJobs() {}

  /** Takes "INPUT PARAMETERS". */
  static String versus(Driver driver) throws Exception {
    String[] words = (driver.argument + " ").split(" ", 2);
    Dataset<Row> data = MlJobs.input(driver, words[0]);
    Model<?> theirs =
        MlWorkload.create(MlWorkload.MLLIB + "recommendation.ALS", words[1]).fit(data);
    long before = MlJobs.sentBytes(driver);
    Model<?> ours = MlWorkload.create(MlWorkload.BUSBAR + "recommendation.ALS", words[1]).fit(data);
    return differences((ALSModel) theirs, (ALSModel) ours)
        + " sent:"
        + (MlJobs.sentBytes(driver) - before);
  }

  /** Saves a model in the folder that the argument names, loads it, and has both recommend. */
  static String savedAndLoaded(Driver driver) throws Exception {
    Dataset<Row> data = MlJobs.input(driver, "ratings");
    ALSModel model = new ALS().setMaxIter(1).setNumBlocks(2).fit(data);
    model.save(driver.argument + "/als");
    return differences(model, ALSModel.load(driver.argument + "/als").setParent(model.parent()))
        + " predicted:"
        + model.transform(data).where("not isnan(prediction)").count()
        + " recommended:"
        + model.recommendForAllUsers(3).count();
  }

  /** Kills an executor after the fit, so that Spark must compute the factors again. */
  static String losingTheFactors(Driver driver) throws Exception {
    List<Long> pids = List.copyOf(Inspect.pids(driver));
    ALSModel model = new ALS().setMaxIter(2).setNumBlocks(2).fit(MlJobs.input(driver, "ratings"));
    double[] before = numbers(model);
    ProcessHandle executor = ProcessHandle.of(pids.get(0)).orElseThrow();
    executor.destroyForcibly();
    executor.onExit().get(1, TimeUnit.MINUTES);
    return "factors:" + MlJobs.gap(before, numbers(model));
  }

  static String differences(ALSModel theirs, ALSModel ours) {
    if (!ours.hasParent() || ours.getBlockSize() != theirs.getBlockSize()) {
      throw new AssertionError("The model lacks its parent or its parameters.");
    }
    boolean sameIds = Arrays.equals(ids(theirs), ids(ours));
    return "factors:"
        + (sameIds ? MlJobs.gap(numbers(theirs), numbers(ours)) : Double.POSITIVE_INFINITY)
        + " schema:"
        + (theirs.userFactors().schema().equals(ours.userFactors().schema()) ? 0 : 1);
  }

  private static Stream<Row> rows(ALSModel model) {
    return Stream.of(model.userFactors(), model.itemFactors())
        .flatMap(
            side ->
                side.collectAsList().stream()
                    .sorted(Comparator.comparingInt(row -> row.getInt(0))));
  }

  private static int[] ids(ALSModel model) {
    return rows(model).mapToInt(row -> row.getInt(0)).toArray();
  }

  static double[] numbers(ALSModel model) {
    return rows(model)
        .flatMap(row -> row.<Float>getList(1).stream())
        .mapToDouble(value -> value)
        .toArray();
  }
}
