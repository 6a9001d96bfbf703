package io.busbar.shuffle.internal.read;

import io.busbar.shuffle.internal.compat.ThreadAllocation;
import java.util.Arrays;
import java.util.Comparator;
import java.util.NoSuchElementException;
import java.util.function.LongSupplier;
import org.jspecify.annotations.Nullable;
import scala.Product2;
import scala.Tuple2;
import scala.collection.AbstractIterator;
import scala.collection.Iterator;

/**
 * Pre-sorts records in runs before they go to Spark's {@code ExternalSorter}, whose TimSort then
 * only has to merge the runs. That sorter reaches each key through a pair and two more comparators,
 * so sorting the bare keys here is cheaper. Both sorts are stable, so the result is the same as
 * without this class.
 */
final class SortedRuns extends AbstractIterator<Product2<Object, Object>> {
  /** A run is not charged to the task, so the runs of all tasks together get 1/32 of the heap. */
  private static final int HEAP_SHARES = 32;

  private static final long MAX_RUN_BYTES = 32 << 20;
  private static final int MAX_RUN_RECORDS = 1 << 18;
  private static final int MAX_UNMEASURED_RECORDS = 16;
  private static final int INSERTION_RECORDS = 8;

  private final Iterator<Product2<Object, Object>> input;
  private final Comparator<Object> order;
  private final long runBytes;
  private final LongSupplier allocatedBytes;
  private @Nullable Object[] keys = new Object[0];
  private @Nullable Object[] values = new Object[0];

  /** For each of the sorted keys, the index of its value. */
  private int[] valueIndices = new int[0];

  private int position;

  SortedRuns(
      Iterator<Product2<Object, Object>> input,
      Comparator<Object> order,
      long runBytes,
      LongSupplier allocatedBytes) {
    this.input = input;
    this.order = order;
    this.runBytes = runBytes;
    this.allocatedBytes = allocatedBytes;
  }

  /**
   * Returns the input in sorted runs. The heap size of a record is unknown, so a run is bounded by
   * what its thread has allocated. If the JVM does not count that, returns the input unchanged.
   */
  static Iterator<Product2<Object, Object>> of(
      Iterator<Product2<Object, Object>> input, Comparator<Object> order, int concurrentTasks) {
    long runBytes =
        Math.min(MAX_RUN_BYTES, Runtime.getRuntime().maxMemory() / HEAP_SHARES / concurrentTasks);
    return ThreadAllocation.counter()
        .<Iterator<Product2<Object, Object>>>map(
            allocated -> new SortedRuns(input, order, runBytes, allocated))
        .orElse(input);
  }

  @Override
  public boolean hasNext() {
    return position < valueIndices.length || input.hasNext();
  }

  @Override
  public Product2<Object, Object> next() {
    if (!hasNext()) {
      throw new NoSuchElementException();
    }
    if (position == valueIndices.length) {
      valueIndices = new int[readRun()];
      Arrays.setAll(valueIndices, valueIndex -> valueIndex);
      sort(
          Arrays.copyOf(keys, valueIndices.length),
          valueIndices.clone(),
          keys,
          valueIndices,
          0,
          valueIndices.length);
      position = 0;
    }
    int valueIndex = valueIndices[position];
    var record = new Tuple2<>(keys[position], values[valueIndex]);
    // Drop the references, so that records which the sorter spills can be collected.
    keys[position++] = null;
    values[valueIndex] = null;
    return record;
  }

  private int readRun() {
    long start = allocatedBytes.getAsLong();
    int count = 0;
    for (int measureAt = 1; count < MAX_RUN_RECORDS && input.hasNext(); ) {
      if (count == keys.length) {
        keys = Arrays.copyOf(keys, Math.max(64, 2 * count));
        values = Arrays.copyOf(values, keys.length);
      }
      Product2<Object, Object> record = input.next(); // The pair itself may be reused.
      keys[count] = record._1();
      values[count++] = record._2();
      if (count == measureAt) {
        if (allocatedBytes.getAsLong() - start >= runBytes) {
          break;
        }
        measureAt += Math.min(count, MAX_UNMEASURED_RECORDS);
      }
    }
    return count;
  }

  /** A merge sort into {@code to}, whose range starts as a copy of that of {@code from}. */
  private void sort(
      @Nullable Object[] from,
      int[] fromIndices,
      @Nullable Object[] to,
      int[] toIndices,
      int start,
      int end) {
    if (end - start <= INSERTION_RECORDS) {
      sortByInsertion(to, toIndices, start, end);
      return;
    }
    int middle = (start + end) >>> 1;
    sort(to, toIndices, from, fromIndices, start, middle);
    sort(to, toIndices, from, fromIndices, middle, end);
    boolean inOrder = order.compare(from[middle - 1], from[middle]) <= 0;
    for (int i = start, left = start, right = middle; i < end; i++) {
      boolean takesLeft =
          left < middle && (inOrder || right == end || order.compare(from[left], from[right]) <= 0);
      int taken = takesLeft ? left++ : right++;
      to[i] = from[taken];
      toIndices[i] = fromIndices[taken];
    }
  }

  private void sortByInsertion(@Nullable Object[] run, int[] runIndices, int start, int end) {
    for (int i = start + 1; i < end; i++) {
      Object key = run[i];
      int valueIndex = runIndices[i];
      int gap = i;
      for (; gap > start && order.compare(run[gap - 1], key) > 0; gap--) {
        run[gap] = run[gap - 1];
        runIndices[gap] = runIndices[gap - 1];
      }
      run[gap] = key;
      runIndices[gap] = valueIndex;
    }
  }
}
