package io.busbar.ml.internal.solver;

import io.busbar.ml.internal.loop.SlicedComputation;
import java.io.Serializable;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;
import java.util.stream.DoubleStream;

/**
 * The correction pairs of L-BFGS, which turn a gradient into a search direction. Each rank holds a
 * slice of every vector. The two-loop recursion runs on the vectors' dot products, and not on the
 * vectors. So a step reads each vector twice, and needs one small allreduce.
 */
final class LbfgsHistory implements SlicedComputation {
  private static final long serialVersionUID = 1;

  /**
   * Loops take blocks of this length, so that a few vectors' blocks stay in the CPU's cache while
   * the others stream past.
   */
  private static final int BLOCK_LENGTH = 2048;

  // The dot products that are computed for each correction.
  private static final int STEP_BY_NEW_CHANGE = 0;
  private static final int CHANGE_BY_NEW_CHANGE = 1;
  private static final int STEP_BY_GRADIENT = 2;
  private static final int CHANGE_BY_GRADIENT = 3;
  private static final int PRODUCTS = 4;

  /** A step, and the change of the gradient along it: s and y in the literature. */
  private static final class Correction implements Serializable {
    private static final long serialVersionUID = 1;

    double[] step;
    double[] change;

    /**
     * The dot products from when this correction was the newest: its own, and then each older
     * one's.
     */
    double[] products = {};

    Correction(int length) {
      step = new double[length];
      change = new double[length];
    }
  }

  private final int maxCorrections;

  /**
   * Newest first. Between calls, the newest holds the last direction and the last gradient instead.
   */
  private final List<Correction> corrections = new ArrayList<>();

  private boolean broken;

  LbfgsHistory(int maxCorrections) {
    this.maxCorrections = maxCorrections;
  }

  /** Returns a copy with empty vectors, to be filled by {@link #setSlice}. */
  LbfgsHistory withoutVectors() {
    var copy = new LbfgsHistory(maxCorrections);
    for (Correction correction : corrections) {
      copy.corrections.add(new Correction(0));
      copy.corrections.get(copy.corrections.size() - 1).products = correction.products;
    }
    return copy;
  }

  int vectorCount() {
    return 2 * corrections.size();
  }

  @Override
  public double[] getSlice(int vector) {
    Correction correction = corrections.get(vector / 2);
    return vector % 2 == 0 ? correction.step : correction.change;
  }

  @Override
  public void setSlice(int vector, double[] slice) {
    if (vector % 2 == 0) {
      corrections.get(vector / 2).step = slice;
    } else {
      corrections.get(vector / 2).change = slice;
    }
  }

  /** Returns whether the last direction is unusable, because the curvature was negative or NaN. */
  boolean isBroken() {
    return broken;
  }

  /**
   * Computes the next direction. {@code stepSize} is how far the point moved along the last one.
   */
  @Override
  public void apply(
      double stepSize, double[] gradient, double[] direction, Consumer<double[]> allReduce) {
    double[] stepFactors = new double[corrections.size()];
    double[] changeFactors = new double[corrections.size()];
    double scale = 1;
    if (!corrections.isEmpty()) {
      allReduce.accept(completeNewest(stepSize, gradient));
      scale = twoLoopRecursion(stepFactors, changeFactors);
    }
    for (int from = 0; from < gradient.length; from += BLOCK_LENGTH) {
      int to = Math.min(gradient.length, from + BLOCK_LENGTH);
      for (int i = from; i < to; i++) {
        direction[i] = -scale * gradient[i];
      }
      for (int age = 0; age < corrections.size(); age++) {
        add(corrections.get(age), stepFactors[age], changeFactors[age], direction, from, to);
      }
    }
    Correction next =
        corrections.size() == maxCorrections
            ? corrections.remove(maxCorrections - 1)
            : new Correction(gradient.length);
    System.arraycopy(direction, 0, next.step, 0, direction.length);
    System.arraycopy(gradient, 0, next.change, 0, gradient.length);
    corrections.add(0, next);
  }

  /**
   * Turns the newest entry into a correction, and returns this slice's share of the dot products.
   */
  private double[] completeNewest(double stepSize, double[] gradient) {
    Correction newest = corrections.get(0);
    newest.products = new double[PRODUCTS * corrections.size()];
    for (int from = 0; from < gradient.length; from += BLOCK_LENGTH) {
      int to = Math.min(gradient.length, from + BLOCK_LENGTH);
      for (int i = from; i < to; i++) {
        newest.step[i] *= stepSize;
        newest.change[i] = gradient[i] - newest.change[i];
      }
      for (int age = 0; age < corrections.size(); age++) {
        multiply(age, gradient, from, to);
      }
    }
    return newest.products;
  }

  private void multiply(int age, double[] gradient, int from, int to) {
    double[] step = corrections.get(age).step;
    double[] change = corrections.get(age).change;
    double[] newChange = corrections.get(0).change;
    double a = 0;
    double b = 0;
    double c = 0;
    double d = 0;
    for (int i = from; i < to; i++) {
      a += step[i] * newChange[i];
      b += change[i] * newChange[i];
      c += step[i] * gradient[i];
      d += change[i] * gradient[i];
    }
    double[] products = corrections.get(0).products;
    products[PRODUCTS * age + STEP_BY_NEW_CHANGE] += a;
    products[PRODUCTS * age + CHANGE_BY_NEW_CHANGE] += b;
    products[PRODUCTS * age + STEP_BY_GRADIENT] += c;
    products[PRODUCTS * age + CHANGE_BY_GRADIENT] += d;
  }

  /**
   * Computes each vector's factor in the direction, and returns the factor of the negative
   * gradient.
   */
  private double twoLoopRecursion(double[] stepFactors, double[] changeFactors) {
    int count = corrections.size();
    double scale = product(0, 0, STEP_BY_NEW_CHANGE) / product(0, 0, CHANGE_BY_NEW_CHANGE);
    double[] alphas = new double[count];
    for (int age = 0; age < count; age++) {
      double along = product(age, 0, STEP_BY_GRADIENT);
      for (int newer = 0; newer < age; newer++) {
        along -= alphas[newer] * product(age, newer, STEP_BY_NEW_CHANGE);
      }
      alphas[age] = along / product(age, age, STEP_BY_NEW_CHANGE);
      changeFactors[age] = scale * alphas[age];
    }
    for (int age = count - 1; age >= 0; age--) {
      double along = scale * product(age, 0, CHANGE_BY_GRADIENT);
      for (int other = 0; other < count; other++) {
        along -=
            changeFactors[other]
                * product(Math.max(age, other), Math.min(age, other), CHANGE_BY_NEW_CHANGE);
        along -= other > age ? stepFactors[other] * product(other, age, STEP_BY_NEW_CHANGE) : 0;
      }
      stepFactors[age] = along / product(age, age, STEP_BY_NEW_CHANGE) - alphas[age];
    }
    broken = !(scale >= 0) || DoubleStream.of(alphas).anyMatch(Double::isNaN);
    return scale;
  }

  /**
   * Returns a dot product of the correction at {@code age}, from when the one at {@code newer} was
   * the newest.
   */
  private double product(int age, int newer, int which) {
    return corrections.get(newer).products[PRODUCTS * (age - newer) + which];
  }

  private static void add(
      Correction correction,
      double stepFactor,
      double changeFactor,
      double[] direction,
      int from,
      int to) {
    double[] step = correction.step;
    double[] change = correction.change;
    for (int i = from; i < to; i++) {
      direction[i] += stepFactor * step[i] + changeFactor * change[i];
    }
  }
}
