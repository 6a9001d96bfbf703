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
  private static final int STRETCH = 2048;

  // The products that are taken for each pair.
  private static final int STEP_BY_NEW_CHANGE = 0;
  private static final int CHANGE_BY_NEW_CHANGE = 1;
  private static final int STEP_BY_GRADIENT = 2;
  private static final int CHANGE_BY_GRADIENT = 3;
  private static final int PRODUCTS = 4;

  /** A step, and how it changed the gradient. */
  private static final class Pair implements Serializable {
    private static final long serialVersionUID = 1;

    double[] step;
    double[] change;

    /** Those that were taken when this pair was the newest: its own, and then each older one's. */
    double[] products = {};

    Pair(int length) {
      step = new double[length];
      change = new double[length];
    }
  }

  private final int most;

  /** The newest first. Between calls, that has the last direction and the last gradient. */
  private final List<Pair> pairs = new ArrayList<>();

  private boolean broken;

  LbfgsHistory(int most) {
    this.most = most;
  }

  /** Returns a copy whose vectors have yet to be given to {@link #keep}. */
  LbfgsHistory withoutVectors() {
    var copy = new LbfgsHistory(most);
    for (Pair pair : pairs) {
      copy.pairs.add(new Pair(0));
      copy.pairs.get(copy.pairs.size() - 1).products = pair.products;
    }
    return copy;
  }

  int vectorCount() {
    return 2 * pairs.size();
  }

  @Override
  public double[] kept(int vector) {
    Pair pair = pairs.get(vector / 2);
    return vector % 2 == 0 ? pair.step : pair.change;
  }

  @Override
  public void keep(int vector, double[] slice) {
    if (vector % 2 == 0) {
      pairs.get(vector / 2).step = slice;
    } else {
      pairs.get(vector / 2).change = slice;
    }
  }

  /** Returns whether the last direction is of no use, since the steps show no convex function. */
  boolean isBroken() {
    return broken;
  }

  /** Takes how far the point has moved along the last direction. */
  @Override
  public void apply(double moved, double[] gradient, double[] direction, Consumer<double[]> total) {
    double[] ofSteps = new double[pairs.size()];
    double[] ofChanges = new double[pairs.size()];
    double scale = 1;
    if (!pairs.isEmpty()) {
      total.accept(completeNewest(moved, gradient));
      scale = recur(ofSteps, ofChanges);
    }
    for (int from = 0; from < gradient.length; from += STRETCH) {
      int to = Math.min(gradient.length, from + STRETCH);
      for (int i = from; i < to; i++) {
        direction[i] = -scale * gradient[i];
      }
      for (int age = 0; age < pairs.size(); age++) {
        add(pairs.get(age), ofSteps[age], ofChanges[age], direction, from, to);
      }
    }
    Pair next = pairs.size() == most ? pairs.remove(most - 1) : new Pair(gradient.length);
    System.arraycopy(direction, 0, next.step, 0, direction.length);
    System.arraycopy(gradient, 0, next.change, 0, gradient.length);
    pairs.add(0, next);
  }

  /** Returns this slice's part of the products. */
  private double[] completeNewest(double moved, double[] gradient) {
    Pair newest = pairs.get(0);
    newest.products = new double[PRODUCTS * pairs.size()];
    for (int from = 0; from < gradient.length; from += STRETCH) {
      int to = Math.min(gradient.length, from + STRETCH);
      for (int i = from; i < to; i++) {
        newest.step[i] *= moved;
        newest.change[i] = gradient[i] - newest.change[i];
      }
      for (int age = 0; age < pairs.size(); age++) {
        multiply(age, gradient, from, to);
      }
    }
    return newest.products;
  }

  private void multiply(int age, double[] gradient, int from, int to) {
    double[] step = pairs.get(age).step;
    double[] change = pairs.get(age).change;
    double[] newChange = pairs.get(0).change;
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
    double[] products = pairs.get(0).products;
    products[PRODUCTS * age + STEP_BY_NEW_CHANGE] += a;
    products[PRODUCTS * age + CHANGE_BY_NEW_CHANGE] += b;
    products[PRODUCTS * age + STEP_BY_GRADIENT] += c;
    products[PRODUCTS * age + CHANGE_BY_GRADIENT] += d;
  }

  /** Finds how much of each vector the direction has. Returns that of the negative gradient. */
  private double recur(double[] ofSteps, double[] ofChanges) {
    int count = pairs.size();
    double scale = product(0, 0, STEP_BY_NEW_CHANGE) / product(0, 0, CHANGE_BY_NEW_CHANGE);
    double[] alphas = new double[count];
    for (int age = 0; age < count; age++) {
      double along = product(age, 0, STEP_BY_GRADIENT);
      for (int newer = 0; newer < age; newer++) {
        along -= alphas[newer] * product(age, newer, STEP_BY_NEW_CHANGE);
      }
      alphas[age] = along / product(age, age, STEP_BY_NEW_CHANGE);
      ofChanges[age] = scale * alphas[age];
    }
    for (int age = count - 1; age >= 0; age--) {
      double along = scale * product(age, 0, CHANGE_BY_GRADIENT);
      for (int other = 0; other < count; other++) {
        along -=
            ofChanges[other]
                * product(Math.max(age, other), Math.min(age, other), CHANGE_BY_NEW_CHANGE);
        along -= other > age ? ofSteps[other] * product(other, age, STEP_BY_NEW_CHANGE) : 0;
      }
      ofSteps[age] = along / product(age, age, STEP_BY_NEW_CHANGE) - alphas[age];
    }
    broken = !(scale >= 0) || DoubleStream.of(alphas).anyMatch(Double::isNaN);
    return scale;
  }

  /** Returns a product of the pair of some age, from when one no older was the newest. */
  private double product(int age, int newer, int which) {
    return pairs.get(newer).products[PRODUCTS * (age - newer) + which];
  }

  private static void add(
      Pair pair, double ofStep, double ofChange, double[] direction, int from, int to) {
    double[] step = pair.step;
    double[] change = pair.change;
    for (int i = from; i < to; i++) {
      direction[i] += ofStep * step[i] + ofChange * change[i];
    }
  }
}
