package io.busbar.tools.jobs;

import io.busbar.plugin.internal.BusbarExecutorPlugin;
import java.io.Serializable;
import java.util.Collections;
import java.util.Map;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.concurrent.TimeUnit;
import org.apache.spark.SparkEnv;
import org.apache.spark.api.java.JavaSparkContext;
import scala.Tuple2;

/** Runs a function on every executor from the driver, and collects the results. */
public final class ExecutorQuery {
  private static final long TIMEOUT_NANOS = TimeUnit.MINUTES.toNanos(2);

  /** The function to run on an executor. */
  public interface Question<T> extends Serializable {
    T answer() throws Exception;
  }

  private ExecutorQuery() {}

  /**
   * Returns the results by executor ID. Spark decides where tasks run, so jobs are repeated until
   * every executor has had one, and the function may run more than once on an executor.
   */
  public static <T> SortedMap<String, T> ask(
      JavaSparkContext spark, int executors, Question<T> question) {
    SortedMap<String, T> answers = new TreeMap<>();
    for (long start = System.nanoTime(); answers.size() < executors; ) {
      if (System.nanoTime() - start > TIMEOUT_NANOS) {
        throw new IllegalStateException(
            "Only executors " + answers.keySet() + " of " + executors + " took a task.");
      }
      int pauseMs = answers.isEmpty() ? 0 : 100;
      spark
          .parallelize(Collections.nCopies(executors, 0), executors)
          .map(
              ignored -> {
                Thread.sleep(pauseMs);
                return new Tuple2<>(SparkEnv.get().executorId(), question.answer());
              })
          .collect()
          .forEach(answer -> answers.put(answer._1(), answer._2()));
    }
    return answers;
  }

  /** Returns the bytes that the executors have sent for "shuffle" or "collectives", by path. */
  public static SortedMap<String, Long> traffic(
      JavaSparkContext spark, int executors, String purpose) {
    SortedMap<String, Long> total = new TreeMap<>();
    ask(
            spark,
            executors,
            () -> BusbarExecutorPlugin.runtime().transport().traffic().byPath(purpose))
        .values()
        .forEach(paths -> paths.forEach((path, bytes) -> total.merge(path, bytes, Long::sum)));
    return total;
  }

  /**
   * Returns the difference between two results of {@link #traffic}, without the paths that carried
   * nothing.
   */
  public static SortedMap<String, Long> growth(Map<String, Long> before, Map<String, Long> after) {
    SortedMap<String, Long> growth = new TreeMap<>(after);
    growth.replaceAll((path, bytes) -> bytes - before.getOrDefault(path, 0L));
    growth.values().removeIf(bytes -> bytes == 0);
    return growth;
  }
}
