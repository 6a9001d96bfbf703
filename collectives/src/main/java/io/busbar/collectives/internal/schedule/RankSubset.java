package io.busbar.collectives.internal.schedule;

import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.IntUnaryOperator;
import java.util.stream.IntStream;

/**
 * The ranks that take part in one phase of an algorithm, which addresses them by their index here.
 *
 * @param me this rank's index
 */
record RankSubset(List<Integer> ranks, int me) {
  static RankSubset everyone(int rank, int size) {
    return new RankSubset(IntStream.range(0, size).boxed().toList(), rank);
  }

  static RankSubset of(List<Integer> ranks, int rank) {
    return new RankSubset(ranks, ranks.indexOf(rank));
  }

  int size() {
    return ranks.size();
  }

  /** Returns the rank at an index, modulo the size. */
  int at(int index) {
    return ranks.get(Math.floorMod(index, size()));
  }

  int rank() {
    return ranks.get(me);
  }

  /** Returns the same ranks, with one of them first. */
  RankSubset ledBy(int leader) {
    List<Integer> rotated = new ArrayList<>(ranks);
    Collections.rotate(rotated, -ranks.indexOf(leader));
    return of(rotated, rank());
  }

  /** Returns the ranks by a key, each group and the groups in the order that they have here. */
  List<List<Integer>> groups(IntUnaryOperator key) {
    Map<Integer, List<Integer>> groups = new LinkedHashMap<>();
    ranks.forEach(
        rank -> groups.computeIfAbsent(key.applyAsInt(rank), k -> new ArrayList<>()).add(rank));
    return List.copyOf(groups.values());
  }

  /** Returns this rank's group. */
  RankSubset within(List<List<Integer>> groups) {
    int rank = rank();
    return of(groups.stream().filter(group -> group.contains(rank)).findAny().orElseThrow(), rank);
  }

  /** Returns the ranks at one index in each group. */
  RankSubset across(List<List<Integer>> groups, int index) {
    return of(groups.stream().map(group -> group.get(index)).toList(), rank());
  }
}
