package io.busbar.ml.internal.data;

import java.io.Serializable;
import java.util.Arrays;
import java.util.Iterator;
import java.util.List;
import java.util.stream.LongStream;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.ml.feature.InstanceBlock;

/**
 * What the driver knows of a fit's input.
 *
 * @param rows the rows of each partition
 * @param values how many values each partition's blocks hold
 * @param weight that of all rows, added without compensation, as MLlib adds it
 * @param classWeights the weight of each class, up to the last that has any
 * @param labelVaries whether the rows that have weight differ in their labels
 * @param weighted whether any row's weight is not 1
 * @param largestLabel that of any row, or 0 if that is larger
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
  // A partition's tally is an array of doubles, which every serializer takes.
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

  /** Runs a job, which also puts any blocks that are missing in the cache. */
  public static InputSummary take(JavaRDD<InstanceBlock> blocks, LabelKind target) {
    return of(blocks.mapPartitions(part -> List.of(tally(part, target)).iterator()).collect());
  }

  /** Names a row by its partition and its place there. */
  public static long rowId(int partition, long row) {
    return (long) partition << ROW_BITS | row;
  }

  public static int partitionOf(long rowId) {
    return (int) (rowId >>> ROW_BITS);
  }

  public static long placeOf(long rowId) {
    return rowId & ((1L << ROW_BITS) - 1);
  }

  public long totalRows() {
    return LongStream.of(rows).sum();
  }

  /** Returns the share of all values, zeros included, that the blocks hold. */
  public double density() {
    return LongStream.of(values).sum() / ((double) totalRows() * width);
  }

  private static double[] tally(Iterator<InstanceBlock> blocks, LabelKind target) {
    double[] tally = new double[CLASSES];
    while (blocks.hasNext()) {
      RowBlock block = RowBlock.of(blocks.next());
      for (int row = 0; row < block.rows(); row++) {
        double label = block.labels()[row];
        tally[LARGEST_LABEL] = Math.max(tally[LARGEST_LABEL], label);
        if (block.weight(row) == 0) {
          continue;
        }
        if (tally[WEIGHT] == 0) {
          tally[FIRST_LABEL] = label;
        }
        tally[WEIGHT] += block.weight(row);
        tally[OTHER_LABELS] += label == tally[FIRST_LABEL] ? 0 : 1;
        if (target.hasClasses()) {
          tally = atLeast(tally, CLASSES + (int) label + 1);
          tally[CLASSES + (int) label] += block.weight(row);
        }
      }
      tally[WIDTH] = block.width();
      tally[WEIGHTED] += block.weights().length;
      tally[ROWS] += block.rows();
      tally[VALUES] += block.size();
    }
    return tally;
  }

  private static InputSummary of(List<double[]> tallies) {
    double[] sample =
        tallies.stream()
            .filter(tally -> tally[WEIGHT] > 0)
            .findFirst()
            .orElseThrow(() -> new FallbackToMllib("no row has any weight"));
    double[] classWeights = {};
    boolean labelVaries = false;
    for (double[] tally : tallies) {
      FallbackToMllib.unless(
          tally[ROWS] == 0 || tally[WIDTH] == sample[WIDTH], "the vectors differ in size");
      labelVaries |=
          tally[OTHER_LABELS] > 0
              || (tally[WEIGHT] > 0 && tally[FIRST_LABEL] != sample[FIRST_LABEL]);
      classWeights = atLeast(classWeights, tally.length - CLASSES);
      for (int at = CLASSES; at < tally.length; at++) {
        classWeights[at - CLASSES] += tally[at];
      }
    }
    return new InputSummary(
        (int) sample[WIDTH],
        tallies.stream().mapToLong(tally -> (long) tally[ROWS]).toArray(),
        tallies.stream().mapToLong(tally -> (long) tally[VALUES]).toArray(),
        tallies.stream().mapToDouble(tally -> tally[WEIGHT]).reduce(0, Double::sum),
        classWeights,
        labelVaries,
        tallies.stream().anyMatch(tally -> tally[WEIGHTED] > 0),
        tallies.stream().mapToDouble(tally -> tally[LARGEST_LABEL]).max().orElseThrow());
  }

  private static double[] atLeast(double[] array, int length) {
    return array.length < length ? Arrays.copyOf(array, length) : array;
  }
}
