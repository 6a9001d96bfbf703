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
 * The nodes that wait to be split. MLlib draws their features from one stream, in the order that it
 * takes them in, so this takes them in the same groups and the same order.
 */
final class NodeQueue {
  private final TreeConfig rules;
  private final Random random;
  private final Deque<LearningNode> stack = new ArrayDeque<>();
  private final int[] allFeatures;

  /** What MLlib reckons that each feature of a node takes. */
  private final long[] bytes;

  private final long allBytes;

  NodeQueue(TreeConfig rules, Binner bins, long seed) {
    this.rules = rules;
    random = new Random(seed);
    allFeatures = IntStream.range(0, rules.width()).toArray();
    long binBytes = (long) Double.BYTES * (rules.classes() == 0 ? 3 : rules.classes());
    bytes = IntStream.of(allFeatures).mapToLong(f -> binBytes * reckonedBins(bins, f)).toArray();
    allBytes = bytesOf(allFeatures);
  }

  void push(LearningNode bud) {
    stack.push(bud);
  }

  boolean isEmpty() {
    return stack.isEmpty();
  }

  /** Gives some nodes their features, and returns them in the order of their children's pushes. */
  List<LearningNode> takeGroup() {
    Map<Integer, List<LearningNode>> byTree = new LinkedHashMap<>();
    for (long used = 0; !stack.isEmpty(); ) {
      int[] features = rules.drawsFeatures() ? draw(random.nextLong()) : allFeatures;
      long needed = rules.drawsFeatures() ? bytesOf(features) : allBytes;
      if (used > 0 && used + needed > rules.groupBytes()) {
        break; // The draw is lost.
      }
      used += needed;
      LearningNode bud = stack.pop();
      bud.features = features;
      byTree.computeIfAbsent(bud.tree, tree -> new ArrayList<>()).add(bud);
    }
    return ScalaMaps.orderOf(byTree.keySet()).stream()
        .map(byTree::get)
        .flatMap(List::stream)
        .toList();
  }

  private int reckonedBins(Binner bins, int feature) {
    if (rules.arities()[feature] == 1) {
      return rules.maxBins();
    }
    return rules.isUnordered(feature) ? rules.divisions(feature) : bins.counts[feature];
  }

  private long bytesOf(int[] features) {
    return IntStream.of(features).mapToLong(feature -> bytes[feature]).sum();
  }

  /** A reservoir sample. */
  private int[] draw(long seed) {
    var own = new XORShiftRandom(seed);
    int[] drawn = IntStream.range(0, rules.featuresPerNode()).toArray();
    for (int feature = drawn.length; feature < rules.width(); feature++) {
      int place = (int) (own.nextDouble() * (feature + 1));
      if (place < drawn.length) {
        drawn[place] = feature;
      }
    }
    return drawn;
  }
}
