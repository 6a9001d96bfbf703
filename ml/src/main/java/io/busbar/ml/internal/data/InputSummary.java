package io.busbar.ml.internal.data;

import java.io.Serializable;
import java.util.Arrays;
import java.util.Iterator;
import java.util.List;
import java.util.stream.LongStream;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.ml.feature.InstanceBlock;

/**
 * Statistics of a fit's input, which the job that caches it collects on the driver.
 *
 * @param width the number of features
 * @param rows the number of rows in each partition
 * @param values the number of values that each partition's blocks store
 * @param weight the total weight, added without compensation, as MLlib adds it
 * @param classWeights the weight of each class, up to the last that has any
 * @param labelVaries whether the rows of nonzero weight have different labels
 * @param weighted whether any row's weight is not 1
 * @param largestLabel the largest label, or 0 if all are negative
 */
public record InputSummary(
    int width,
    long[] rows,
    long[] values,
    double weight,
    double[] classWeights,
    boolean labelVaries,
    boolean weighted,
    double largestLabel)
    implements Serializable {
  // The fields of one partition's summary. It is an array of doubles, which every serializer
  // accepts.
  private static final int WIDTH = 0;
  private static final int ROWS = 1;
  private static final int VALUES = 2;
  private static final int WEIGHT = 3;
  private static final int FIRST_LABEL = 4;
  private static final int OTHER_LABELS = 5;
  private static final int WEIGHTED = 6;
  private static final int LARGEST_LABEL = 7;
  private static final int CLASSES = 8;

  private static final int ROW_BITS = 36;

  /** Runs a job over the blocks, which also caches any that are missing. */
  public static InputSummary compute(JavaRDD<InstanceBlock> blocks, LabelKind labelKind) {
    return of(
        blocks.mapPartitions(part -> List.of(summarize(part, labelKind)).iterator()).collect());
  }

  /** Returns an id made of a row's partition and its index in that partition. */
  public static long rowId(int partition, long row) {
    return (long) partition << ROW_BITS | row;
  }

  public static int partitionOf(long rowId) {
    return (int) (rowId >>> ROW_BITS);
  }

  public static long rowIndexOf(long rowId) {
    return rowId & ((1L << ROW_BITS) - 1);
  }

  public long totalRows() {
    return LongStream.of(rows).sum();
  }

  /** Returns the fraction of the input matrix's elements that the blocks store. */
  public double density() {
    return LongStream.of(values).sum() / ((double) totalRows() * width);
  }

  private static double[] summarize(Iterator<InstanceBlock> blocks, LabelKind labelKind) {
    double[] partial = new double[CLASSES];
    while (blocks.hasNext()) {
      RowBlock block = RowBlock.of(blocks.next());
      for (int row = 0; row < block.rows(); row++) {
        double label = block.labels()[row];
        partial[LARGEST_LABEL] = Math.max(partial[LARGEST_LABEL], label);
        if (block.weight(row) == 0) {
          continue;
        }
        if (partial[WEIGHT] == 0) {
          partial[FIRST_LABEL] = label;
        }
        partial[WEIGHT] += block.weight(row);
        partial[OTHER_LABELS] += label == partial[FIRST_LABEL] ? 0 : 1;
        if (labelKind.hasClasses()) {
          partial = atLeast(partial, CLASSES + (int) label + 1);
          partial[CLASSES + (int) label] += block.weight(row);
        }
      }
      partial[WIDTH] = block.width();
      partial[WEIGHTED] += block.weights().length;
      partial[ROWS] += block.rows();
      partial[VALUES] += block.size();
    }
    return partial;
  }

  private static InputSummary of(List<double[]> partials) {
    double[] sample =
        partials.stream()
            .filter(partial -> partial[WEIGHT] > 0)
            .findFirst()
            .orElseThrow(() -> new FallbackToMllib("no row has any weight"));
    double[] classWeights = {};
    boolean labelVaries = false;
    for (double[] partial : partials) {
      FallbackToMllib.unless(
          partial[ROWS] == 0 || partial[WIDTH] == sample[WIDTH], "the vectors differ in size");
      labelVaries |=
          partial[OTHER_LABELS] > 0
              || (partial[WEIGHT] > 0 && partial[FIRST_LABEL] != sample[FIRST_LABEL]);
      classWeights = atLeast(classWeights, partial.length - CLASSES);
      for (int at = CLASSES; at < partial.length; at++) {
        classWeights[at - CLASSES] += partial[at];
      }
    }
    return new InputSummary(
        (int) sample[WIDTH],
        partials.stream().mapToLong(partial -> (long) partial[ROWS]).toArray(),
        partials.stream().mapToLong(partial -> (long) partial[VALUES]).toArray(),
        partials.stream().mapToDouble(partial -> partial[WEIGHT]).reduce(0, Double::sum),
        classWeights,
        labelVaries,
        partials.stream().anyMatch(partial -> partial[WEIGHTED] > 0),
        partials.stream().mapToDouble(partial -> partial[LARGEST_LABEL]).max().orElseThrow());
  }

  private static double[] atLeast(double[] array, int length) {
    return array.length < length ? Arrays.copyOf(array, length) : array;
  }
}
