package io.busbar.ml.internal.tree;

import io.busbar.ml.internal.loop.VariableLengthCollectives;
import java.util.Arrays;
import java.util.List;

/**
 * Where the histograms of some nodes lie in one array: first all that rank 0 examines, then rank
 * 1's, and so on. A rank examines a stretch of each node's features.
 */
final class HistogramLayout {
  static final int ABSENT = -1;

  /** The cells of each rank. */
  final long[] counts;

  private final List<LearningNode> buds;
  private final int width;
  private final boolean drawn;
  private final int[][] starts;
  private int[] byFeature = {};
  private int byFeatureSlot = ABSENT;

  HistogramLayout(List<LearningNode> buds, Binner bins, BinStatistics cells, int ranks) {
    this.buds = buds;
    width = bins.counts.length;
    drawn = buds.get(0).features.length < width;
    counts = new long[ranks];
    starts = new int[buds.size()][];
    for (int slot = 0; slot < buds.size(); slot++) {
      int[] features = bud(slot).features;
      starts[slot] = new int[features.length];
      for (int j = 0; j < features.length; j++) {
        int owner = owner(slot, j);
        starts[slot][j] = (int) counts[owner];
        counts[owner] += (long) bins.counts[features[j]] * cells.count();
      }
    }
    int[] bases = VariableLengthCollectives.starts(counts);
    for (int slot = 0; slot < buds.size(); slot++) {
      for (int j = 0; j < starts[slot].length; j++) {
        starts[slot][j] += bases[owner(slot, j)];
      }
    }
  }

  int length() {
    return VariableLengthCollectives.total(counts);
  }

  List<LearningNode> buds() {
    return buds;
  }

  LearningNode bud(int slot) {
    return buds.get(slot);
  }

  /** Returns where the cells of each of a node's features start. */
  int[] starts(int slot) {
    return starts[slot];
  }

  /** Returns the same for all features, with {@link #ABSENT}. It is valid until the next call. */
  int[] startsByFeature(int slot) {
    if (!drawn) {
      return starts[slot];
    } else if (byFeatureSlot == ABSENT) {
      byFeature = new int[width];
      Arrays.fill(byFeature, ABSENT);
    } else if (byFeatureSlot == slot) {
      return byFeature;
    } else {
      for (int feature : bud(byFeatureSlot).features) {
        byFeature[feature] = ABSENT;
      }
    }
    byFeatureSlot = slot;
    for (int j = 0; j < starts[slot].length; j++) {
      byFeature[bud(slot).features[j]] = starts[slot][j];
    }
    return byFeature;
  }

  /** Returns the place among a node's features where a rank's stretch starts. */
  int first(int slot, int rank) {
    return cut(slot, Math.floorMod(rank - turn(slot), counts.length));
  }

  int end(int slot, int rank) {
    return cut(slot, Math.floorMod(rank - turn(slot), counts.length) + 1);
  }

  private int cut(int slot, long share) {
    return (int) ((share * starts[slot].length + counts.length - 1) / counts.length);
  }

  private int owner(int slot, int place) {
    return (int)
        (((long) place * counts.length / starts[slot].length + turn(slot)) % counts.length);
  }

  /**
   * Spreads the work where there are more ranks than features. A node that may be subtracted from
   * must have the owners of its children.
   */
  private int turn(int slot) {
    return drawn ? slot : bud(slot).tree;
  }
}
