package io.busbar.ml.internal.als;

import io.busbar.collectives.Communicator;
import io.busbar.collectives.ReduceOp;
import io.busbar.ml.internal.device.TaskGpu;
import io.busbar.ml.internal.loop.SpillableStore;
import io.busbar.ml.internal.loop.VariableLengthCollectives;
import org.jspecify.annotations.Nullable;

/** Solves for one side's factors, given the other's. All ranks make the same calls. */
final class HalfStep {
  /** The factors of so many ratings are asked of memory at once. */
  private static final int AHEAD = 32;

  private static final int LINE_FLOATS = 16;

  private final Communicator comm;
  private final AlsConfig rules;
  private final AlsNormalEquations equations;
  private final DeviceAlsSolver device;

  /** How many ratings of the row that is being summed the penalty counts. */
  private long counted;

  private boolean singular;

  /** Keeps the compiler from dropping the loads that fetch factors ahead. */
  @SuppressWarnings("UnusedVariable")
  private int touched;

  HalfStep(Communicator comm, TaskGpu gpu, AlsConfig rules) {
    this.comm = comm;
    this.rules = rules;
    equations = new AlsNormalEquations(rules.length());
    device = new DeviceAlsSolver(gpu, rules);
  }

  void solve(FactorSide target, FactorSide source, FactorExchange supply) {
    double[] common = commonSums(source);
    if (!VariableLengthCollectives.onAll(comm, attempt(target, supply, common))) {
      solve(target, source, supply); // Each rank can lose its GPU only once.
      return;
    }
    VariableLengthCollectives.leaveToMllibUnless(comm, !singular, "its equations are singular");
  }

  /** Returns false if the GPU has failed, and had the only copy of the source's factors. */
  private boolean attempt(FactorSide target, FactorExchange supply, double[] common) {
    device.forgetFactors();
    boolean onlyOnGpu = supply.refresh(device);
    equations.start(common);
    counted = 0;
    boolean continued = false;
    for (SpillableStore.Item<RatingsPage> item : target.pages) {
      RatingsPage page = item.get();
      if (!supply.gathers()) {
        device.forgetFactors();
      }
      float[] given = supply.factorsFor(page);
      DeviceAlsSolver.Solved solved = device.solve(item, page, continued, given, common);
      if (solved == null && onlyOnGpu) {
        return false;
      }
      solve(page, solved, given, common, target.factors);
      continued = page.open();
    }
    return true;
  }

  /** Does what the GPU has left. The sums of a row that spans pages stay here in between. */
  private void solve(
      RatingsPage page,
      DeviceAlsSolver.@Nullable Solved solved,
      float[] given,
      double[] common,
      float[] factors) {
    int length = rules.length();
    int end = page.rows().length - (page.open() ? 1 : 0);
    for (int row = 0; row < page.rows().length; row++) {
      int at = page.rows()[row] * length;
      if (solved != null && solved.firstParts()[row] == solved.firstParts()[row + 1]) {
        System.arraycopy(solved.factors(), row * length, factors, at, length);
        singular |= Float.isNaN(factors[at]);
        continue;
      }
      counted += solved == null ? add(page, row, given) : addParts(solved, row);
      if (row < end) {
        singular |=
            !equations.solve((double) counted * rules.penalty(), rules.nonNegative(), factors, at);
        equations.start(common);
        counted = 0;
      }
    }
  }

  /** Returns how many of the row's ratings the penalty counts. */
  private int addParts(DeviceAlsSolver.Solved solved, int row) {
    int count = 0;
    for (int part = solved.firstParts()[row]; part < solved.firstParts()[row + 1]; part++) {
      equations.addPacked(solved.parts(), part * device.partLength());
      count += (int) solved.parts()[(part + 1) * device.partLength() - 1];
    }
    return count;
  }

  /** With implicit preferences, every pair that has no rating counts too. */
  private double[] commonSums(FactorSide source) {
    var all = new AlsNormalEquations(rules.length());
    if (!rules.implicit()) {
      return all.sums();
    }
    for (int at = 0; at < source.factors.length; at += rules.length()) {
      all.add(source.factors, at, 1, 0);
    }
    double[] sums = all.sums();
    comm.allReduce(sums, ReduceOp.SUM);
    return sums;
  }

  /** Returns how many of the row's ratings the penalty counts. */
  private int add(RatingsPage page, int row, float[] factors) {
    int count = 0;
    for (int i = page.starts()[row]; i < page.starts()[row + 1]; i++) {
      if (i % AHEAD == 0) {
        fetch(page.sources(), i, factors);
      }
      int at = page.sources()[i] * rules.length();
      double rating = page.ratings()[i];
      if (rules.implicit()) {
        double confidence = rules.alpha() * Math.abs(rating);
        equations.add(factors, at, Math.sqrt(confidence), rating > 0 ? 1 + confidence : 0);
        count += rating > 0 ? 1 : 0;
      } else {
        equations.add(factors, at, 1, rating);
        count++;
      }
    }
    return count;
  }

  /** The factors lie apart. In a loop this short, their cache misses overlap. */
  private void fetch(int[] sources, int from, float[] factors) {
    int length = rules.length();
    int bits = 0;
    for (int i = from, end = Math.min(sources.length, from + AHEAD); i < end; i++) {
      int at = sources[i] * length;
      bits |= Float.floatToRawIntBits(factors[at + length - 1]);
      for (int j = 0; j < length; j += LINE_FLOATS) {
        bits |= Float.floatToRawIntBits(factors[at + j]);
      }
    }
    touched |= bits;
  }
}
