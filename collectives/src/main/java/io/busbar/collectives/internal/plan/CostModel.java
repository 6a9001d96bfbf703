package io.busbar.collectives.internal.plan;

import java.util.Comparator;
import java.util.stream.Stream;

/**
 * What a kind of path costs. The constants are compiled in, so that every rank chooses alike. They
 * come from {@code bin/busbar bench transport} and {@code bench collectives}.
 *
 * @param roundMicros a round of small messages
 * @param moveBytesPerMicro the rate of a large message
 * @param reduceBytesPerMicro the rate of a reduction
 */
public record CostModel(double roundMicros, double moveBytesPerMicro, double reduceBytesPerMicro) {
  static final CostModel SHARED_MEMORY = new CostModel(2, 20_000, 15_000);
  static final CostModel NETWORK = new CostModel(15, 4_000, 15_000);

  /** Processes that share a GPU wait for its time slices, and divide its bandwidth. */
  static final CostModel SHARED_GPU = new CostModel(60, 700_000, 450_000);

  Algorithm cheapest(int size, long bytes) {
    // On a network, messages from several ranks at once would collide at the receiver's port.
    return Stream.of(
            Algorithm.BUTTERFLY, Algorithm.HALVING_DOUBLING, Algorithm.RING, Algorithm.DIRECT)
        .filter(
            algorithm ->
                algorithm != Algorithm.DIRECT
                    || (!equals(NETWORK) && size <= Algorithms.DIRECT_RANKS))
        .min(Comparator.comparingDouble(algorithm -> micros(algorithm, size, bytes)))
        .orElseThrow();
  }

  private double micros(Algorithm algorithm, int size, long bytes) {
    double move = bytes / moveBytesPerMicro;
    double reduce = bytes / reduceBytesPerMicro;
    int active = Integer.highestOneBit(size);
    int levels = Integer.numberOfTrailingZeros(active);
    boolean uneven = active < size;
    return switch (algorithm) {
      case BUTTERFLY ->
          (levels + (uneven ? 1 : 0)) * (roundMicros + (uneven ? 2 : 1) * move + reduce);
      case HALVING_DOUBLING ->
          2 * levels * roundMicros
              + (2 * move + reduce) * (active - 1) / active
              + (uneven ? 2 * (roundMicros + move) + reduce : 0);
      case RING -> 2 * (size - 1) * roundMicros + (2 * move + reduce) * (size - 1) / size;
      case DIRECT -> 2 * roundMicros + (2 * move + reduce) * (size - 1) / size;
      case AUTO -> throw new IllegalArgumentException();
    };
  }
}
