package io.busbar.it.jobs;

import io.busbar.plugin.internal.status.QueryNote;
import java.util.Set;
import java.util.concurrent.Callable;
import java.util.concurrent.ConcurrentSkipListSet;
import java.util.concurrent.atomic.AtomicLong;
import org.apache.commons.lang3.exception.ExceptionUtils;
import org.apache.spark.SparkThrowable;
import org.apache.spark.scheduler.SparkListener;
import org.apache.spark.scheduler.SparkListenerEvent;
import org.apache.spark.scheduler.SparkListenerTaskEnd;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;

/**
 * Queries with skew, large broadcasts and large shuffles. Arguments are those of {@link
 * SqlRuleJobs}.
 */
public final class TuningJobs {
  /** Sums the last statement's rows up, so that nothing observes their order. */
  public static final Job SUMMED = Job.of(driver -> observe(driver, () -> summed(driver)));

  public static final Job COLLECTED =
      Job.of(driver -> observe(driver, () -> SqlRuleJobs.orderedRows(driver)));

  /** The last statement names a table. Its answer is the number of files, a space, and its rows. */
  public static final Job FILES = Job.of(driver -> observe(driver, () -> files(driver)));

  /** Runs all stages but the last, and then kills the executor that starts that. */
  public static final Job KILLED = Job.of(driver -> observe(driver, () -> killed(driver)));

  private TuningJobs() {}

  private static String summed(Driver driver) {
    return SqlRuleJobs.summary(SqlRuleJobs.summed(SqlRuleJobs.prepare(driver)));
  }

  /** An RDD's job belongs to no SQL execution, and Busbar writes notes only for one that does. */
  private static String killed(Driver driver) throws Exception {
    driver.context.setLocalProperty("spark.sql.execution.id", String.valueOf(Integer.MAX_VALUE));
    try {
      return SqlRuleJobs.afterAKill(driver, () -> {});
    } finally {
      driver.context.setLocalProperty("spark.sql.execution.id", null);
    }
  }

  private static String files(Driver driver) {
    Dataset<Row> table = SqlRuleJobs.prepare(driver);
    return table.inputFiles().length + " " + SqlRuleJobs.summary(SqlRuleJobs.summed(table));
  }

  /**
   * Returns the answer or the class of the error. Then, each after a bar: the most rows that a task
   * read from a shuffle, the bytes that tasks sent to the driver, and what Busbar has noted.
   */
  private static String observe(Driver driver, Callable<String> query) throws Exception {
    var observer = new Observer();
    driver.context.sc().addSparkListener(observer);
    String answer;
    try {
      answer = query.call();
    } catch (Exception e) {
      if (!(ExceptionUtils.getRootCause(e) instanceof SparkThrowable known)
          || known.getErrorClass() == null) {
        throw e;
      }
      answer = known.getErrorClass();
    } finally {
      driver.drainEvents();
      driver.context.sc().removeSparkListener(observer);
    }
    return answer
        + "|"
        + observer.mostRows
        + "|"
        + observer.resultBytes
        + "|"
        + String.join(" ", observer.notes);
  }

  private static final class Observer extends SparkListener {
    private final Set<String> notes = new ConcurrentSkipListSet<>();
    private final AtomicLong mostRows = new AtomicLong();
    private final AtomicLong resultBytes = new AtomicLong();

    @Override
    public void onTaskEnd(SparkListenerTaskEnd end) {
      if (end.taskInfo().successful()) {
        mostRows.accumulateAndGet(end.taskMetrics().shuffleReadMetrics().recordsRead(), Math::max);
        resultBytes.addAndGet(end.taskMetrics().resultSize());
      }
    }

    @Override
    public void onOtherEvent(SparkListenerEvent event) {
      if (event instanceof QueryNote note) {
        notes.add(note.text());
      }
    }
  }
}
