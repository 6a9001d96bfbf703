package io.busbar.shuffle.internal.read;

import io.busbar.shuffle.internal.compat.ThreadAllocation;
import java.util.Arrays;
import java.util.Comparator;
import java.util.NoSuchElementException;
import java.util.Optional;
import java.util.function.LongSupplier;
import java.util.function.UnaryOperator;
import org.apache.spark.TaskContext;
import org.jspecify.annotations.Nullable;
import scala.Product2;
import scala.Tuple2;
import scala.collection.AbstractIterator;
import scala.collection.Iterator;

/**
 * Sorts records in runs. If the first run takes them all, that is the result. Otherwise the runs go
 * to Spark's {@code ExternalSorter}, which spills, and whose TimSort then only has to merge. All
 * these sorts are stable, so the order is the same as on stock Spark.
 *
 * <p>The heap size of a record is unknown, so a run is measured by what its thread has allocated.
 * Each reference is cleared once it is not needed. A large array is in the old generation, and even
 * when dead it would make each young collection copy the records that it points to.
 */
final class SortedRuns extends AbstractIterator<Product2<Object, Object>> {
  /** The runs of all tasks together may take this part of the heap without being charged. */
  private static final int FREE_HEAP_SHARES = 32;

  private static final long MAX_FREE_BYTES = 32 << 20;

  /** A run cannot spill, so it leaves three quarters of Spark's memory to other operators. */
  private static final int CHARGED_HEAP_SHARES = 8;

  private static final int MAX_RUN_RECORDS = 1 << 26;
  private static final int MAX_UNMEASURED_RECORDS = 16;

  /** The arrays of {@link KeySort}, which are allocated after the run has been measured. */
  private static final int SORT_BYTES_PER_RECORD = 9;

  /** The memory that the first run may take beyond its free bytes. */
  interface Allowance {
    boolean grow(long bytes);

    void release();
  }

  private final Iterator<Product2<Object, Object>> input;
  private final Comparator<Object> order;
  private final long freeBytes;
  private final Allowance allowance;
  private final LongSupplier allocatedBytes;
  private @Nullable Object[] keys = new Object[0];
  private @Nullable Object[] values = new Object[0];
  private int[] indices;
  private int position;

  /** Reads and sorts the first run. */
  SortedRuns(
      Iterator<Product2<Object, Object>> input,
      Comparator<Object> order,
      long freeBytes,
      Allowance allowance,
      LongSupplier allocatedBytes) {
    this.input = input;
    this.order = order;
    this.freeBytes = freeBytes;
    this.allowance = allowance;
    this.allocatedBytes = allocatedBytes;
    indices = sortRun(true);
  }

  /** Returns the records in order. {@code external} is Spark's sorter. */
  static Iterator<Product2<Object, Object>> sort(
      Iterator<Product2<Object, Object>> input,
      Comparator<Object> order,
      TaskContext task,
      int concurrentTasks,
      UnaryOperator<Iterator<Product2<Object, Object>>> external) {
    Optional<LongSupplier> allocated = ThreadAllocation.counter();
    if (allocated.isEmpty()) {
      return external.apply(input);
    }
    long heap = Runtime.getRuntime().maxMemory() / concurrentTasks;
    var runs =
        new SortedRuns(
            input,
            order,
            Math.min(MAX_FREE_BYTES, heap / FREE_HEAP_SHARES),
            new RunMemory(task, heap / CHARGED_HEAP_SHARES),
            allocated.get());
    return input.hasNext() ? external.apply(runs) : runs;
  }

  @Override
  public boolean hasNext() {
    return position < indices.length || input.hasNext();
  }

  @Override
  public Product2<Object, Object> next() {
    if (!hasNext()) {
      throw new NoSuchElementException();
    }
    if (position == indices.length) {
      indices = sortRun(false);
      position = 0;
    }
    int index = indices[position++];
    var record = new Tuple2<>(keys[index], values[index]);
    keys[index] = null;
    values[index] = null;
    if (position == indices.length) {
      keys = values = new Object[0];
      indices = new int[0];
      position = 0;
      allowance.release();
    }
    return record;
  }

  private int[] sortRun(boolean mayGrow) {
    long limit = allocatedBytes.getAsLong() + freeBytes;
    int count = 0;
    for (int measureAt = 1; count < MAX_RUN_RECORDS && input.hasNext(); ) {
      if (count == keys.length) {
        keys = grow(keys);
        values = grow(values);
      }
      Product2<Object, Object> record = input.next(); // The pair itself may be reused.
      keys[count] = record._1();
      values[count++] = record._2();
      if (count == measureAt) {
        long excess = allocatedBytes.getAsLong() + (long) count * SORT_BYTES_PER_RECORD - limit;
        if (excess >= 0) {
          long step = excess + freeBytes / 4;
          if (!mayGrow || !allowance.grow(step)) {
            break;
          }
          limit += step;
        }
        measureAt += Math.min(count, MAX_UNMEASURED_RECORDS);
      }
    }
    return KeySort.order(keys, count, order);
  }

  private static @Nullable Object[] grow(@Nullable Object[] full) {
    @Nullable Object[] larger = Arrays.copyOf(full, Math.max(64, 2 * full.length));
    Arrays.fill(full, null);
    return larger;
  }
}
