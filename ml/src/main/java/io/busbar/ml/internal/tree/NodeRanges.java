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
    void visit(LearningNode bud, int from, int to);
  }

  /** Divides such a run, and returns where its right child's rows start. */
  interface Cut {
    int middle(LearningNode bud, int from, int to);
  }

  int start(int run) {
    return run == 0 ? 0 : ends[run - 1];
  }

  void forSlotted(List<LearningNode> buds, Visitor visitor) {
    for (int run = 0; run < ids.length; run++) {
      LearningNode bud = buds.get(ids[run]);
      if (bud.slot != LearningNode.IDLE) {
        visitor.visit(bud, start(run), ends[run]);
      }
    }
  }

  /** The children of slot s get the id 2s after {@code firstChild}, and the next. */
  NodeRanges divided(List<LearningNode> buds, int firstChild, Cut cut) {
    int[] newIds = new int[2 * ids.length];
    int[] newEnds = new int[newIds.length];
    int count = 0;
    for (int run = 0; run < ids.length; run++) {
      LearningNode bud = buds.get(ids[run]);
      boolean idle = bud.slot == LearningNode.IDLE;
      int middle = idle ? ends[run] : cut.middle(bud, start(run), ends[run]);
      if (idle || middle > start(run)) {
        newIds[count] = idle ? bud.id : firstChild + 2 * bud.slot;
        newEnds[count++] = middle;
      }
      if (middle < ends[run]) {
        newIds[count] = firstChild + 2 * bud.slot + 1;
        newEnds[count++] = ends[run];
      }
    }
    return new NodeRanges(Arrays.copyOf(newEnds, count), Arrays.copyOf(newIds, count));
  }
}
