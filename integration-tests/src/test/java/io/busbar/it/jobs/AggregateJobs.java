package io.busbar.it.jobs;

import io.busbar.collectives.spark.Aggregates;
import io.busbar.collectives.spark.BarrierCollectives;
import io.busbar.tools.jobs.ExecutorQuery;
import java.io.File;
import java.io.IOException;
import java.io.ObjectInputStream;
import java.io.ObjectOutputStream;
import java.io.Serializable;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.IntStream;
import org.apache.spark.TaskContext;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.util.TaskCompletionListener;

public final class AggregateJobs {
  public static final Job OF_LENGTH = Job.of(AggregateJobs::ofLength);
  public static final Job STAGES = Job.of(AggregateJobs::stages);
  public static final Job BYTES_SENT = Job.of(AggregateJobs::bytesSent);
  public static final Job OF_NO_PARTITIONS = Job.of(AggregateJobs::ofNoPartitions);
  public static final Job WITH_A_RETRY = Job.of(AggregateJobs::withARetry);
  public static final Job WITH_A_LOST_EXECUTOR = Job.of(AggregateJobs::withALostExecutor);
  public static final Job WITH_A_ZERO_THAT_RESTORES_ITSELF =
      Job.of(AggregateJobs::withAZeroThatRestoresItself);
  public static final Job OF_A_BARRIER_STAGE = Job.of(AggregateJobs::ofABarrierStage);

  /** How many rows the tasks of this executor have seen. */
  private static final AtomicLong ROWS_SEEN = new AtomicLong();

  private AggregateJobs() {}

  private static long[] count(long[] counts, Integer row) {
    ROWS_SEEN.incrementAndGet();
    counts[row % counts.length] += row;
    return counts;
  }

  private static long[] add(long[] a, long[] b) {
    Arrays.setAll(a, i -> a[i] + b[i]);
    return a;
  }

  private static JavaRDD<Integer> rows(Driver driver) {
    JavaRDD<Integer> some =
        driver.context.parallelize(IntStream.range(0, 5000).boxed().toList(), 7);
    return some.union(some.coalesce(2)).union(driver.context.parallelize(List.of(), 3));
  }

  private static String compare(Driver driver, JavaRDD<Integer> rows, int length) {
    long before = rowsSeen(driver);
    long[] sum =
        Aggregates.treeAggregate(rows, new long[length], AggregateJobs::count, AggregateJobs::add);
    long seen = rowsSeen(driver) - before;
    long[] stock =
        rows(driver).treeAggregate(new long[length], AggregateJobs::count, AggregateJobs::add);
    return "equal " + Arrays.equals(sum, stock) + ", rows " + seen;
  }

  private static long rowsSeen(Driver driver) {
    return ExecutorQuery.ask(driver.context, driver.executors(), () -> ROWS_SEEN.get())
        .values()
        .stream()
        .mapToLong(n -> n)
        .sum();
  }

  static String ofLength(Driver driver) {
    return compare(driver, rows(driver), Integer.parseInt(driver.argument));
  }

  /** Returns how many stages a right result has taken. */
  static int stages(Driver driver) {
    String group = UUID.randomUUID().toString();
    driver.context.setJobGroup(group, "");
    long[] sum =
        Aggregates.treeAggregate(
            rows(driver),
            new long[Integer.parseInt(driver.argument)],
            AggregateJobs::count,
            AggregateJobs::add);
    driver.context.clearJobGroup();
    if (Arrays.stream(sum).sum() != 5000L * 4999) {
      throw new AssertionError("The sum is wrong.");
    }
    var status = driver.context.statusTracker();
    return IntStream.of(status.getJobIdsForGroup(group))
        .map(job -> status.getJobInfo(job).stageIds().length)
        .sum();
  }

  static long bytesSent(Driver driver) {
    return ExecutorQuery.traffic(driver.context, driver.executors(), "aggregates").values().stream()
        .mapToLong(n -> n)
        .sum();
  }

  static int ofNoPartitions(Driver driver) {
    return Aggregates.treeAggregate(
        driver.context.<Integer>emptyRDD(), 42, Integer::sum, Integer::sum);
  }

  /**
   * A task fails after its result has been merged, so that its retry offers the partition again.
   */
  static String withARetry(Driver driver) {
    return compare(driver, disturbed(driver, 4, false), 400_000);
  }

  /** The last task takes its executor with it, and all that has been merged there. */
  static String withALostExecutor(Driver driver) {
    return compare(driver, disturbed(driver, 11, true), 400_000);
  }

  /** Counts rows. Java's serialization alone restores its step; Busbar's server cannot send it. */
  static final class Counter implements Serializable {
    private static final long serialVersionUID = 1;
    final long[] counts = new long[400_000];
    transient int step = 1;

    Counter count(Integer row) {
      counts[0] += step;
      return this;
    }

    Counter add(Counter other) {
      counts[0] += other.counts[0];
      return this;
    }

    private void writeObject(ObjectOutputStream out) throws IOException {
      if (Thread.currentThread().getName().startsWith("busbar-aggregate")) {
        throw new IOException("This result is lost on purpose.");
      }
      out.defaultWriteObject();
    }

    private void readObject(ObjectInputStream in) throws IOException, ClassNotFoundException {
      in.defaultReadObject();
      step = 2;
    }
  }

  /** Returns the drop-in's count, and Spark's. */
  private static List<Long> counted(JavaRDD<Integer> rows) {
    return List.of(
        Aggregates.treeAggregate(rows, new Counter(), Counter::count, Counter::add).counts[0],
        rows.treeAggregate(new Counter(), Counter::count, Counter::add).counts[0]);
  }

  static List<Long> withAZeroThatRestoresItself(Driver driver) {
    return counted(driver.context.parallelize(List.of(1, 2, 3), 2));
  }

  static List<Long> ofABarrierStage(Driver driver) {
    return counted(
        BarrierCollectives.mapPartitions(
            driver.context.parallelize(List.of(1, 2, 3), 2), (comm, rows) -> rows));
  }

  private static JavaRDD<Integer> disturbed(Driver driver, int partition, boolean dies) {
    String marker = Path.of("disturbed-" + dies).toAbsolutePath().toString();
    return rows(driver)
        .mapPartitions(
            rows -> {
              if (TaskContext.getPartitionId() == partition && new File(marker).createNewFile()) {
                if (dies) {
                  Runtime.getRuntime().halt(1);
                }
                TaskContext.get()
                    .addTaskCompletionListener(
                        (TaskCompletionListener)
                            task -> {
                              throw new IllegalStateException("after the merge");
                            });
              }
              return rows;
            });
  }
}
