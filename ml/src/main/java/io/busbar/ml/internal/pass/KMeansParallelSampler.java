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
 * One round of k-means||: picks each row with a chance in proportion to its cost. The point is the
 * centres so far. It draws the numbers that MLlib would, so it picks the same rows.
 */
public record KMeansParallelSampler(
    int seed, int step, double chancePerCost, int width, boolean cosine) implements RowSelector {
  @Override
  public List<double[]> pick(BlockPartition part, double[] centres, @Nullable DeviceRows device) {
    Random random = new XORShiftRandom(seed ^ (step << 16) ^ part.index());
    List<double[]> picked = new ArrayList<>();
    Centroids ready = Centroids.of(centres, width, cosine);
    if (device == null) {
      new NearestCentroid(ready)
          .forEach(
              part.blocks(),
              (block, row, centre, cost, factor) -> {
                if (random.nextDouble() < cost * chancePerCost) {
                  picked.add(block.row(row));
                }
              });
      return picked;
    }
    LongStream.Builder places = LongStream.builder();
    long[] place = {0};
    ready
        .on(device)
        .costs(
            part,
            costs -> {
              for (double cost : costs) {
                if (random.nextDouble() < cost * chancePerCost) {
                  places.add(InputSummary.rowId(part.index(), place[0]));
                }
                place[0]++;
              }
            });
    return new RowIdSelector(places.build().toArray()).pick(part, centres, null);
  }
}
