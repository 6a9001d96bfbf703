package io.busbar.ml.internal.pass;

import io.busbar.ml.internal.data.BlockPartition;
import io.busbar.ml.internal.data.InputSummary;
import io.busbar.ml.internal.device.DeviceRows;
import io.busbar.ml.internal.loop.RowSelector;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.stream.LongStream;
import org.apache.spark.util.random.XORShiftRandom;
import org.jspecify.annotations.Nullable;

/**
 * One round of k-means||: selects each row with a probability proportional to its cost. The point
 * is the candidates so far. It draws the same random numbers as MLlib, so it selects the same rows.
 */
public record KMeansParallelSampler(
    int seed, int step, double probabilityPerCost, int width, boolean cosine)
    implements RowSelector {
  @Override
  public List<double[]> pick(BlockPartition part, double[] centroids, @Nullable DeviceRows device) {
    Random random = new XORShiftRandom(seed ^ (step << 16) ^ part.index());
    List<double[]> picked = new ArrayList<>();
    Centroids ready = Centroids.of(centroids, width, cosine);
    if (device == null) {
      new NearestCentroid(ready)
          .forEach(
              part.blocks(),
              (block, row, centroid, cost, factor) -> {
                if (random.nextDouble() < cost * probabilityPerCost) {
                  picked.add(block.row(row));
                }
              });
      return picked;
    }
    LongStream.Builder ids = LongStream.builder();
    long[] rowIndex = {0};
    ready
        .on(device)
        .costs(
            part,
            costs -> {
              for (double cost : costs) {
                if (random.nextDouble() < cost * probabilityPerCost) {
                  ids.add(InputSummary.rowId(part.index(), rowIndex[0]));
                }
                rowIndex[0]++;
              }
            });
    return new RowIdSelector(ids.build().toArray()).pick(part, centroids, null);
  }
}
