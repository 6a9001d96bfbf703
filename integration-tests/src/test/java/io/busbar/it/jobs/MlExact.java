package io.busbar.it.jobs;

import java.math.BigDecimal;
import java.math.MathContext;
import java.util.Arrays;
import java.util.BitSet;
import java.util.function.IntPredicate;
import java.util.stream.DoubleStream;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** What a sample's models should be, worked out to 100 digits. */
final class MlExact {
  private static final MathContext DIGITS = new MathContext(100);

  private final int width;
  private final BigDecimal[][] rows;
  private final BigDecimal[] weights;
  private final BigDecimal total;

  /** The weighted means of the features and the label. */
  private final BigDecimal[] means;

  /** The weighted means of the products of each two of these. */
  private final BigDecimal[][] products;

  /**
   * A linear model.
   *
   * @param unknowns the coefficients, and then any intercept
   * @param inverseDiagonal of the equations, which the standard errors are the roots of
   */
  record Solution(double[] unknowns, double[] inverseDiagonal) {}

  /** The centres after one step of k-means, and the cost before it. */
  record Step(double[][] centres, double cost) {}

  MlExact(MlSample sample) {
    width = sample.width();
    rows = Stream.of(sample.rows()).map(MlExact::exact).toArray(BigDecimal[][]::new);
    weights = exact(sample.weights());
    total = Stream.of(weights).reduce(BigDecimal.ZERO, BigDecimal::add);
    means = zeros(width + 1);
    products = new BigDecimal[width + 1][];
    Arrays.setAll(products, j -> zeros(width + 1));
    for (int i = 0; i < rows.length; i++) {
      BigDecimal share = weights[i].divide(total, DIGITS);
      for (int j = 0; j <= width; j++) {
        if (rows[i][j].signum() != 0) {
          means[j] = means[j].add(share.multiply(rows[i][j]), DIGITS);
          addTo(products[j], share.multiply(rows[i][j]), rows[i]);
        }
      }
    }
  }

  double mean(int j) {
    return means[j].doubleValue();
  }

  double covariance(int i, int j) {
    return products[i][j].subtract(means[i].multiply(means[j])).doubleValue();
  }

  double deviation(int j) {
    return Math.sqrt(covariance(j, j));
  }

  double unbiasedDeviation(int j) {
    double squares = dot(weights, weights).divide(total.multiply(total), DIGITS).doubleValue();
    return deviation(j) / Math.sqrt(1 - squares);
  }

  /** Returns the rows, less the means of some columns. */
  double[][] centred(IntPredicate moves) {
    BitSet columns = new BitSet();
    IntStream.rangeClosed(0, width).filter(moves).forEach(columns::set);
    return Stream.of(rows)
        .map(
            row ->
                IntStream.rangeClosed(0, width)
                    .mapToDouble(
                        j -> (columns.get(j) ? row[j].subtract(means[j]) : row[j]).doubleValue())
                    .toArray())
        .toArray(double[][]::new);
  }

  /** Returns a linear model's score at the features' mean, less the label's mean if wanted. */
  double scoreAtMean(double[] coefficients, double intercept, boolean lessLabel) {
    return dot(exact(coefficients), means)
        .add(new BigDecimal(intercept))
        .subtract(lessLabel ? means[width] : BigDecimal.ZERO)
        .doubleValue();
  }

  /** Solves least squares, with a penalty on each standardized coefficient's square. */
  Solution leastSquares(boolean intercept, double ridge) {
    int size = intercept ? width + 1 : width;
    BigDecimal[][] lines = new BigDecimal[size][];
    for (int i = 0; i < size; i++) {
      lines[i] = zeros(2 * size + 1);
      System.arraycopy(i < width ? products[i] : means, 0, lines[i], 0, width);
      if (intercept) {
        lines[i][width] = i < width ? means[i] : BigDecimal.ONE;
      }
      if (i < width) {
        lines[i][i] = lines[i][i].add(new BigDecimal(ridge * covariance(i, i)));
      }
      lines[i][size + i] = BigDecimal.ONE;
      lines[i][2 * size] = i < width ? products[i][width] : means[width];
    }
    for (int pivot = 0; pivot < size; pivot++) {
      lines[pivot] = divided(lines[pivot], lines[pivot][pivot]);
      for (int i = 0; i < size; i++) {
        if (i != pivot) {
          addTo(lines[i], lines[i][pivot].negate(), lines[pivot]);
        }
      }
    }
    return new Solution(
        Stream.of(lines).mapToDouble(line -> line[2 * size].doubleValue()).toArray(),
        IntStream.range(0, size).mapToDouble(i -> lines[i][size + i].doubleValue()).toArray());
  }

  Step lloydStep(double[][] from, boolean cosine) {
    BigDecimal[][] centres =
        Stream.of(from).map(centre -> position(exact(centre), cosine)).toArray(BigDecimal[][]::new);
    BigDecimal[][] sums = new BigDecimal[from.length][];
    Arrays.setAll(sums, k -> zeros(width));
    BigDecimal[] clusterWeights = zeros(from.length);
    BigDecimal cost = BigDecimal.ZERO;
    for (int i = 0; i < rows.length; i++) {
      BigDecimal[] row = position(rows[i], cosine);
      BigDecimal[] costs = new BigDecimal[from.length];
      int best = 0;
      for (int k = 0; k < from.length; k++) {
        BigDecimal[] away = row.clone();
        addTo(away, BigDecimal.ONE.negate(), centres[k]);
        costs[k] = dot(away, away);
        best = costs[k].compareTo(costs[best]) < 0 ? k : best;
      }
      addTo(sums[best], weights[i], row);
      clusterWeights[best] = clusterWeights[best].add(weights[i]);
      cost = cost.add(weights[i].multiply(costs[best]));
    }
    double[][] moved = from.clone();
    for (int k = 0; k < from.length; k++) {
      if (clusterWeights[k].signum() > 0) {
        moved[k] =
            Stream.of(position(divided(sums[k], clusterWeights[k]), cosine))
                .mapToDouble(BigDecimal::doubleValue)
                .toArray();
      }
    }
    // One minus the cosine is half the squared distance of the directions.
    return new Step(moved, cost.doubleValue() / (cosine ? 2 : 1));
  }

  private BigDecimal[] position(BigDecimal[] row, boolean cosine) {
    BigDecimal[] features = Arrays.copyOf(row, width);
    return cosine ? divided(features, dot(features, features).sqrt(DIGITS)) : features;
  }

  private static BigDecimal dot(BigDecimal[] shorter, BigDecimal[] other) {
    return IntStream.range(0, shorter.length)
        .mapToObj(j -> shorter[j].multiply(other[j], DIGITS))
        .reduce(BigDecimal.ZERO, BigDecimal::add);
  }

  private static void addTo(BigDecimal[] sum, BigDecimal factor, BigDecimal[] values) {
    for (int j = 0; j < sum.length; j++) {
      if (values[j].signum() != 0) {
        sum[j] = sum[j].add(factor.multiply(values[j]), DIGITS);
      }
    }
  }

  private static BigDecimal[] divided(BigDecimal[] values, BigDecimal divisor) {
    return Stream.of(values).map(value -> value.divide(divisor, DIGITS)).toArray(BigDecimal[]::new);
  }

  private static BigDecimal[] zeros(int length) {
    return exact(new double[length]);
  }

  private static BigDecimal[] exact(double[] values) {
    return DoubleStream.of(values).mapToObj(BigDecimal::new).toArray(BigDecimal[]::new);
  }
}
