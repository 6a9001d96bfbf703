package io.busbar.ml.internal.tree;

import java.io.Serializable;
import java.util.function.IntSupplier;
import org.apache.commons.math3.random.Well19937c;
import org.apache.commons.math3.util.FastMath;
import org.apache.spark.util.random.XORShiftRandom;

/**
 * Draws how many times each row is sampled for each tree, from the same random streams as MLlib.
 */
record Bagging(double rate, boolean withReplacement) implements Serializable {
  boolean takesEachOnce() {
    return rate == 1 && !withReplacement;
  }

  /**
   * Returns a partition's counts: those of its first row for each tree, then those of its second
   * row, and so on.
   */
  IntSupplier counts(long seed, int partition) {
    long own = seed + partition + 1;
    if (!withReplacement) {
      var random = new XORShiftRandom(own);
      return () -> random.nextDouble() < rate ? 1 : 0;
    }
    // The same draws as PoissonDistribution, which computes the exponential again for each.
    var random = new Well19937c(own);
    double ofNone = FastMath.exp(-rate);
    return () -> {
      int count = 0;
      double product = 1;
      while (count < 1000 * rate) {
        product *= random.nextDouble();
        if (product < ofNone) {
          break;
        }
        count++;
      }
      return count;
    };
  }
}
