package io.busbar.tools.compare;

import io.busbar.tools.cli.TextTable;
import java.util.stream.DoubleStream;
import java.util.stream.IntStream;
import org.apache.commons.math3.distribution.TDistribution;
import org.jspecify.annotations.Nullable;

/**
 * Stock's time over Busbar's: the geometric mean of the rounds' ratios, and its 95% interval by
 * Student's t. One round gives no interval.
 */
public record Speedup(double ratio, @Nullable Double low, @Nullable Double high) {
  private static final double CONFIDENCE = 0.95;

  /** Event logs count milliseconds, so a shorter time is rounded up to this. */
  private static final double MIN_SECONDS = 1e-3;

  static Speedup of(double[] stock, double[] busbar) {
    double[] logs =
        IntStream.range(0, stock.length)
            .mapToDouble(
                i -> Math.log(Math.max(MIN_SECONDS, stock[i]) / Math.max(MIN_SECONDS, busbar[i])))
            .toArray();
    double mean = DoubleStream.of(logs).average().orElseThrow();
    int degreesOfFreedom = logs.length - 1;
    if (degreesOfFreedom == 0) {
      return new Speedup(Math.exp(mean), null, null);
    }
    double squares = DoubleStream.of(logs).map(log -> (log - mean) * (log - mean)).sum();
    double t =
        new TDistribution(degreesOfFreedom).inverseCumulativeProbability((1 + CONFIDENCE) / 2);
    double margin = t * Math.sqrt(squares / degreesOfFreedom / logs.length);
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
