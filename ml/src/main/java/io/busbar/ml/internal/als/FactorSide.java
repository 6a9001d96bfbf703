package io.busbar.ml.internal.als;

import io.busbar.ml.internal.rank.SpillableStore;
import java.util.Arrays;
import java.util.List;

/** The users, or the items, that one rank solves for. */
final class FactorSide {
  /** In rising order. */
  final int[] ids;

  final List<SpillableStore.Item<RatingsPage>> pages;

  /** Those of each id in turn. */
  float[] factors = {};

  FactorSide(int[] ids, List<SpillableStore.Item<RatingsPage>> pages) {
    this.ids = ids;
    this.pages = pages;
  }

  /** Returns the ids at some places, each followed by its factor's bits. */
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

  /** Takes the place that a search has found for an id, which is negative if there is none. */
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
