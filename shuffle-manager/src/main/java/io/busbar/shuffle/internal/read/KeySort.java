package io.busbar.shuffle.internal.read;

import java.util.Arrays;
import java.util.Comparator;
import org.jspecify.annotations.Nullable;

/**
 * A stable sort of keys that only a comparator can order. A merge sort of a large input misses the
 * processor's cache on each key in each pass. So this is a sample sort: it reads the keys once, in
 * the order of their allocation, and splits them into buckets that are merged within the cache.
 */
final class KeySort {
  private static final int INSERTION_KEYS = 8;
  private static final int MERGED_KEYS = 4096;
  private static final int BUCKETS = 256;
  private static final int SAMPLES_PER_BUCKET = 4;

  private final @Nullable Object[] keys;
  private final Comparator<Object> order;

  private KeySort(@Nullable Object[] keys, Comparator<Object> order) {
    this.keys = keys;
    this.order = order;
  }

  /** Returns the indices of the first {@code count} keys, in the order of those keys. */
  static int[] order(@Nullable Object[] keys, int count, Comparator<Object> order) {
    int[] indices = new int[count];
    Arrays.setAll(indices, index -> index);
    new KeySort(keys, order).sort(indices, new int[count], 0, count);
    return indices;
  }

  private void sort(int[] indices, int[] scratch, int start, int end) {
    if (isSorted(indices, start, end)) {
      return;
    } else if (end - start <= MERGED_KEYS) {
      mergeSort(indices, scratch, start, end);
      return;
    }
    int[] ends = distribute(indices, scratch, start, end);
    for (int bucket = 0, from = start; bucket < BUCKETS; from = ends[bucket++]) {
      if (ends[bucket] - from <= (end - start) / 2) {
        sort(indices, scratch, from, ends[bucket]);
      } else { // Most keys are equal, so another sample would not split them either.
        mergeSort(indices, scratch, from, ends[bucket]);
      }
    }
  }

  /** Groups the indices by bucket, and returns where each bucket ends. */
  private int[] distribute(int[] indices, int[] scratch, int start, int end) {
    @Nullable Object[] splitters = splitters(indices, start, end);
    byte[] buckets = new byte[end - start];
    int[] positions = new int[BUCKETS];
    for (int i = start; i < end; i++) {
      Object key = keys[indices[i]];
      int bucket = 0;
      for (int step = BUCKETS / 2; step > 0; step /= 2) {
        bucket += order.compare(splitters[bucket + step], key) <= 0 ? step : 0;
      }
      buckets[i - start] = (byte) bucket;
      positions[bucket]++;
    }
    for (int bucket = 0, position = start; bucket < BUCKETS; bucket++) {
      position += positions[bucket];
      positions[bucket] = position - positions[bucket];
    }
    System.arraycopy(indices, start, scratch, start, end - start);
    for (int i = start; i < end; i++) {
      indices[positions[buckets[i - start] & 0xff]++] = scratch[i];
    }
    return positions;
  }

  /** Returns the least key of each bucket, from an evenly spaced sample. */
  private @Nullable Object[] splitters(int[] indices, int start, int end) {
    int[] sample = new int[BUCKETS * SAMPLES_PER_BUCKET];
    Arrays.setAll(sample, i -> indices[start + (int) ((long) i * (end - start) / sample.length)]);
    mergeSort(sample, new int[sample.length], 0, sample.length);
    @Nullable Object[] splitters = new Object[BUCKETS];
    for (int bucket = 0; bucket < BUCKETS; bucket++) {
      splitters[bucket] = keys[sample[bucket * SAMPLES_PER_BUCKET]];
    }
    return splitters;
  }

  private boolean isSorted(int[] indices, int start, int end) {
    for (int i = start + 1; i < end; i++) {
      if (compare(indices[i - 1], indices[i]) > 0) {
        return false;
      }
    }
    return true;
  }

  private void mergeSort(int[] indices, int[] scratch, int start, int end) {
    System.arraycopy(indices, start, scratch, start, end - start);
    mergeInto(indices, scratch, start, end);
  }

  /** The range of {@code to} starts as a copy of that of {@code from}. */
  private void mergeInto(int[] to, int[] from, int start, int end) {
    if (end - start <= INSERTION_KEYS) {
      sortByInsertion(to, start, end);
      return;
    }
    int middle = (start + end) >>> 1;
    mergeInto(from, to, start, middle);
    mergeInto(from, to, middle, end);
    int left = start;
    int right = middle;
    int next = start;
    if (compare(from[middle - 1], from[middle]) > 0) {
      while (left < middle && right < end) {
        to[next++] = compare(from[left], from[right]) <= 0 ? from[left++] : from[right++];
      }
    }
    System.arraycopy(from, left, to, next, middle - left);
    System.arraycopy(from, right, to, next + middle - left, end - right);
  }

  private void sortByInsertion(int[] indices, int start, int end) {
    for (int i = start + 1; i < end; i++) {
      int index = indices[i];
      int gap = i;
      for (; gap > start && compare(indices[gap - 1], index) > 0; gap--) {
        indices[gap] = indices[gap - 1];
      }
      indices[gap] = index;
    }
  }

  private int compare(int left, int right) {
    return order.compare(keys[left], keys[right]);
  }
}
