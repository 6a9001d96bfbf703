package io.busbar.sql.internal.filter;

import static java.util.Objects.requireNonNull;

import io.busbar.sql.internal.key.KeyHashReader;
import io.busbar.sql.internal.memory.TaskMemoryReservation;
import io.busbar.sql.internal.rows.RowListener;
import java.io.Serializable;
import java.util.Optional;
import org.apache.spark.SparkContext;
import org.apache.spark.broadcast.Broadcast;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.execution.metric.SQLMetric;
import org.jspecify.annotations.Nullable;
import scala.reflect.ClassTag$;

/**
 * One key of one exchange's rows: collected while they are written, and then made into a filter.
 * Its identity is the filter's. Tasks get the accumulator and the handle of a broadcast, never the
 * keys.
 */
public final class RuntimeFilterSource implements Serializable {
  private static final long serialVersionUID = 1;

  /** A compressed set takes up to twice the bytes of its filter, and tasks' sets overlap. */
  private static final int SET_BYTES_PER_FILTER_BYTE = 4;

  /** A task with many more keys than the others may send so many times its even share. */
  private static final int SHARES_PER_TASK = 4;

  /** Spark fails a task whose result is too large, and one task may collect several keys. */
  private static final int SETS_PER_RESULT = 16;

  private final Expression keyHash;
  private final String name;
  private final long limitBytes;
  private final long setsLimitBytes;
  private final long resultLimitBytes;
  private final KeyAccumulator accumulator;
  private volatile int partitions = -1;
  private volatile @Nullable BroadcastFilter broadcastFilter;

  /**
   * The bits go as a plain array, since Kryo may be set to refuse classes that it does not know.
   */
  private record BroadcastFilter(RuntimeFilter.Summary summary, Broadcast<long[]> words)
      implements Serializable {
    RuntimeFilter fetch() {
      return new RuntimeFilter(summary, words.value());
    }
  }

  /** Takes the key's code, bound to the exchange's rows. */
  public RuntimeFilterSource(SparkContext spark, Expression keyHash, String name, long limitBytes) {
    this.keyHash = keyHash;
    this.name = name;
    this.limitBytes = limitBytes;
    setsLimitBytes =
        Math.min(SET_BYTES_PER_FILTER_BYTE * limitBytes, DriverKeyMemory.SHARED.limitBytes());
    long maxResult = spark.conf().getSizeAsBytes("spark.driver.maxResultSize", "1g");
    resultLimitBytes = maxResult > 0 ? maxResult / SETS_PER_RESULT : Long.MAX_VALUE;
    accumulator = new KeyAccumulator(setsLimitBytes, DriverKeyMemory.SHARED);
    spark.register(accumulator);
  }

  public void setPartitionCount(int partitionCount) {
    partitions = partitionCount;
  }

  /** Returns what takes one partition's rows, in a task. */
  public RowListener newListener(int partition) {
    long taskLimitBytes =
        Math.min(
            resultLimitBytes,
            setsLimitBytes * SHARES_PER_TASK / Math.max(partitions, 2 * SHARES_PER_TASK));
    BroadcastFilter filter = broadcastFilter;
    return filter == null
        ? new KeyCollector(
            new KeyHashReader(keyHash),
            TaskMemoryReservation.forCurrentTask(),
            taskLimitBytes,
            found -> accumulator.add(new KeyAccumulator.PartitionKeys(partition, found)))
        : new RetryKeyValidator(new KeyHashReader(keyHash), filter.fetch(), name);
  }

  /** Makes the filter, if there can be one. The exchange must have been written. */
  public synchronized void buildFilter(SparkContext spark) {
    accumulator
        .toFilter(partitions, limitBytes)
        .ifPresent(
            built ->
                broadcastFilter =
                    new BroadcastFilter(
                        built.summary(),
                        spark.broadcast(built.words(), ClassTag$.MODULE$.apply(long[].class))));
  }

  /** Returns nothing until it has been sealed, nor afterwards if it came to nothing. */
  public Optional<RuntimeFilter.Summary> summary() {
    return Optional.ofNullable(broadcastFilter).map(BroadcastFilter::summary);
  }

  /** Returns a probe for one task. Generated code calls this. */
  public RuntimeFilterProbe newProbe(boolean mayBypass, SQLMetric dropped, SQLMetric unchecked) {
    return new RuntimeFilterProbe(
        requireNonNull(broadcastFilter).fetch(), mayBypass, dropped, unchecked);
  }

  @Override
  public String toString() {
    return name + summary().map(built -> " (" + built + ")").orElse("");
  }
}
