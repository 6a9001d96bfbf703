package io.busbar.collectives.spark.internal.stage;

import java.util.function.Supplier;
import java.util.regex.Pattern;
import org.apache.spark.SparkContext;

/** Names jobs and stages after the user's call, where Spark would name a line of Busbar's. */
public final class CallSites {
  private static final String SHORT_FORM = "callSite.short";

  private CallSites() {}

  /** The user's frame is the first whose class does not start with a match of {@code library}. */
  public static <T> T named(SparkContext spark, String call, Pattern library, Supplier<T> work) {
    if (spark.getLocalProperty(SHORT_FORM) != null) {
      return work.get();
    }
    String place =
        StackWalker.getInstance()
            .walk(
                frames ->
                    frames
                        .skip(1) // This method's own.
                        .filter(frame -> !library.matcher(frame.getClassName()).lookingAt())
                        .findFirst())
            .map(frame -> " at " + frame.getFileName() + ":" + frame.getLineNumber())
            .orElse("");
    spark.setLocalProperty(SHORT_FORM, call + place);
    try {
      return work.get();
    } finally {
      spark.setLocalProperty(SHORT_FORM, null);
    }
  }
}
