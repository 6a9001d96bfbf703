package io.busbar.ml.internal.pass;

import io.busbar.ml.internal.data.BlockPartition;
import io.busbar.ml.internal.data.FallbackToMllib;
import io.busbar.ml.internal.data.InputSummary;
import io.busbar.ml.internal.data.RowBlock;
import io.busbar.ml.internal.device.DeviceRows;
import io.busbar.ml.internal.loop.RowSelector;
import io.busbar.ml.internal.loop.TrainingData;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.stream.LongStream;
import org.jspecify.annotations.Nullable;

/** Selects rows by their {@link InputSummary#rowId}s, which must be in ascending order. */
public record RowIdSelector(long[] ids) implements RowSelector {
  @Override
  public List<double[]> pick(BlockPartition part, double[] point, @Nullable DeviceRows device) {
    long[] rowIndices =
        LongStream.of(ids)
            .filter(id -> InputSummary.partitionOf(id) == part.index())
            .map(InputSummary::rowIndexOf)
            .toArray();
    List<double[]> picked = new ArrayList<>();
    if (rowIndices.length == 0) {
      return picked;
    }
    long first = 0;
    for (RowBlock block : part.blocks()) {
      while (rowIndices[picked.size()] < first + block.rows()) {
        picked.add(block.row((int) (rowIndices[picked.size()] - first)));
        if (picked.size() == rowIndices.length) {
          return picked;
        }
      }
      first += block.rows();
    }
    throw new FallbackToMllib("the input changed when it was read again");
  }

  /** Returns the rows with these ids, in the order given, which need not be ascending. */
  public static List<double[]> fetch(TrainingData rows, long... ids) {
    long[] sorted = LongStream.of(ids).sorted().toArray();
    List<double[]> found = rows.select(new RowIdSelector(sorted), new double[0]);
    return LongStream.of(ids).mapToObj(id -> found.get(Arrays.binarySearch(sorted, id))).toList();
  }
}
