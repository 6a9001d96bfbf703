package io.busbar.tools.compare;

import io.busbar.tools.cli.TextTable;
import java.util.stream.DoubleStream;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Stock's time over Busbar's: the geometric mean of the rounds' ratios, and its 95% interval by
 * Student's t. One round gives no interval.
 */
public record Speedup(double ratio, @Nullable Double low, @Nullable Double high) {
  /** For 1 to 5 degrees of freedom. A series in their inverse serves above that. */
  private static final double[] T = {12.706, 4.303, 3.182, 2.776, 2.571};

  /** Spark's clock counts milliseconds. */
  private static final double LEAST_SECONDS = 1e-3;

  static Speedup of(double[] stock, double[] busbar) {
    double[] logs =
        IntStream.range(0, stock.length)
            .mapToDouble(
                i ->
                    Math.log(
                        Math.max(LEAST_SECONDS, stock[i]) / Math.max(LEAST_SECONDS, busbar[i])))
            .toArray();
    double mean = DoubleStream.of(logs).average().orElseThrow();
    int free = logs.length - 1;
    if (free == 0) {
      return new Speedup(Math.exp(mean), null, null);
    }
    double squares = DoubleStream.of(logs).map(log -> (log - mean) * (log - mean)).sum();
    double t = free <= T.length ? T[free - 1] : 1.96 + 2.4 / free + 3.1 / free / free;
    double margin = t * Math.sqrt(squares / free / logs.length);
    return new Speedup(Math.exp(mean), Math.exp(mean - margin), Math.exp(mean + margin));
  }

  /** Returns "faster", "slower", "no difference", or after one round "unknown". */
  public String verdict() {
    if (low == null || high == null) {
      return "unknown";
    }
    return low > 1 ? "faster" : high < 1 ? "slower" : "no difference";
  }

  public String interval() {
    return low == null || high == null ? "" : TextTable.number(low) + "-" + TextTable.number(high);
  }

  @Override
  public String toString() {
    if (low == null || high == null) {
      return TextTable.ratio(ratio) + "?";
    }
    return (low > 1 || high < 1 ? TextTable.ratio(ratio) : verdict()) + " (" + interval() + ")";
  }
}
