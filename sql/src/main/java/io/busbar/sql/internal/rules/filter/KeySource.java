package io.busbar.sql.internal.rules.filter;

import static java.util.Objects.requireNonNull;

import io.busbar.sql.internal.rules.plan.CodeReader;
import io.busbar.sql.internal.rules.plan.Scala;
import java.io.Serializable;
import java.util.Optional;
import org.apache.spark.SparkContext;
import org.apache.spark.broadcast.Broadcast;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.execution.metric.SQLMetric;
import org.jspecify.annotations.Nullable;

/**
 * One key of one exchange's rows: collected while they are written, and then made into a filter.
 * Its identity is the filter's. Tasks get the accumulator and the handle of a broadcast, never the
 * keys.
 */
public final class KeySource implements Serializable {
  private static final long serialVersionUID = 1;

  /** A compressed set takes up to twice the bytes of its filter, and tasks' sets overlap. */
  private static final int SET_BYTES_PER_FILTER_BYTE = 4;

  /** A task with many more keys than the others may send so many times its even share. */
  private static final int SHARES_PER_TASK = 4;

  /** Spark fails a task whose result is too large, and one task may collect several keys. */
  private static final int SETS_PER_RESULT = 16;

  private final Expression code;
  private final String name;
  private final long limitBytes;
  private final long setsLimitBytes;
  private final long resultLimitBytes;
  private final KeyAccumulator keys;
  private volatile int partitions = -1;
  private volatile @Nullable Sealed sealed;

  /**
   * The bits go as a plain array, since Kryo may be set to refuse classes that it does not know.
   */
  private record Sealed(KeyFilter.Shape shape, Broadcast<long[]> words) implements Serializable {
    KeyFilter fetch() {
      return new KeyFilter(shape, words.value());
    }
  }

  /** Takes the key's code, bound to the exchange's rows. */
  KeySource(SparkContext spark, Expression code, String name, long limitBytes) {
    this.code = code;
    this.name = name;
    this.limitBytes = limitBytes;
    setsLimitBytes =
        Math.min(SET_BYTES_PER_FILTER_BYTE * limitBytes, KeyMemory.OF_DRIVER.limitBytes());
    long maxResult = spark.conf().getSizeAsBytes("spark.driver.maxResultSize", "1g");
    resultLimitBytes = maxResult > 0 ? maxResult / SETS_PER_RESULT : Long.MAX_VALUE;
    keys = new KeyAccumulator(setsLimitBytes, KeyMemory.OF_DRIVER);
    spark.register(keys);
  }

  void expect(int partitionCount) {
    partitions = partitionCount;
  }

  /** Returns what takes one partition's rows, in a task. */
  KeyRecorder recorder(int partition) {
    long share =
        Math.min(
            resultLimitBytes,
            setsLimitBytes * SHARES_PER_TASK / Math.max(partitions, 2 * SHARES_PER_TASK));
    Sealed filter = sealed;
    return filter == null
        ? new KeyRecorder.Collecting(
            new CodeReader(code),
            share,
            found -> keys.add(new KeyAccumulator.Part(partition, found)))
        : new KeyRecorder.Checking(new CodeReader(code), filter.fetch(), name);
  }

  /** Makes the filter, if there can be one. The exchange must have been written. */
  synchronized void seal(SparkContext spark) {
    keys.toFilter(partitions, limitBytes)
        .ifPresent(
            made ->
                sealed =
                    new Sealed(
                        made.shape(), spark.broadcast(made.words(), Scala.tag(long[].class))));
  }

  /** Returns nothing until it has been sealed, nor afterwards if it came to nothing. */
  Optional<KeyFilter.Shape> filter() {
    return Optional.ofNullable(sealed).map(Sealed::shape);
  }

  /** Returns a probe for one task. Generated code calls this. */
  public KeyProbe newProbe(boolean mayRest, SQLMetric dropped, SQLMetric unchecked) {
    return new KeyProbe(requireNonNull(sealed).fetch(), mayRest, dropped, unchecked);
  }

  @Override
  public String toString() {
    return name + filter().map(made -> " (" + made + ")").orElse("");
  }
}
