package io.busbar.ml.internal.pass;

import io.busbar.memory.Buffer;
import io.busbar.ml.internal.data.ColumnShift;
import io.busbar.ml.internal.data.RowBlock;
import io.busbar.ml.internal.device.DeviceRows;
import io.busbar.ml.internal.device.DeviceSums;
import io.busbar.ml.internal.loop.Pass;
import io.busbar.ml.internal.rank.SpillableStore;
import java.util.Arrays;
import java.util.List;

/**
 * The pass that sums a linear model's weighted loss and gradient.
 *
 * <pre>
 * point: weights (outputs x width) | offsets (outputs) | scale
 * sum:   the derivative with respect to each of these      | loss
 * </pre>
 */
public record LossPass(Loss loss, double parameter, int outputs, int width, ColumnShift origin)
    implements Pass {
  public LossPass(Loss loss, double parameter, int outputs, int width) {
    this(loss, parameter, outputs, width, ColumnShift.ZERO);
  }

  /** Returns the same pass over rows that are shifted by another origin. */
  public LossPass withOrigin(ColumnShift other) {
    return new LossPass(loss, parameter, outputs, width, other);
  }

  public int offsetsAt() {
    return outputs * width;
  }

  public int scaleAt() {
    return offsetsAt() + outputs;
  }

  public int lossAt() {
    return scaleAt() + 1;
  }

  @Override
  public int length() {
    return lossAt() + 1;
  }

  @Override
  public void sum(Iterable<RowBlock> blocks, double[] point, double[] sum) {
    BlockProducts products = new BlockProducts(outputs, width);
    WideSparseProducts wide = null;
    for (RowBlock block : origin.shift(blocks)) {
      for (int first = 0, rows; (rows = products.sliceAt(block, first)) > 0; first += rows) {
        if (WideSparseProducts.appliesTo(outputs, block)) {
          wide = wide != null ? wide : new WideSparseProducts(outputs, width, point);
          wide.score(block, first, rows, products.scores);
          toDerivatives(block, first, rows, products.scores, point[scaleAt()], sum);
          wide.accumulate(block, first, rows, products.scores);
        } else {
          products.score(block, first, rows, point);
          toDerivatives(block, first, rows, products.scores, point[scaleAt()], sum);
          products.accumulate(block, first, rows, sum);
        }
      }
    }
    if (wide != null) {
      wide.addTo(sum);
    }
  }

  /**
   * For a large model with sparse rows, copies the rows into {@link SparsePanel}s if there is
   * memory.
   */
  @Override
  public Prepared prepare(Iterable<RowBlock> blocks, SpillableStore store) {
    long rows = 0;
    long values = 0;
    for (RowBlock block : blocks) {
      rows += block.rows();
      values += block.size() + (long) origin.columns().length * block.rows();
      if (!WideSparseProducts.appliesTo(outputs, block)
          || SparsePanel.bytes(rows, values) > store.availableBytes()) {
        return Pass.super.prepare(blocks, store);
      }
    }
    if (!SparsePanel.isWorthwhile(rows, values, width, outputs)) {
      return Pass.super.prepare(blocks, store);
    }
    store.reserveHeap(SparsePanel.bytes(rows, values));
    List<SparsePanel> panels = SparsePanel.of(origin.shift(blocks), width, outputs);
    int most = panels.stream().mapToInt(panel -> panel.rows().rows()).max().orElse(0);
    double[] scores = new double[Math.multiplyExact(most, outputs)];
    return (point, sum) -> {
      for (SparsePanel panel : panels) {
        panel.score(outputs, point, scores);
        toDerivatives(panel.rows(), 0, panel.rows().rows(), scores, point[scaleAt()], sum);
        panel.accumulate(outputs, scores, sum);
      }
    };
  }

  private void toDerivatives(
      RowBlock block, int first, int rows, double[] scores, double scale, double[] sum) {
    for (int r = 0, at = 0; r < rows; r++, at += outputs) {
      double weight = block.weight(first + r);
      if (weight == 0) { // Its label may be of a class that the model does not have.
        Arrays.fill(scores, at, at + outputs, 0);
        continue;
      }
      double label = block.labels()[first + r];
      sum[lossAt()] += weight * loss.apply(scores, at, outputs, label, parameter, scale);
      sum[scaleAt()] += weight * loss.derivativeByScale(scores[at]);
      for (int k = 0; k < outputs; k++) {
        scores[at + k] *= weight;
        sum[offsetsAt() + k] += scores[at + k];
      }
    }
  }

  @SuppressWarnings("EnumOrdinal") // The kernels have the same enum.
  @Override
  public Buffer sum(DeviceRows rows, double[] point) {
    return new DeviceSums(rows, origin, length()).losses(loss.ordinal(), parameter, outputs, point);
  }
}
