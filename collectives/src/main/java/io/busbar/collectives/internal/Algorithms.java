package io.busbar.collectives.internal;

import static io.busbar.collectives.internal.Schedule.receive;
import static io.busbar.collectives.internal.Schedule.receiveAndReduce;
import static io.busbar.collectives.internal.Schedule.send;
import static java.lang.Math.floorMod;

import io.busbar.collectives.internal.Schedule.Range;
import io.busbar.collectives.internal.Schedule.Step;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.function.IntFunction;

/** The algorithms: pure functions from rank, size and count to a {@link Schedule}. */
final class Algorithms {
  private Algorithms() {}

  /**
   * Allreduce in ceil(log2(size)) rounds, for small payloads.
   *
   * <p>Split the ranks into a lower and an upper half, and let each half reduce within itself. All
   * ranks of a half then hold the same value, so each needs one message from any rank of the other
   * half. Where the lower half has one rank more, the last upper rank sends twice. So no size needs
   * an extra round, and as every rank combines the same two values, all get the same bits.
   */
  static Schedule butterfly(int rank, int size, long count) {
    Range all = new Range(0, count);
    Deque<List<Step>> rounds = new ArrayDeque<>();
    for (int low = 0, high = size; high - low > 1; ) {
      int half = (high - low + 1) / 2;
      int middle = low + half;
      List<Step> round = new ArrayList<>();
      if (rank < middle) {
        round.add(receiveAndReduce(Math.min(rank + half, high - 1), all));
        if (rank + half < high) {
          round.add(send(rank + half, all));
        }
        high = middle;
      } else {
        round.add(receiveAndReduce(rank - half, all));
        round.add(send(rank - half, all));
        if (rank == high - 1 && rank - half != middle - 1) {
          round.add(send(middle - 1, all));
        }
        low = middle;
      }
      rounds.addFirst(round);
    }
    return new Schedule(List.copyOf(rounds));
  }

  /**
   * Allreduce in which each rank sends less than twice the payload, for large ones.
   *
   * <p>Each rank passes a chunk to its right neighbour, size - 1 times, and chunk r ends up reduced
   * on rank r. The finished chunks then go round once more, so all ranks get the same bits.
   */
  static Schedule ring(int rank, int size, long count) {
    Range all = new Range(0, count);
    IntFunction<Range> chunk = index -> all.part(floorMod(index, size), size);
    int left = floorMod(rank - 1, size);
    int right = floorMod(rank + 1, size);
    List<List<Step>> rounds = new ArrayList<>();
    for (int round = 1; round < size; round++) {
      rounds.add(
          List.of(
              receiveAndReduce(left, chunk.apply(rank - round - 1)),
              send(right, chunk.apply(rank - round))));
    }
    for (int round = 1; round < size; round++) {
      rounds.add(
          List.of(
              receive(left, chunk.apply(rank - round)),
              send(right, chunk.apply(rank - round + 1))));
    }
    return new Schedule(rounds);
  }

  /** Broadcast by a binomial tree: in each round, every rank that has the data passes it on. */
  static Schedule broadcast(int rank, int size, int root, long count) {
    Range all = new Range(0, count);
    int place = floorMod(rank - root, size);
    List<List<Step>> rounds = new ArrayList<>();
    for (int informed = 1; informed < size; informed *= 2) {
      if (place < informed && place + informed < size) {
        rounds.add(List.of(send((rank + informed) % size, all)));
      } else if (place >= informed && place < 2 * informed) {
        rounds.add(List.of(receive(floorMod(rank - informed, size), all)));
      }
    }
    return new Schedule(rounds);
  }
}
