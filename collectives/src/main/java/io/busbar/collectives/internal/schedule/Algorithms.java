package io.busbar.collectives.internal.schedule;

import static io.busbar.collectives.internal.schedule.Schedule.receive;
import static io.busbar.collectives.internal.schedule.Schedule.reduce;
import static io.busbar.collectives.internal.schedule.Schedule.send;
import static java.lang.Math.floorMod;

import io.busbar.collectives.internal.schedule.Schedule.Step;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** The algorithms for allreduce, allgather and scan. Each adds one rank's rounds to a schedule. */
final class Algorithms {
  /** The most ranks in a round where each sends to all. */
  static final int DIRECT_RANKS = 8;

  /** What a butterfly does with the other half's value. */
  private interface Exchange {
    /** Takes the index ranges of this rank's half of the ranks, and of the other half. */
    List<Step> round(
        int from, List<Integer> to, int ownLow, int ownHigh, int otherLow, int otherHigh);
  }

  private Algorithms() {}

  /**
   * Allreduce in ceil(log2(size)) rounds, for small payloads. As every rank combines the same two
   * values in each round, all get the same bits.
   */
  static void butterfly(Schedule.Builder out, RankSubset subset, Range range) {
    butterfly(
        out,
        subset,
        (from, to, ownLow, ownHigh, otherLow, otherHigh) -> round(reduce(from, range), to, range));
  }

  /** Allgather in ceil(log2(size)) rounds. */
  static void butterflyGather(Schedule.Builder out, RankSubset subset, BlockLayout blocks) {
    butterfly(
        out,
        subset,
        (from, to, ownLow, ownHigh, otherLow, otherHigh) ->
            round(
                receive(from, blocks.between(otherLow, otherHigh)),
                to,
                blocks.between(ownLow, ownHigh)));
  }

  /**
   * Splits the ranks into a lower and an upper half, and lets each half finish within itself. All
   * ranks of a half then hold the same, so each needs one message from any rank of the other half.
   * Where the lower half has one rank more, the last upper rank sends twice. So no size needs an
   * extra round.
   */
  private static void butterfly(Schedule.Builder out, RankSubset subset, Exchange exchange) {
    Deque<List<Step>> rounds = new ArrayDeque<>();
    int me = subset.me();
    for (int low = 0, high = subset.size(); high - low > 1; ) {
      int half = (high - low + 1) / 2;
      int middle = low + half;
      if (me < middle) {
        List<Integer> to = me + half < high ? List.of(subset.at(me + half)) : List.of();
        rounds.addFirst(
            exchange.round(
                subset.at(Math.min(me + half, high - 1)), to, low, middle, middle, high));
        high = middle;
      } else {
        int partner = subset.at(me - half);
        boolean twice = me == high - 1 && me - half != middle - 1;
        List<Integer> to = twice ? List.of(partner, subset.at(middle - 1)) : List.of(partner);
        rounds.addFirst(exchange.round(partner, to, middle, high, low, middle));
        low = middle;
      }
    }
    rounds.forEach(out::round);
  }

  private static List<Step> round(Step incoming, List<Integer> to, Range range) {
    return Stream.concat(to.stream().map(peer -> send(peer, range)), Stream.of(incoming)).toList();
  }

  /**
   * Allreduce in one hop, for a few numbers among a few ranks: each sends to all, itself included,
   * and then combines all in the order of their ranks.
   */
  static void flat(Schedule.Builder out, RankSubset subset, Range range) {
    out.round(subset.ranks().stream().map(peer -> send(peer, range)).toList());
    out.round(receive(subset.at(0), range));
    out.round(subset.ranks().stream().skip(1).map(peer -> reduce(peer, range)).toList());
  }

  /**
   * Allreduce in 2 log2(size) rounds that move less than twice the payload: each round halves the
   * range that a rank reduces, and then the finished parts double back. Ranks beyond a power of two
   * first hand their data to a neighbour, which costs two more rounds of the whole payload.
   */
  static void halvingDoubling(Schedule.Builder out, RankSubset subset, Range range) {
    int active = Integer.highestOneBit(subset.size());
    int extra = subset.size() - active;
    int me = subset.me();
    if (me < 2 * extra && me % 2 == 1) {
      out.round(send(subset.at(me - 1), range)).round(receive(subset.at(me - 1), range));
      return;
    }
    if (me < 2 * extra) {
      out.round(reduce(subset.at(me + 1), range));
    }
    int index = me < 2 * extra ? me / 2 : me - extra;
    Deque<List<Step>> back = new ArrayDeque<>();
    Range mine = range;
    for (int bit = 1; bit < active; bit *= 2) {
      int other = index ^ bit;
      int peer = subset.at(other < extra ? 2 * other : other + extra);
      Range theirs = mine.part((other & bit) / bit, 2);
      mine = mine.part((index & bit) / bit, 2);
      out.round(send(peer, theirs), reduce(peer, mine));
      back.addFirst(List.of(send(peer, mine), receive(peer, theirs)));
    }
    back.forEach(out::round);
    if (me < 2 * extra) {
      out.round(send(subset.at(me + 1), range));
    }
  }

  /** Allreduce that moves less than twice the payload for any size, in 2 (size - 1) rounds. */
  static void ring(Schedule.Builder out, RankSubset subset, Range range) {
    IntFunction<Range> part = index -> range.part(index, subset.size());
    ringReduceScatter(out, subset, part);
    ringGather(out, subset, part);
  }

  /**
   * Moves as few bytes as the ring in just two rounds, for a few ranks: each reduces its own part
   * of everyone's data, and then sends it to all.
   */
  static void direct(Schedule.Builder out, RankSubset subset, Range range) {
    directPhase(subset, range, true).forEach(out::round);
    directPhase(subset, range, false).forEach(out::round);
  }

  private static List<List<Step>> directPhase(RankSubset subset, Range range, boolean reduces) {
    int size = subset.size();
    int me = subset.me();
    Range mine = range.part(me, size);
    List<List<Step>> rounds = new ArrayList<>();
    for (int first = 1; first < size; first += DIRECT_RANKS - 1) {
      List<Step> round = new ArrayList<>();
      for (int shift = first; shift < Math.min(size, first + DIRECT_RANKS - 1); shift++) {
        int to = (me + shift) % size;
        int from = floorMod(me - shift, size);
        round.add(send(subset.at(to), reduces ? range.part(to, size) : mine));
        round.add(
            reduces
                ? reduce(subset.at(from), mine)
                : receive(subset.at(from), range.part(from, size)));
      }
      rounds.add(round);
    }
    return rounds;
  }

  /**
   * Allreduce for links that are faster than a core can add. The payload goes in parts, each by
   * direct exchanges within groups of a few ranks, and then across those groups. Most of a part's
   * adding is in its first round, which shares the link with the last round of the part before.
   */
  static void staggered(Schedule.Builder out, RankSubset subset, Range range, int parts) {
    List<Step> last = List.of();
    for (int part = 0; part < parts && subset.size() > 1; part++) {
      List<List<Step>> rounds = nested(subset, range.part(part, parts));
      out.round(Stream.concat(rounds.get(0).stream(), last.stream()).toList());
      rounds.subList(1, rounds.size() - 1).forEach(out::round);
      last = rounds.get(rounds.size() - 1);
    }
    out.round(last);
  }

  /** Returns the size of the first groups of {@link #staggered}. */
  static int radixOf(int size) {
    return IntStream.rangeClosed(2, DIRECT_RANKS).filter(n -> size % n == 0).max().orElse(size);
  }

  private static List<List<Step>> nested(RankSubset subset, Range range) {
    if (subset.size() == 1) {
      return List.of();
    }
    int radix = radixOf(subset.size());
    int index = subset.me() % radix;
    int first = subset.me() - index;
    var near = new RankSubset(subset.ranks().subList(first, first + radix), index);
    var far =
        new RankSubset(
            IntStream.range(0, subset.size() / radix)
                .mapToObj(i -> subset.at(i * radix + index))
                .toList(),
            subset.me() / radix);
    List<List<Step>> rounds = directPhase(near, range, true);
    rounds.addAll(nested(far, range.part(index, radix)));
    rounds.addAll(directPhase(near, range, false));
    return rounds;
  }

  /** Each rank passes a part to the next, size - 1 times; part p ends up reduced at index p. */
  static void ringReduceScatter(Schedule.Builder out, RankSubset subset, IntFunction<Range> part) {
    int me = subset.me();
    for (int round = 1; round < subset.size(); round++) {
      out.round(
          send(subset.at(me + 1), part.apply(floorMod(me - round, subset.size()))),
          reduce(subset.at(me - 1), part.apply(floorMod(me - round - 1, subset.size()))));
    }
  }

  /**
   * Each rank passes a part to the next, size - 1 times; part p starts at index p and reaches all.
   */
  static void ringGather(Schedule.Builder out, RankSubset subset, IntFunction<Range> part) {
    int me = subset.me();
    for (int round = 1; round < subset.size(); round++) {
      out.round(
          send(subset.at(me + 1), part.apply(floorMod(me - round + 1, subset.size()))),
          receive(subset.at(me - 1), part.apply(floorMod(me - round, subset.size()))));
    }
  }

  /**
   * An inclusive scan: in each round a rank's value comes to cover twice as many ranks before it.
   */
  static void scan(Schedule.Builder out, RankSubset subset, Range range) {
    int me = subset.me();
    for (int distance = 1; distance < subset.size(); distance *= 2) {
      List<Step> round = new ArrayList<>();
      if (me + distance < subset.size()) {
        round.add(send(subset.at(me + distance), range));
      }
      if (me >= distance) {
        round.add(reduce(subset.at(me - distance), range));
      }
      out.round(round);
    }
  }
}
