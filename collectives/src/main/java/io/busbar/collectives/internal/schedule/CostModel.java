package io.busbar.collectives.internal.schedule;

import java.io.Serializable;
import java.util.Comparator;
import java.util.stream.Stream;

/**
 * The latency and bandwidth of a type of link, from which the time of each allreduce algorithm is
 * estimated. All ranks must have the same model, so that they choose alike.
 *
 * @param roundMicros a round of small messages
 * @param moveBytesPerMicro the rate of a large message
 * @param reduceBytesPerMicro the rate of a reduction
 */
public record CostModel(double roundMicros, double moveBytesPerMicro, double reduceBytesPerMicro)
    implements Serializable {
  /** The model wherever the order of a sum must not depend on a measurement. */
  static final CostModel FIXED = new CostModel(15, 4_000, 15_000);

  /** Processes that share a GPU wait for its time slices, and divide its bandwidth. */
  static final CostModel SHARED_GPU = new CostModel(60, 700_000, 450_000);

  /** Rounds down to powers of two, so that most runs on one cluster have the same model. */
  public static CostModel measured(double roundMicros, double moveBytesPerMicro) {
    return new CostModel(
        Math.scalb(1.0, Math.getExponent(roundMicros)),
        Math.scalb(1.0, Math.getExponent(moveBytesPerMicro)),
        FIXED.reduceBytesPerMicro);
  }

  Algorithm cheapest(int size, long bytes, boolean isNetwork) {
    return Stream.of(Algorithm.values())
        .filter(
            algorithm ->
                switch (algorithm) {
                  case AUTO -> false;
                  // On a network, messages from several ranks at once may collide at the receiver's
                  // port. That is worth risking only where the link would otherwise wait for sums.
                  case DIRECT -> !isNetwork && size <= Algorithms.DIRECT_RANKS;
                  case STAGGERED -> isNetwork && moveBytesPerMicro > reduceBytesPerMicro;
                  default -> true;
                })
        .min(Comparator.comparingDouble(algorithm -> micros(algorithm, size, bytes)))
        .orElseThrow();
  }

  /** Returns into how many parts {@link Algorithms#staggered} is best cut. */
  int parts(int size, long bytes) {
    return Stream.of(1, 2, 4, 8)
        .min(Comparator.comparingDouble(parts -> staggeredMicros(size, bytes, parts)))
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
      case STAGGERED -> staggeredMicros(size, bytes, parts(size, bytes));
      case AUTO -> throw new IllegalArgumentException();
    };
  }

  private double staggeredMicros(int size, long bytes, int parts) {
    int rounds = 0;
    for (int left = size; left > 1; left /= Algorithms.radixOf(left)) {
      rounds += 2 * (1 + (Algorithms.radixOf(left) - 2) / (Algorithms.DIRECT_RANKS - 1));
    }
    double move = bytes / moveBytesPerMicro * (size - 1) / size;
    double reduce = bytes / reduceBytesPerMicro * (size - 1) / size;
    // Only the first part's reductions do not overlap with another part's transfers.
    return (parts * (rounds - 1) + 1) * roundMicros + 2 * move + Math.abs(reduce - move) / parts;
  }
}
