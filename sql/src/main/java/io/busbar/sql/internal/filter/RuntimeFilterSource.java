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
 * The life cycle of one runtime filter, for one key of one exchange.
 *
 * <ol>
 *   <li>The tasks that write the exchange collect the keys through {@link #newListener}.
 *   <li>When the stage has finished, the driver calls {@link #buildFilter}, which broadcasts the
 *       filter.
 *   <li>The tasks of the join's other side apply it through {@link #newProbe}.
 * </ol>
 *
 * <p>The identity of this object is the identity of the filter in a plan. It is serialized into
 * tasks, with an empty accumulator and the handle of the broadcast, but never with the keys.
 */
public final class RuntimeFilterSource implements Serializable {
  private static final long serialVersionUID = 1;

  /**
   * The key sets may be larger than the filter: a compressed set takes up to twice its bytes, and
   * the sets of tasks overlap.
   */
  private static final int SET_BYTES_PER_FILTER_BYTE = 4;

  /**
   * A task with many more keys than the others may send this many times its even share of the
   * limit.
   */
  private static final int SHARES_PER_TASK = 4;

  /**
   * A set may take this fraction of {@code spark.driver.maxResultSize}. Spark fails a task whose
   * result is too large, and one task may collect several keys.
   */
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
   * The bits are broadcast as a plain array, since Kryo may be set to refuse unregistered classes.
   */
  private record BroadcastFilter(RuntimeFilter.Summary summary, Broadcast<long[]> words)
      implements Serializable {
    RuntimeFilter fetch() {
      return new RuntimeFilter(summary, words.value());
    }
  }

  /**
   * Creates a source, on the driver.
   *
   * @param keyHash the expression of the key's hash, bound to the exchange's columns
   * @param name the key as EXPLAIN and error messages show it
   * @param limitBytes the largest size of the filter
   */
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

  /**
   * Sets how many tasks write the exchange. There is a filter only if all of them send their keys.
   */
  public void setPartitionCount(int partitionCount) {
    partitions = partitionCount;
  }

  /**
   * In a task: returns the listener that collects a partition's keys or, if the filter has been
   * built already, checks them against it.
   */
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

  /**
   * Builds and broadcasts the filter, if the keys are complete and fit. The exchange's stage must
   * have finished.
   */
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

  /**
   * Returns nothing before {@link #buildFilter}, and also afterwards if no filter could be built.
   */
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
