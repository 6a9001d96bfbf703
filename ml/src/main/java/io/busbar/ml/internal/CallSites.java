package io.busbar.ml.internal;

import java.util.function.Supplier;
import java.util.regex.Pattern;
import org.apache.spark.SparkContext;
import org.apache.spark.ml.param.Params;

/** Names a fit's jobs after the user's call, where Spark would name a line of Busbar's. */
final class CallSites {
  private static final String SHORT_FORM = "callSite.short";
  private static final Pattern LIBRARY =
      Pattern.compile("(io\\.)?busbar\\.ml\\.|(org\\.apache\\.spark|scala|java|jdk|py4j)\\.");

  private CallSites() {}

  static <M> M named(SparkContext spark, Params estimator, Supplier<M> fit) {
    if (spark.getLocalProperty(SHORT_FORM) != null) {
      return fit.get();
    }
    String place =
        StackWalker.getInstance()
            .walk(
                frames ->
                    frames
                        .filter(frame -> !LIBRARY.matcher(frame.getClassName()).lookingAt())
                        .findFirst())
            .map(frame -> " at " + frame.getFileName() + ":" + frame.getLineNumber())
            .orElse("");
    spark.setLocalProperty(SHORT_FORM, estimator.getClass().getSimpleName() + ".fit" + place);
    try {
      return fit.get();
    } finally {
      spark.setLocalProperty(SHORT_FORM, null);
    }
  }
}
