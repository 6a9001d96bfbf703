package io.busbar.ml.internal.stage;

import java.util.List;
import java.util.Properties;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.spark.SparkContext;
import org.jspecify.annotations.Nullable;

/**
 * Tags a thread's Spark jobs with the uids of the estimators that it has fitted. The threads of a
 * {@code CrossValidator} fit copies of one estimator, which share its uid, and then evaluate the
 * models. The tag lets {@link SlotSharing} recognize those evaluation jobs.
 */
public final class FittingThreads {
  private static final String PROPERTY = "busbar.ml.estimators";

  /** How many uids a tag holds: more than a typical pipeline has estimators. */
  private static final int REMEMBERED = 8;

  private FittingThreads() {}

  public static void mark(SparkContext spark, String estimator) {
    spark.setLocalProperty(
        PROPERTY,
        Stream.concat(Stream.of(estimator), listed(spark.getLocalProperty(PROPERTY)).stream())
            .distinct()
            .limit(REMEMBERED)
            .collect(Collectors.joining("\n")));
  }

  static boolean hasFitted(Properties job, String estimator) {
    return listed(job.getProperty(PROPERTY)).contains(estimator);
  }

  private static List<String> listed(@Nullable String estimators) {
    return estimators == null ? List.of() : estimators.lines().toList();
  }
}
