package io.busbar.collectives.internal.schedule;

import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * One rank's place in a tree whose root is the first of a team.
 *
 * @param parent a rank, or -1 at the root
 * @param children those with the smallest subtrees first
 */
public record SpanningTree(int parent, List<Integer> children) {
  /** Has the fewest rounds. A rank's subtree is the ranks that follow it, so merges keep order. */
  public static SpanningTree binomial(int rank, int size) {
    return binomial(RankSubset.everyone(rank, size));
  }

  static SpanningTree binomial(RankSubset team) {
    int me = team.me();
    List<Integer> children = new ArrayList<>();
    for (int bit = 1; (me & bit) == 0 && me + bit < team.size(); bit *= 2) {
      children.add(team.at(me + bit));
    }
    return new SpanningTree(me == 0 ? -1 : team.at(me - Integer.lowestOneBit(me)), children);
  }

  /** No rank handles the payload more than three times, so a stream of windows flows through it. */
  static SpanningTree binary(RankSubset team) {
    int me = team.me();
    return new SpanningTree(
        me == 0 ? -1 : team.at((me - 1) / 2),
        IntStream.of(2 * me + 2, 2 * me + 1)
            .filter(place -> place < team.size())
            .mapToObj(team::at)
            .toList());
  }

  /** Returns this tree, in which this rank, its root, also has a place in a higher one. */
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
