package io.busbar.ml.internal.pass;

import io.busbar.memory.Buffer;
import io.busbar.ml.internal.data.ColumnShift;
import io.busbar.ml.internal.data.InputSummary;
import io.busbar.ml.internal.data.RowBlock;
import io.busbar.ml.internal.device.DeviceRows;
import io.busbar.ml.internal.device.DeviceSums;
import io.busbar.ml.internal.loop.Pass;
import io.busbar.ml.internal.loop.TrainingData;
import java.util.Arrays;

/**
 * Computes the centred Gramian: for each pair of columns, the weighted sum of their products about
 * their means. Element (i, j), for j up to i, is at index {@link #at}, as in LAPACK's packed upper
 * triangle.
 */
public final class Gramian {
  /** Below this density, multiplying only the stored values is cheaper than multiplying all. */
  private static final double SPARSE_DENSITY = 0.2;

  private Gramian() {}

  public static int at(int i, int j) {
    return (int) ((long) i * (i + 1) / 2) + j;
  }

  /**
   * Returns the Gramian of the first {@code size} columns. The column after the features is the
   * label.
   */
  public static double[] of(
      TrainingData rows, InputSummary inputSummary, Moments moments, int size) {
    double[] mean = moments.meanOffset();
    ColumnShift origin = ColumnShift.of(moments.origin());
    if (inputSummary.density() >= SPARSE_DENSITY) {
      return rows.sum(new Dense(size, origin), mean);
    }
    double[] sum = rows.sum(new Sparse(size, origin), mean);
    double[] squaredDeviations = moments.squaredDeviations();
    for (int i = 0; i < size; i++) {
      for (int j = 0; j < i; j++) {
        sum[at(i, j)] -= moments.weight() * mean[i] * mean[j];
      }
      sum[at(i, i)] = squaredDeviations[i];
    }
    return sum;
  }

  /**
   * Sums products about the origin and not the mean, so that rows stay sparse. The caller corrects
   * for the small difference.
   */
  private record Sparse(int size, ColumnShift origin) implements Pass {
    @Override
    public int length() {
      return at(size, 0);
    }

    @Override
    public Buffer sum(DeviceRows rows, double[] mean) {
      return new DeviceSums(rows, origin, length()).storedProducts(size);
    }

    @Override
    public void sum(Iterable<RowBlock> blocks, double[] mean, double[] sum) {
      for (RowBlock block : origin.shift(blocks)) {
        double[] values = block.values();
        for (int row = 0; row < block.rows(); row++) {
          int first = block.start(row);
          int end = block.start(row + 1);
          for (int a = first; a < end; a++) {
            double factor = block.weight(row) * values[a];
            int start = at(block.column(row, a), 0);
            for (int b = first; b < a; b++) {
              sum[start + block.column(row, b)] += factor * values[b];
            }
            if (size > block.width()) {
              sum[at(block.width(), block.column(row, a))] += factor * block.labels()[row];
            }
          }
        }
      }
    }
  }

  /**
   * Adds a batch of rows at a time, so that the triangle is read once for all of them. Each row and
   * each line of the triangle is a separate array, since only then does the JIT vectorize the loop.
   */
  private record Dense(int size, ColumnShift origin) implements Pass {
    private static final int BATCH = 32;

    @Override
    public int length() {
      return at(size, 0);
    }

    @Override
    public void sum(Iterable<RowBlock> blocks, double[] mean, double[] sum) {
      double[][] lines = new double[size][];
      Arrays.setAll(lines, i -> new double[i + 1]);
      double[][] batch = new double[BATCH][size];
      int filled = 0;
      for (RowBlock block : origin.shift(blocks)) {
        for (int row = 0; row < block.rows(); row++) {
          double[] centred = batch[filled++];
          centred[size - 1] = block.labels()[row]; // Without a label, a feature overwrites this.
          block.copyRow(row, centred, 0);
          centre(centred, mean, Math.sqrt(block.weight(row)));
          if (filled == BATCH) {
            addBatch(batch, lines);
            filled = 0;
          }
        }
      }
      Arrays.stream(batch, filled, BATCH).forEach(unused -> Arrays.fill(unused, 0));
      addBatch(batch, lines);
      for (int i = 0; i < size; i++) {
        System.arraycopy(lines[i], 0, sum, at(i, 0), i + 1);
      }
    }

    @Override
    public Buffer sum(DeviceRows rows, double[] mean) {
      return new DeviceSums(rows, origin, length()).centredProducts(size, mean);
    }

    private static void centre(double[] row, double[] mean, double factor) {
      for (int j = 0; j < row.length; j++) {
        row[j] = (row[j] - mean[j]) * factor;
      }
    }

    private static void addBatch(double[][] batch, double[][] lines) {
      for (double[] line : lines) {
        for (int r = 0; r < BATCH; r += 4) {
          addFour(line, batch[r], batch[r + 1], batch[r + 2], batch[r + 3]);
        }
      }
    }

    private static void addFour(double[] line, double[] a, double[] b, double[] c, double[] d) {
      int i = line.length - 1;
      double ai = a[i];
      double bi = b[i];
      double ci = c[i];
      double di = d[i];
      for (int j = 0; j < line.length; j++) {
        line[j] += ai * a[j] + bi * b[j] + (ci * c[j] + di * d[j]);
      }
    }
  }
}
