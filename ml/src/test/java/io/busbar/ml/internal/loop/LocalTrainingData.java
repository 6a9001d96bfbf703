package io.busbar.ml.internal.loop;

import io.busbar.ml.internal.data.BlockPartition;
import io.busbar.ml.internal.data.RowBlock;
import java.util.List;
import java.util.function.Supplier;

/** The training data of one in-memory partition, without Spark. */
public final class LocalTrainingData implements TrainingData {
  private final List<RowBlock> blocks;
  public int passes;

  public LocalTrainingData(RowBlock... blocks) {
    this.blocks = List.of(blocks);
  }

  @Override
  public double[] sum(Pass pass, double[] point) {
    passes++;
    double[] sum = new double[pass.length()];
    pass.sum(blocks, point, sum);
    return sum;
  }

  @Override
  public List<double[]> select(RowSelector selector, double[] point) {
    return selector.pick(new BlockPartition(0, blocks), point, null);
  }

  @Override
  public IterationState resumed() {
    return null;
  }

  @Override
  public void reportProgress(Supplier<IterationState> state) {}
}
