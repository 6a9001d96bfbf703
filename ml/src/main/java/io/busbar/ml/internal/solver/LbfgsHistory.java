package io.busbar.ml.internal.solver;

import io.busbar.ml.internal.loop.SlicedComputation;
import java.io.Serializable;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;
import java.util.stream.DoubleStream;

/**
 * The memory of L-BFGS, which turns a gradient into a direction. The two-loop recursion runs on the
 * products of the vectors with each other. So a step reads each vector twice, and the slices meet
 * in one small sum.
 */
final class LbfgsHistory implements SlicedComputation {
  private static final long serialVersionUID = 1;

  /** So many elements of a few vectors stay in the cache, while the others pass by. */
  private static final int BLOCK_LENGTH = 2048;

  // The products that are taken for each pair.
  private static final int STEP_BY_NEW_CHANGE = 0;
  private static final int CHANGE_BY_NEW_CHANGE = 1;
  private static final int STEP_BY_GRADIENT = 2;
  private static final int CHANGE_BY_GRADIENT = 3;
  private static final int PRODUCTS = 4;

  /** A step, and how it changed the gradient. */
  private static final class Correction implements Serializable {
    private static final long serialVersionUID = 1;

    double[] step;
    double[] change;

    /** Those that were taken when this pair was the newest: its own, and then each older one's. */
    double[] products = {};

    Correction(int length) {
      step = new double[length];
      change = new double[length];
    }
  }

  private final int maxCorrections;

  /** The newest first. Between calls, that has the last direction and the last gradient. */
  private final List<Correction> corrections = new ArrayList<>();

  private boolean broken;

  LbfgsHistory(int maxCorrections) {
    this.maxCorrections = maxCorrections;
  }

  /** Returns a copy whose vectors have yet to be given to {@link #setSlice}. */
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

  /** Returns whether the last direction is of no use, since the steps show no convex function. */
  boolean isBroken() {
    return broken;
  }

  /** Takes how far the point has moved along the last direction. */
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

  /** Returns this slice's part of the products. */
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

  /** Finds how much of each vector the direction has. Returns that of the negative gradient. */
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

  /** Returns a product of the pair of some age, from when one no older was the newest. */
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
