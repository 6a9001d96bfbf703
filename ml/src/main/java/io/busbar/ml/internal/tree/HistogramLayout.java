package io.busbar.ml.internal.tree;

import io.busbar.ml.internal.rank.VariableLengthCollectives;
import java.util.Arrays;
import java.util.List;

/**
 * Places the histograms of one pass's nodes in a single array, ready for a reduce-scatter: first
 * all cells that rank 0 searches, then rank 1's, and so on. Each rank searches a contiguous range
 * of each node's features.
 */
final class HistogramLayout {
  static final int ABSENT = -1;

  /** The number of cells that each rank receives. */
  final long[] counts;

  private final List<LearningNode> nodes;
  private final int width;
  private final boolean hasFeatureSubsets;
  private final int[][] starts;
  private int[] byFeature = {};
  private int byFeatureNode = ABSENT;

  HistogramLayout(List<LearningNode> nodes, Binner binner, BinStatistics stats, int ranks) {
    this.nodes = nodes;
    width = binner.counts.length;
    hasFeatureSubsets = nodes.get(0).features.length < width;
    counts = new long[ranks];
    starts = new int[nodes.size()][];
    for (int passIndex = 0; passIndex < nodes.size(); passIndex++) {
      int[] features = node(passIndex).features;
      starts[passIndex] = new int[features.length];
      for (int j = 0; j < features.length; j++) {
        int owner = owner(passIndex, j);
        starts[passIndex][j] = (int) counts[owner];
        counts[owner] += (long) binner.counts[features[j]] * stats.count();
      }
    }
    int[] bases = VariableLengthCollectives.offsets(counts);
    for (int passIndex = 0; passIndex < nodes.size(); passIndex++) {
      for (int j = 0; j < starts[passIndex].length; j++) {
        starts[passIndex][j] += bases[owner(passIndex, j)];
      }
    }
  }

  int length() {
    return VariableLengthCollectives.total(counts);
  }

  List<LearningNode> nodes() {
    return nodes;
  }

  LearningNode node(int passIndex) {
    return nodes.get(passIndex);
  }

  /**
   * Returns the index of the first cell of each of a node's features, in the order of its {@code
   * features}.
   */
  int[] starts(int passIndex) {
    return starts[passIndex];
  }

  /**
   * Returns the same by feature index, with {@link #ABSENT} for features that the node does not
   * use. The array is valid until the next call.
   */
  int[] startsByFeature(int passIndex) {
    if (!hasFeatureSubsets) {
      return starts[passIndex];
    } else if (byFeatureNode == ABSENT) {
      byFeature = new int[width];
      Arrays.fill(byFeature, ABSENT);
    } else if (byFeatureNode == passIndex) {
      return byFeature;
    } else {
      for (int feature : node(byFeatureNode).features) {
        byFeature[feature] = ABSENT;
      }
    }
    byFeatureNode = passIndex;
    for (int j = 0; j < starts[passIndex].length; j++) {
      byFeature[node(passIndex).features[j]] = starts[passIndex][j];
    }
    return byFeature;
  }

  /** Returns the position in a node's features at which a rank's range starts. */
  int first(int passIndex, int rank) {
    return cut(passIndex, Math.floorMod(rank - rotation(passIndex), counts.length));
  }

  int end(int passIndex, int rank) {
    return cut(passIndex, Math.floorMod(rank - rotation(passIndex), counts.length) + 1);
  }

  private int cut(int passIndex, long share) {
    return (int) ((share * starts[passIndex].length + counts.length - 1) / counts.length);
  }

  private int owner(int passIndex, int position) {
    return (int)
        (((long) position * counts.length / starts[passIndex].length + rotation(passIndex))
            % counts.length);
  }

  /**
   * Rotates the assignment of ranges to ranks, which spreads the work if there are more ranks than
   * features. Without feature subsets, all nodes of a tree have the same rotation, since histogram
   * subtraction needs a parent and its children on the same ranks.
   */
  private int rotation(int passIndex) {
    return hasFeatureSubsets ? passIndex : node(passIndex).tree;
  }
}
