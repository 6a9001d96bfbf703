package io.busbar.collectives.internal.plan;

import static io.busbar.collectives.internal.plan.Schedule.receive;
import static io.busbar.collectives.internal.plan.Schedule.sendInput;
import static java.lang.Math.floorMod;

import io.busbar.collectives.internal.plan.Schedule.Step;
import java.util.List;
import java.util.function.IntFunction;
import java.util.stream.IntStream;

/**
 * The collectives in which each block goes straight from the rank that has it to the rank that
 * wants it. No byte travels twice, and no rank needs room for another's.
 */
public final class Exchanges {
  /** How many peers a rank deals with at once, which hides their latency but bounds its memory. */
  private static final int PEERS_PER_ROUND = 4;

  private Exchanges() {}

  public static Schedule allToAll(int rank, int size, Blocks out, Blocks in) {
    return rounds(
        new Schedule.Builder().copy(out.of(rank), in.of(rank).start()),
        size,
        shift -> {
          int to = (rank + shift) % size;
          int from = floorMod(rank - shift, size);
          return List.of(sendInput(to, out.of(to)), receive(from, in.of(from)));
        });
  }

  public static Schedule reduceScatter(int rank, int size, Blocks blocks) {
    Range mine = new Range(0, blocks.of(rank).count());
    return rounds(
        new Schedule.Builder().copy(blocks.of(rank), 0),
        size,
        shift -> {
          int to = (rank + shift) % size;
          return List.of(
              sendInput(to, blocks.of(to)), Schedule.reduce(floorMod(rank - shift, size), mine));
        });
  }

  /** Takes blocks that only the root needs to know, and this rank's own count. */
  public static Schedule gather(int rank, int size, int root, Blocks blocks, long count) {
    Range mine = new Range(0, count);
    if (rank != root) {
      return Schedule.of(List.of(sendInput(root, mine)));
    }
    return rounds(
        new Schedule.Builder().copy(mine, blocks.of(root).start()),
        size,
        shift -> List.of(receive((root + shift) % size, blocks.of((root + shift) % size))));
  }

  /** As {@link #gather}. */
  public static Schedule scatter(int rank, int size, int root, Blocks blocks, long count) {
    if (rank != root) {
      return Schedule.of(List.of(receive(root, new Range(0, count))));
    }
    return rounds(
        new Schedule.Builder().copy(blocks.of(root), 0),
        size,
        shift -> List.of(sendInput((root + shift) % size, blocks.of((root + shift) % size))));
  }

  private static Schedule rounds(
      Schedule.Builder out, int size, IntFunction<List<Step>> stepsAtShift) {
    for (int first = 1; first < size; first += PEERS_PER_ROUND) {
      out.round(
          IntStream.range(first, Math.min(size, first + PEERS_PER_ROUND))
              .mapToObj(stepsAtShift)
              .flatMap(List::stream)
              .toList());
    }
    return out.build();
  }
}
