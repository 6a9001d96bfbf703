package io.busbar.ml.internal.als;

import io.busbar.collectives.Communicator;
import io.busbar.collectives.ReduceOp;
import io.busbar.ml.internal.device.TaskGpu;
import io.busbar.ml.internal.rank.SpillableStore;
import io.busbar.ml.internal.rank.VariableLengthCollectives;
import org.jspecify.annotations.Nullable;

/**
 * Half an iteration of ALS: solves for one side's factors, given the other side's. All ranks make
 * the same calls.
 */
final class HalfStep {
  /** How many ratings' factors are prefetched at once. */
  private static final int PREFETCH_RATINGS = 32;

  private static final int LINE_FLOATS = 16;

  private final Communicator comm;
  private final AlsConfig config;
  private final AlsNormalEquations equations;
  private final DeviceAlsSolver device;

  /** The number of the current row's ratings that scale its regularization. */
  private long regularizedCount;

  private boolean singular;

  /** Keeps the JIT from removing the loads that prefetch factors. */
  @SuppressWarnings("UnusedVariable")
  private int prefetchSink;

  HalfStep(Communicator comm, TaskGpu gpu, AlsConfig config) {
    this.comm = comm;
    this.config = config;
    equations = new AlsNormalEquations(config.numFactors());
    device = new DeviceAlsSolver(gpu, config);
  }

  void solve(FactorSide target, FactorSide source, FactorExchange exchange) {
    double[] baseSums = baseSums(source);
    if (!VariableLengthCollectives.allTrue(comm, trySolve(target, exchange, baseSums))) {
      solve(target, source, exchange); // This ends, since a rank can lose its GPU only once.
      return;
    }
    VariableLengthCollectives.fallBackUnless(comm, !singular, "its equations are singular");
  }

  /** Returns false if the GPU failed while it held the only copy of the gathered factors. */
  private boolean trySolve(FactorSide target, FactorExchange exchange, double[] baseSums) {
    device.forgetFactors();
    boolean onlyOnGpu = exchange.refresh(device);
    equations.start(baseSums);
    regularizedCount = 0;
    boolean continued = false;
    for (SpillableStore.Item<RatingsPage> item : target.pages) {
      RatingsPage page = item.get();
      if (!exchange.gathers()) {
        device.forgetFactors();
      }
      float[] sourceFactors = exchange.factorsFor(page);
      DeviceAlsSolver.Solved solved = device.solve(item, page, continued, sourceFactors, baseSums);
      if (solved == null && onlyOnGpu) {
        return false;
      }
      solve(page, solved, sourceFactors, baseSums, target.factors);
      continued = page.lastRowContinues();
    }
    return true;
  }

  /**
   * Solves the rows that the GPU has not. The sums of a row that spans pages stay in {@code
   * equations} between calls.
   */
  private void solve(
      RatingsPage page,
      DeviceAlsSolver.@Nullable Solved solved,
      float[] sourceFactors,
      double[] baseSums,
      float[] factors) {
    int numFactors = config.numFactors();
    int end = page.rows().length - (page.lastRowContinues() ? 1 : 0);
    for (int row = 0; row < page.rows().length; row++) {
      int at = page.rows()[row] * numFactors;
      if (solved != null && solved.firstParts()[row] == solved.firstParts()[row + 1]) {
        System.arraycopy(solved.factors(), row * numFactors, factors, at, numFactors);
        singular |= Float.isNaN(factors[at]);
        continue;
      }
      regularizedCount += solved == null ? add(page, row, sourceFactors) : addParts(solved, row);
      if (row < end) {
        singular |=
            !equations.solve(
                (double) regularizedCount * config.regParam(), config.nonNegative(), factors, at);
        equations.start(baseSums);
        regularizedCount = 0;
      }
    }
  }

  /**
   * Adds a row's partial sums from the GPU, and returns how many of its ratings scale the
   * regularization.
   */
  private int addParts(DeviceAlsSolver.Solved solved, int row) {
    int count = 0;
    for (int part = solved.firstParts()[row]; part < solved.firstParts()[row + 1]; part++) {
      equations.addPacked(solved.parts(), part * device.partLength());
      count += (int) solved.parts()[(part + 1) * device.partLength() - 1];
    }
    return count;
  }

  /**
   * Returns the sums that every row's equations start from. With implicit preferences, unrated
   * pairs count too, so these are the Gramian of all source factors: MLlib's YtY. Otherwise they
   * are zeros.
   */
  private double[] baseSums(FactorSide source) {
    var all = new AlsNormalEquations(config.numFactors());
    if (!config.implicit()) {
      return all.sums();
    }
    for (int at = 0; at < source.factors.length; at += config.numFactors()) {
      all.add(source.factors, at, 1, 0);
    }
    double[] sums = all.sums();
    comm.allReduce(sums, ReduceOp.SUM);
    return sums;
  }

  /**
   * Adds a row's ratings to the equations, and returns how many of them scale the regularization.
   */
  private int add(RatingsPage page, int row, float[] factors) {
    int count = 0;
    for (int i = page.starts()[row]; i < page.starts()[row + 1]; i++) {
      if (i % PREFETCH_RATINGS == 0) {
        prefetch(page.sources(), i, factors);
      }
      int at = page.sources()[i] * config.numFactors();
      double rating = page.ratings()[i];
      if (config.implicit()) {
        double confidence = config.alpha() * Math.abs(rating);
        equations.add(factors, at, Math.sqrt(confidence), rating > 0 ? 1 + confidence : 0);
        count += rating > 0 ? 1 : 0;
      } else {
        equations.add(factors, at, 1, rating);
        count++;
      }
    }
    return count;
  }

  /**
   * Loads factors into the CPU's cache. They are scattered, and in a loop this short their misses
   * overlap.
   */
  private void prefetch(int[] sources, int from, float[] factors) {
    int numFactors = config.numFactors();
    int bits = 0;
    for (int i = from, end = Math.min(sources.length, from + PREFETCH_RATINGS); i < end; i++) {
      int at = sources[i] * numFactors;
      bits |= Float.floatToRawIntBits(factors[at + numFactors - 1]);
      for (int j = 0; j < numFactors; j += LINE_FLOATS) {
        bits |= Float.floatToRawIntBits(factors[at + j]);
      }
    }
    prefetchSink |= bits;
  }
}
