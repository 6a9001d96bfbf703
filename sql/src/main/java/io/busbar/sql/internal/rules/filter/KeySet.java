package io.busbar.sql.internal.rules.filter;

import java.io.Serializable;
import java.util.ArrayList;
import org.roaringbitmap.FastAggregation;
import org.roaringbitmap.RoaringBitmap;

/**
 * The codes of keys while they are collected, in a task or on the driver. Each is folded to 32
 * bits, which keeps dense codes dense.
 */
final class KeySet implements Serializable {
  private static final long serialVersionUID = 1;

  /** The first is the union of those that have been merged. */
  private final ArrayList<RoaringBitmap> parts = new ArrayList<>();

  private long mergedBytes;
  private long pendingHeapBytes;
  private long least = Long.MAX_VALUE;
  private long greatest = Long.MIN_VALUE;

  static int fold(long code) {
    return (int) code + (int) (code >> 32) * 0x9E37_79B9;
  }

  /** Takes folded codes, and the bounds of what they were before. */
  void add(RoaringBitmap folded, long from, long to) {
    least = Math.min(least, from);
    greatest = Math.max(greatest, to);
    parts.add(folded);
    pendingHeapBytes += heapBytes(folded);
    // A merge takes time for all that is held, so it waits until as much again has come.
    if (pendingHeapBytes >= heapBytes(parts.get(0))) {
      merge();
    }
  }

  void add(KeySet other) {
    add(other.folded(), other.least, other.greatest);
  }

  /** Returns the size as of the last merge. */
  long mergedBytes() {
    return mergedBytes;
  }

  long heapBytes() {
    return heapBytes(parts.get(0)) + pendingHeapBytes;
  }

  long least() {
    return least;
  }

  long greatest() {
    return greatest;
  }

  RoaringBitmap folded() {
    if (parts.size() != 1) {
      merge();
    }
    return parts.get(0);
  }

  private void merge() {
    RoaringBitmap union = parts.size() == 1 ? parts.get(0) : FastAggregation.or(parts.iterator());
    parts.clear();
    parts.add(union);
    mergedBytes = union.getLongSizeInBytes();
    pendingHeapBytes = 0;
  }

  /** Scattered codes take more for the objects around them, one to each 65,536, than for bits. */
  private static long heapBytes(RoaringBitmap folded) {
    long objects =
        folded.isEmpty()
            ? 0
            : Math.min(folded.getLongCardinality(), ((folded.last() - folded.first()) >>> 16) + 1);
    return folded.getLongSizeInBytes() + 48 * objects;
  }
}
