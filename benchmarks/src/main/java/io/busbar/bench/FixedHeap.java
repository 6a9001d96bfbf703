package io.busbar.bench;

import static java.util.Objects.requireNonNull;

import io.busbar.tools.launch.Installation;
import io.busbar.tools.launch.SubmitArguments;
import java.io.IOException;
import java.util.List;
import java.util.Locale;

/**
 * Makes an executor's minimum heap equal to its maximum. Otherwise G1 shrinks the heap between the
 * runs of a job that keeps many objects, and the job's time goes to growing it again.
 */
final class FixedHeap {
  private FixedHeap() {}

  /** Takes spark-submit's arguments, which must set {@code spark.executor.memory}. */
  static List<String> addTo(List<String> arguments, Installation installation) throws IOException {
    SubmitArguments submit = installation.parse(arguments);
    // Spark puts these options before extraJavaOptions, which stay the user's to set.
    submit.append(
        "spark.executor.defaultJavaOptions",
        option(requireNonNull(submit.get("spark.executor.memory"))),
        " ");
    return submit.toList();
  }

  /** Spark reads a bare number as MiB, and allows units such as "gb". The JVM does neither. */
  static String option(String executorMemory) {
    String size = executorMemory.strip().toLowerCase(Locale.ROOT);
    return "-Xms" + (size.matches("\\d+") ? size + "m" : size.replaceFirst("b$", ""));
  }
}
