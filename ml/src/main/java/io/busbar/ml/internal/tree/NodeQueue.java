package io.busbar.ml.internal.tree;

import io.busbar.ml.internal.compat.ScalaMaps;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.IntStream;
import org.apache.spark.util.random.XORShiftRandom;

/**
 * The nodes that wait to be split. MLlib draws all nodes' feature subsets from one random stream,
 * in the order in which it dequeues them. So this forms the same groups, in the same order.
 */
final class NodeQueue {
  private final TreeConfig config;
  private final Random random;
  private final Deque<LearningNode> stack = new ArrayDeque<>();
  private final int[] allFeatures;

  /** MLlib's estimate of the memory that each feature of a node takes. */
  private final long[] bytes;

  private final long allBytes;

  NodeQueue(TreeConfig config, Binner binner, long seed) {
    this.config = config;
    random = new Random(seed);
    allFeatures = IntStream.range(0, config.width()).toArray();
    long binBytes = (long) Double.BYTES * (config.classes() == 0 ? 3 : config.classes());
    bytes = IntStream.of(allFeatures).mapToLong(f -> binBytes * estimatedBins(binner, f)).toArray();
    allBytes = bytesOf(allFeatures);
  }

  void push(LearningNode node) {
    stack.push(node);
  }

  boolean isEmpty() {
    return stack.isEmpty();
  }

  /**
   * Dequeues the next group of nodes, and assigns their features. Returns them in the order in
   * which MLlib would push their children.
   */
  List<LearningNode> takeGroup() {
    Map<Integer, List<LearningNode>> byTree = new LinkedHashMap<>();
    for (long used = 0; !stack.isEmpty(); ) {
      int[] features = config.drawsFeatures() ? draw(random.nextLong()) : allFeatures;
      long needed = config.drawsFeatures() ? bytesOf(features) : allBytes;
      if (used > 0 && used + needed > config.maxMemoryBytes()) {
        break; // This discards the draw, as MLlib does.
      }
      used += needed;
      LearningNode node = stack.pop();
      node.features = features;
      byTree.computeIfAbsent(node.tree, tree -> new ArrayList<>()).add(node);
    }
    return ScalaMaps.orderOf(byTree.keySet()).stream()
        .map(byTree::get)
        .flatMap(List::stream)
        .toList();
  }

  private int estimatedBins(Binner binner, int feature) {
    if (config.arities()[feature] == 1) {
      return config.maxBins();
    }
    return config.isUnordered(feature) ? config.subsetSplits(feature) : binner.counts[feature];
  }

  private long bytesOf(int[] features) {
    return IntStream.of(features).mapToLong(feature -> bytes[feature]).sum();
  }

  /** Draws a feature subset by reservoir sampling, as MLlib does. */
  private int[] draw(long seed) {
    var own = new XORShiftRandom(seed);
    int[] drawn = IntStream.range(0, config.featuresPerNode()).toArray();
    for (int feature = drawn.length; feature < config.width(); feature++) {
      int place = (int) (own.nextDouble() * (feature + 1));
      if (place < drawn.length) {
        drawn[place] = feature;
      }
    }
    return drawn;
  }
}
