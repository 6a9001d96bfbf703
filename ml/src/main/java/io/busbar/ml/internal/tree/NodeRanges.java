package io.busbar.ml.internal.tree;

import java.io.Serializable;
import java.util.Arrays;
import java.util.List;

/**
 * For one tree and one page: the range of {@link BaggedRows#rowIndices} that belongs to each node.
 * Only a root's range can be empty.
 *
 * @param ends the exclusive end of each range, which is the start of the next
 * @param ids the id of each range's {@link LearningNode}
 */
record NodeRanges(int[] ends, int[] ids) implements Serializable {
  /** Receives the range of a node that is in the running pass. */
  interface Visitor {
    void visit(LearningNode node, int from, int to);
  }

  /**
   * Partitions the range of a node in the running pass, and returns where its right child's rows
   * start.
   */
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

  /**
   * Returns the ranges after the nodes in the running pass are split. The node with pass index i
   * has the children with ids {@code firstChild + 2 * i} and the next.
   */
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
