package io.busbar.collectives.internal.schedule;

import static io.busbar.collectives.internal.schedule.Schedule.receive;
import static io.busbar.collectives.internal.schedule.Schedule.sendInput;
import static java.lang.Math.floorMod;

import io.busbar.collectives.internal.schedule.Schedule.Step;
import java.util.List;
import java.util.function.IntFunction;
import java.util.stream.IntStream;

/**
 * The collectives in which each block goes straight from the rank that has it to the rank that
 * wants it. No byte travels twice, and no rank needs room for another's.
 */
final class DirectExchanges {
  /** How many peers a rank deals with at once, which hides their latency but bounds its memory. */
  private static final int PEERS_PER_ROUND = 4;

  private DirectExchanges() {}

  static void allToAll(
      Schedule.Builder schedule, int rank, int size, BlockLayout out, BlockLayout in) {
    rounds(
        schedule.copy(out.of(rank), in.of(rank).start()),
        size,
        shift -> {
          int to = (rank + shift) % size;
          int from = floorMod(rank - shift, size);
          return List.of(sendInput(to, out.of(to)), receive(from, in.of(from)));
        });
  }

  static void reduceScatter(Schedule.Builder out, int rank, int size, BlockLayout blocks) {
    Range mine = new Range(0, blocks.of(rank).count());
    rounds(
        out.copy(blocks.of(rank), 0),
        size,
        shift -> {
          int to = (rank + shift) % size;
          return List.of(
              sendInput(to, blocks.of(to)), Schedule.reduce(floorMod(rank - shift, size), mine));
        });
  }

  static void gather(
      Schedule.Builder out, int rank, int size, int root, BlockLayout blocks, long count) {
    Range mine = new Range(0, count);
    if (rank != root) {
      out.round(sendInput(root, mine));
      return;
    }
    rounds(
        out.copy(mine, blocks.of(root).start()),
        size,
        shift -> List.of(receive((root + shift) % size, blocks.of((root + shift) % size))));
  }

  static void scatter(
      Schedule.Builder out, int rank, int size, int root, BlockLayout blocks, long count) {
    if (rank != root) {
      out.round(receive(root, new Range(0, count)));
      return;
    }
    rounds(
        out.copy(blocks.of(root), 0),
        size,
        shift -> List.of(sendInput((root + shift) % size, blocks.of((root + shift) % size))));
  }

  private static void rounds(Schedule.Builder out, int size, IntFunction<List<Step>> stepsAtShift) {
    for (int first = 1; first < size; first += PEERS_PER_ROUND) {
      out.round(
          IntStream.range(first, Math.min(size, first + PEERS_PER_ROUND))
              .mapToObj(stepsAtShift)
              .flatMap(List::stream)
              .toList());
    }
  }
}
