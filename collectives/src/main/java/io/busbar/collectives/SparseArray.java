package io.busbar.collectives;

import java.io.Serializable;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** A {@code double[]} that is mostly zeros. Immutable. */
public final class SparseArray implements Serializable {
  private static final long serialVersionUID = 1;

  private final int length;

  /** Null if {@link #values} has every element. */
  private final int @Nullable [] indices;

  private final double[] values;

  private SparseArray(int length, int @Nullable [] indices, double[] values) {
    this.length = length;
    this.indices = indices;
    this.values = values;
  }

  /** Copies the elements that are not zero. The indices must ascend. */
  public static SparseArray of(int length, int[] indices, double[] values) {
    if (length < 0 || indices.length != values.length) {
      throw new IllegalArgumentException(
          "A sparse array of length "
              + length
              + " has "
              + indices.length
              + " indices and "
              + values.length
              + " values.");
    }
    for (int i = 0; i < indices.length; i++) {
      if (indices[i] >= length || indices[i] <= (i == 0 ? -1 : indices[i - 1])) {
        throw new IllegalArgumentException(
            "The indices must ascend from 0 to "
                + (length - 1)
                + ", but the one at "
                + i
                + " is "
                + indices[i]
                + ".");
      }
    }
    return new SparseArray(length, indices.clone(), values.clone());
  }

  /** Copies an array whole. */
  public static SparseArray dense(double[] values) {
    return new SparseArray(values.length, null, values.clone());
  }

  public int length() {
    return length;
  }

  /** Returns whether every element is stored. */
  public boolean isDense() {
    return indices == null;
  }

  /** Returns how many elements are stored. */
  public int stored() {
    return values.length;
  }

  /** Returns the indices of the stored elements, in ascending order. */
  public int[] indices() {
    return indices != null ? indices.clone() : IntStream.range(0, length).toArray();
  }

  /** Returns the stored elements. */
  public double[] values() {
    return values.clone();
  }

  /** Returns every element. */
  public double[] toArray() {
    if (indices == null) {
      return values.clone();
    }
    double[] all = new double[length];
    for (int i = 0; i < indices.length; i++) {
      all[indices[i]] = values[i];
    }
    return all;
  }

  @Override
  public String toString() {
    return "SparseArray of length " + length + " with " + values.length + " stored";
  }
}
