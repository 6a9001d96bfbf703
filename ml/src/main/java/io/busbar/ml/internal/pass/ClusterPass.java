package io.busbar.ml.internal.pass;

import io.busbar.memory.Buffer;
import io.busbar.ml.internal.data.Block;
import io.busbar.ml.internal.device.DeviceRows;
import io.busbar.ml.internal.loop.Pass;

/**
 * Gives each row to the nearest centre. The point is the centres, one after another.
 *
 * <pre>
 * sum: each cluster's rows (count x width) | their weight (count) | number of rows | cost
 * </pre>
 *
 * @param seeding whether to leave out the first part, and count each row as 1
 */
public record ClusterPass(int count, int width, boolean cosine, boolean seeding)
    implements Pass.OnDevice {
  public int weightsAt() {
    return seeding ? 0 : count * width;
  }

  public int costAt() {
    return weightsAt() + count + 1;
  }

  @Override
  public int length() {
    return costAt() + 1;
  }

  @Override
  public void sum(Iterable<Block> blocks, double[] centres, double[] sum) {
    var nearest = new Nearest(centres, width, cosine);
    nearest.forEach(
        blocks,
        (block, row, centre, cost, factor) -> {
          double weight = seeding ? 1 : block.weight(row);
          sum[costAt()] += weight * cost;
          sum[costAt() - 1]++;
          sum[weightsAt() + centre] += seeding ? 1 : weight * factor;
          if (!seeding) {
            nearest.products.addRow(block, row, weight * factor, sum, centre * width);
          }
        });
  }

  @Override
  public Buffer sum(DeviceRows rows, double[] centres) {
    return rows.clusters(centres, Nearest.pointOf(centres, width, cosine), cosine, seeding);
  }
}
