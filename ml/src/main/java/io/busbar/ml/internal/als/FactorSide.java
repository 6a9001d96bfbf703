package io.busbar.ml.internal.als;

import io.busbar.ml.internal.rank.SpillableStore;
import java.util.Arrays;
import java.util.List;

/**
 * One side of the factorization on one rank: the users or the items that it owns, with their
 * ratings and factors.
 */
final class FactorSide {
  /** In ascending order. */
  final int[] ids;

  final List<SpillableStore.Item<RatingsPage>> pages;

  /** The factors of the ids, concatenated in the same order. */
  float[] factors = {};

  FactorSide(int[] ids, List<SpillableStore.Item<RatingsPage>> pages) {
    this.ids = ids;
    this.pages = pages;
  }

  /** Returns the ids at these indices, each followed by its factor's float bits. */
  int[] chunkOf(int[] indices, int numFactors) {
    int[] chunk = new int[indices.length * (1 + numFactors)];
    int at = 0;
    for (int index : indices) {
      chunk[at++] = ids[index];
      for (int j = 0; j < numFactors; j++) {
        chunk[at++] = Float.floatToRawIntBits(factors[index * numFactors + j]);
      }
    }
    return chunk;
  }

  int indexOf(int id) {
    return checked(id, Arrays.binarySearch(ids, id));
  }

  /** Returns the index that a search has found for an id, and throws if it is negative. */
  static int checked(int id, int index) {
    if (index < 0) {
      throw new IllegalStateException(
          "ALS has ratings of the id "
              + id
              + " on one side only. Did its input change while it was read?");
    }
    return index;
  }
}
