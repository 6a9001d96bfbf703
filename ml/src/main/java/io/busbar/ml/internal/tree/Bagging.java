package io.busbar.ml.internal.tree;

import java.io.Serializable;
import java.util.function.IntSupplier;
import org.apache.commons.math3.random.Well19937c;
import org.apache.commons.math3.util.FastMath;
import org.apache.spark.util.random.XORShiftRandom;

/** Draws how often each tree sees each row, from MLlib's streams. */
record Bagging(double rate, boolean withReplacement) implements Serializable {
  boolean takesEachOnce() {
    return rate == 1 && !withReplacement;
  }

  /** Returns a partition's counts: those of its first row in each tree, then the second's. */
  IntSupplier counts(long seed, int partition) {
    long own = seed + partition + 1;
    if (!withReplacement) {
      var random = new XORShiftRandom(own);
      return () -> random.nextDouble() < rate ? 1 : 0;
    }
    // PoissonDistribution's own draws, without its exponential for each.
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
