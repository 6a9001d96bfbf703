package io.busbar.ml.internal.tree;

import io.busbar.ml.internal.rank.VariableLengthCollectives;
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

  /** Returns where the cells of each of a node's features start. */
  int[] starts(int passIndex) {
    return starts[passIndex];
  }

  /** Returns the same for all features, with {@link #ABSENT}. It is valid until the next call. */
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

  /** Returns the place among a node's features where a rank's stretch starts. */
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
   * Spreads the work where there are more ranks than features. A node that may be subtracted from
   * must have the owners of its children.
   */
  private int rotation(int passIndex) {
    return hasFeatureSubsets ? passIndex : node(passIndex).tree;
  }
}
