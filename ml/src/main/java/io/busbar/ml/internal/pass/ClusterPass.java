package io.busbar.ml.internal.pass;

import io.busbar.memory.Buffer;
import io.busbar.ml.internal.data.RowBlock;
import io.busbar.ml.internal.device.DeviceRows;
import io.busbar.ml.internal.loop.Pass;

/**
 * The pass of Lloyd's algorithm: it adds each row to the cluster of its nearest centroid. The point
 * is the centroids, concatenated.
 *
 * <pre>
 * sum: each cluster's rows (count x width) | their weight (count) | number of rows | cost
 * </pre>
 *
 * <p>Clusters may be far from zero and from each other, so no single origin suits them all. The
 * rows are added by Kahan summation instead, which keeps a centroid accurate to its last bits.
 *
 * @param initializing for k-means||: omits the sums of rows, and gives every row the weight 1
 */
public record ClusterPass(int count, int width, boolean cosine, boolean initializing)
    implements Pass {
  public int weightsAt() {
    return initializing ? 0 : count * width;
  }

  public int costAt() {
    return weightsAt() + count + 1;
  }

  @Override
  public int length() {
    return costAt() + 1;
  }

  @Override
  public void sum(Iterable<RowBlock> blocks, double[] centroids, double[] sum) {
    double[] compensation = new double[sum.length];
    new NearestCentroid(Centroids.of(centroids, width, cosine))
        .forEach(
            blocks,
            (block, row, centroid, cost, factor) -> {
              double weight = initializing ? 1 : block.weight(row);
              sum[costAt()] += weight * cost;
              sum[costAt() - 1]++;
              add(initializing ? 1 : weight * factor, weightsAt() + centroid, sum, compensation);
              if (!initializing) {
                addRow(block, row, weight * factor, centroid * width, sum, compensation);
              }
            });
  }

  @Override
  public Buffer sum(DeviceRows rows, double[] centroids) {
    return Centroids.of(centroids, width, cosine).on(rows).sum(initializing);
  }

  private void addRow(
      RowBlock block, int row, double factor, int start, double[] sum, double[] compensation) {
    double[] values = block.values();
    int first = block.start(row);
    if (block.isDense()) {
      for (int j = 0; j < width; j++) {
        add(factor * values[first + j], start + j, sum, compensation);
      }
    } else {
      for (int at = first, end = block.start(row + 1); at < end; at++) {
        add(factor * values[at], start + block.columns()[at], sum, compensation);
      }
    }
  }

  /** One step of Kahan summation. */
  private static void add(double value, int at, double[] sum, double[] compensation) {
    double term = value - compensation[at];
    double total = sum[at] + term;
    compensation[at] = (total - sum[at]) - term;
    sum[at] = total;
  }
}
