package io.busbar.ml.internal.pass;

import io.busbar.ml.internal.data.RowBlock;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import org.apache.spark.unsafe.Platform;

/**
 * Many sparse rows, with their values sorted into bands of columns: cache blocking for a model that
 * is too large for the CPU's cache. One band's weights and all the rows' scores fit in the cache.
 * So a product misses once for each cache line of the model, and not once for each value.
 *
 * @param rows the rows' labels and weights, without values
 * @param bands the index at which each band's values start, and then the end of the last
 * @param positions for each value, its row in the high 16 bits, and its column within the band in
 *     the low 16
 */
record SparsePanel(RowBlock rows, int[] bands, int[] positions, double[] values) {
  private static final VarHandle DOUBLES = MethodHandles.arrayElementVarHandle(double[].class);
  private static final int BAND_BITS = 12;
  private static final int LINE_DOUBLES = 8;
  private static final int SCORES = 1 << 15;
  private static final int MAX_VALUES = 2 << 20;

  static long bytes(long rows, long values) {
    return (Integer.BYTES + Double.BYTES) * values + 2L * Double.BYTES * rows;
  }

  /**
   * Returns whether a panel would use each cache line of the model, which has 8 weights, several
   * times.
   */
  static boolean isWorthwhile(long rows, long values, int width, int outputs) {
    double perPanel = (double) values / rows * Math.min(rows, SCORES / outputs);
    return Math.min(MAX_VALUES, perPanel) >= width / 2.0;
  }

  static List<SparsePanel> of(Iterable<RowBlock> blocks, int width, int outputs) {
    var writer = new Writer(width, SCORES / outputs);
    for (RowBlock block : blocks) {
      for (int row = 0; row < block.rows(); row++) {
        writer.add(block, row);
      }
    }
    writer.flush();
    return writer.panels;
  }

  /** As {@link BlockProducts#score}. */
  void score(int outputs, double[] point, double[] scores) {
    checkLengths(outputs, point, scores);
    int width = rows.width();
    for (int r = 0; r < rows.rows(); r++) {
      for (int k = 0; k < outputs; k++) {
        scores[r * outputs + k] = point[outputs * width + k];
      }
    }
    for (int band = 0; band < bands.length - 1; band++) {
      for (int k = 0; k < outputs; k++) {
        score(band, point, prefetch(band, point, k), scores, outputs, k);
      }
    }
  }

  /** As {@link BlockProducts#accumulate}. */
  void accumulate(int outputs, double[] scores, double[] sum) {
    checkLengths(outputs, sum, scores);
    for (int band = 0; band < bands.length - 1; band++) {
      for (int k = 0; k < outputs; k++) {
        accumulate(band, sum, prefetch(band, sum, k), scores, outputs, k);
      }
    }
  }

  /**
   * The inner loops check no bounds, which takes two fifths off their time. The {@link Writer} has
   * checked each column.
   */
  private void checkLengths(int outputs, double[] model, double[] scores) {
    Objects.checkFromToIndex(0, (long) outputs * rows.width(), model.length);
    Objects.checkFromToIndex(0, (long) outputs * rows.rows(), scores.length);
  }

  /**
   * Loads a band of one output's weights in order, if its values will need most of them: that is
   * faster than missing them one by one. Returns the band's offset in the array's object.
   */
  private long prefetch(int band, double[] model, int output) {
    int first = output * rows.width() + (band << BAND_BITS);
    int length = Math.min(1 << BAND_BITS, rows.width() - (band << BAND_BITS));
    if (bands[band + 1] - bands[band] > length / LINE_DOUBLES) {
      for (int i = first; i < first + length; i += LINE_DOUBLES) {
        // The JIT keeps an opaque load, though its result is unused.
        double unused = (double) DOUBLES.getOpaque(model, i);
      }
    }
    return offsetOf(first);
  }

  private void score(int band, double[] point, long weights, double[] scores, int outputs, int k) {
    int[] positions = this.positions;
    double[] values = this.values;
    long firstScore = offsetOf(k);
    long rowBytes = (long) outputs * Double.BYTES;
    for (int at = bands[band], end = bands[band + 1]; at < end; at++) {
      long score = firstScore + (positions[at] >>> 16) * rowBytes;
      long weight = weights + (long) (positions[at] & 0xffff) * Double.BYTES;
      Platform.putDouble(
          scores,
          score,
          Platform.getDouble(scores, score) + values[at] * Platform.getDouble(point, weight));
    }
  }

  private void accumulate(
      int band, double[] sum, long weights, double[] scores, int outputs, int k) {
    int[] positions = this.positions;
    double[] values = this.values;
    long firstScore = offsetOf(k);
    long rowBytes = (long) outputs * Double.BYTES;
    for (int at = bands[band], end = bands[band + 1]; at < end; at++) {
      long score = firstScore + (positions[at] >>> 16) * rowBytes;
      long weight = weights + (long) (positions[at] & 0xffff) * Double.BYTES;
      Platform.putDouble(
          sum,
          weight,
          Platform.getDouble(sum, weight) + values[at] * Platform.getDouble(scores, score));
    }
  }

  private static long offsetOf(int index) {
    return Platform.DOUBLE_ARRAY_OFFSET + (long) index * Double.BYTES;
  }

  private static final class Writer {
    final List<SparsePanel> panels = new ArrayList<>();
    private final int width;
    private final double[] labels;
    private final double[] weights;
    private final int[] starts;
    private int[] columns = {};
    private double[] values = {};
    private int rows;

    Writer(int width, int mostRows) {
      this.width = width;
      labels = new double[mostRows];
      weights = new double[mostRows];
      starts = new int[mostRows + 1];
    }

    void add(RowBlock block, int row) {
      int from = block.start(row);
      int count = block.start(row + 1) - from;
      int at = starts[rows];
      if (at + count > values.length) {
        int length = Math.max(at + count, Math.min(MAX_VALUES, 2 * (at + count)));
        values = Arrays.copyOf(values, length);
        columns = Arrays.copyOf(columns, length);
      }
      System.arraycopy(block.values(), from, values, at, count);
      for (int i = 0; i < count; i++) {
        columns[at + i] = Objects.checkIndex(block.column(row, from + i), width);
      }
      labels[rows] = block.labels()[row];
      weights[rows] = block.weight(row);
      starts[++rows] = at + count;
      if (rows == labels.length || starts[rows] >= MAX_VALUES) {
        flush();
      }
    }

    /** Makes a panel of the rows so far, by a counting sort on their bands. */
    void flush() {
      if (rows == 0) {
        return;
      }
      int[] bands = new int[((width - 1) >> BAND_BITS) + 2];
      for (int at = 0; at < starts[rows]; at++) {
        bands[(columns[at] >> BAND_BITS) + 1]++;
      }
      Arrays.parallelPrefix(bands, Integer::sum);
      int[] next = bands.clone();
      int[] positions = new int[starts[rows]];
      double[] sorted = new double[positions.length];
      for (int row = 0; row < rows; row++) {
        for (int at = starts[row]; at < starts[row + 1]; at++) {
          int to = next[columns[at] >> BAND_BITS]++;
          positions[to] = row << 16 | (columns[at] & ((1 << BAND_BITS) - 1));
          sorted[to] = values[at];
        }
      }
      double[] ownLabels = Arrays.copyOf(labels, rows);
      double[] ownWeights = Arrays.copyOf(weights, rows);
      var labelsAndWeights =
          new RowBlock(width, ownLabels, ownWeights, new int[0], new int[0], new double[0]);
      panels.add(new SparsePanel(labelsAndWeights, bands, positions, sorted));
      rows = 0;
    }
  }
}
