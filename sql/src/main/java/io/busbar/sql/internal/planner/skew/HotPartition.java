package io.busbar.sql.internal.planner.skew;

import io.busbar.sql.internal.planner.partition.ShuffleRead;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.stream.IntStream;

/**
 * A partition that would take a task far longer than the others of its stage.
 *
 * @param side which of the stage's reads has most of its bytes
 * @param weight its bytes in all reads, plus an allowance for the pairs that a join makes of it
 */
record HotPartition(int index, int side, double weight) {
  /** A join spends about as long on a pair of rows as on this many shuffled bytes. */
  private static final int BYTES_PER_PAIR = 4;

  /** Spark rounds the size of a block up by as much as a tenth. A larger excess is a hot key's. */
  private static final double MIN_EXCESS = 0.25;

  private static final int MIN_EXCESS_ROWS = 100;

  /**
   * Returns each partition of some reads with its weight.
   *
   * @param makesPairs whether the reads meet in a join that returns pairs of rows
   */
  static List<HotPartition> weigh(List<ShuffleRead> reads, boolean makesPairs) {
    long[] bytes = ShuffleRead.totalBytes(reads);
    List<double[]> excess = reads.stream().map(HotPartition::excessRows).toList();
    List<HotPartition> all = new ArrayList<>();
    for (int i = 0; i < bytes.length; i++) {
      int index = i;
      double[] rows = excess.stream().mapToDouble(side -> side[index]).sorted().toArray();
      double pairs =
          makesPairs && rows.length > 1 ? rows[rows.length - 1] * rows[rows.length - 2] : 0;
      int side =
          IntStream.range(0, reads.size())
              .boxed()
              .max(Comparator.comparingLong(read -> reads.get(read).partitionBytes()[index]))
              .orElseThrow();
      all.add(new HotPartition(index, side, bytes[index] + pairs * BYTES_PER_PAIR));
    }
    return all;
  }

  /** Returns the lower median, so that one of two partitions can stand out. */
  static long median(long[] bytes) {
    return Arrays.stream(bytes).sorted().skip((bytes.length - 1) / 2).findFirst().orElseThrow();
  }

  /** Estimates the rows of each partition's hot key, by how far it is above the median. */
  private static double[] excessRows(ShuffleRead read) {
    long[] bytes = read.partitionBytes();
    long median = median(bytes);
    double rowsPerByte =
        read.stage().getRuntimeStatistics().rowCount().get().doubleValue()
            / Math.max(1, Arrays.stream(bytes).sum());
    return Arrays.stream(bytes)
        .mapToDouble(
            size -> size - median > MIN_EXCESS * median ? (size - median) * rowsPerByte : 0)
        .map(rows -> rows < MIN_EXCESS_ROWS ? 0 : rows)
        .toArray();
  }
}
