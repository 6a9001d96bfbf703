package io.busbar.ml.internal.tree;

import java.io.Serializable;
import java.util.Arrays;
import java.util.List;

/**
 * Which stretch of a bag's order has reached which node. No run is empty, but maybe a root's.
 *
 * @param ids that of each run's bud
 */
record NodeRanges(int[] ends, int[] ids) implements Serializable {
  /** Takes a run of a node that has a slot. */
  interface Visitor {
    void visit(LearningNode node, int from, int to);
  }

  /** Divides such a run, and returns where its right child's rows start. */
  interface Partitioner {
    int rightStart(LearningNode node, int from, int to);
  }

  int start(int range) {
    return range == 0 ? 0 : ends[range - 1];
  }

  void forEachInPass(List<LearningNode> nodes, Visitor visitor) {
    for (int range = 0; range < ids.length; range++) {
      LearningNode node = nodes.get(ids[range]);
      if (node.passIndex != LearningNode.NOT_IN_PASS) {
        visitor.visit(node, start(range), ends[range]);
      }
    }
  }

  /** The children of slot s get the id 2s after {@code firstChild}, and the next. */
  NodeRanges afterSplits(List<LearningNode> nodes, int firstChild, Partitioner partitioner) {
    int[] newIds = new int[2 * ids.length];
    int[] newEnds = new int[newIds.length];
    int count = 0;
    for (int range = 0; range < ids.length; range++) {
      LearningNode node = nodes.get(ids[range]);
      boolean notInPass = node.passIndex == LearningNode.NOT_IN_PASS;
      int rightStart =
          notInPass ? ends[range] : partitioner.rightStart(node, start(range), ends[range]);
      if (notInPass || rightStart > start(range)) {
        newIds[count] = notInPass ? node.id : firstChild + 2 * node.passIndex;
        newEnds[count++] = rightStart;
      }
      if (rightStart < ends[range]) {
        newIds[count] = firstChild + 2 * node.passIndex + 1;
        newEnds[count++] = ends[range];
      }
    }
    return new NodeRanges(Arrays.copyOf(newEnds, count), Arrays.copyOf(newIds, count));
  }
}
