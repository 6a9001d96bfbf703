package io.busbar.collectives.internal.schedule;

import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * One rank's parent and children in a tree for broadcast and reduce.
 *
 * @param parent a rank, or -1 at the root
 * @param children those with the smallest subtrees first
 */
public record SpanningTree(int parent, List<Integer> children) {
  /** Has the fewest rounds. A rank's subtree is the ranks that follow it, so merges keep order. */
  public static SpanningTree binomial(int rank, int size) {
    return binomial(RankSubset.everyone(rank, size));
  }

  static SpanningTree binomial(RankSubset subset) {
    int me = subset.me();
    List<Integer> children = new ArrayList<>();
    for (int bit = 1; (me & bit) == 0 && me + bit < subset.size(); bit *= 2) {
      children.add(subset.at(me + bit));
    }
    return new SpanningTree(me == 0 ? -1 : subset.at(me - Integer.lowestOneBit(me)), children);
  }

  /** No rank handles the payload more than three times, so a stream of windows flows through it. */
  static SpanningTree binary(RankSubset subset) {
    int me = subset.me();
    return new SpanningTree(
        me == 0 ? -1 : subset.at((me - 1) / 2),
        IntStream.of(2 * me + 2, 2 * me + 1)
            .filter(index -> index < subset.size())
            .mapToObj(subset::at)
            .toList());
  }

  /** Joins this tree, of which this rank is the root, to a higher one in which it is a node. */
  SpanningTree under(SpanningTree higher) {
    return new SpanningTree(
        higher.parent, Stream.concat(children.stream(), higher.children.stream()).toList());
  }

  void addReduce(Schedule.Builder out, Range range) {
    children.forEach(child -> out.round(Schedule.reduce(child, range)));
    if (parent >= 0) {
      out.round(Schedule.send(parent, range));
    }
  }

  void addBroadcast(Schedule.Builder out, Range range) {
    if (parent >= 0) {
      out.round(Schedule.receive(parent, range));
    }
    for (int i = children.size() - 1; i >= 0; i--) {
      out.round(Schedule.send(children.get(i), range));
    }
  }
}
