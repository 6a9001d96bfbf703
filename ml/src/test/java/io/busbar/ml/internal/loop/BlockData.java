package io.busbar.ml.internal.loop;

import io.busbar.ml.internal.data.Block;
import io.busbar.ml.internal.data.Part;
import java.util.List;
import java.util.function.Supplier;

/** Serves a solver from one partition, without Spark. */
public final class BlockData implements TrainingData {
  private final List<Block> blocks;
  public int passes;

  public BlockData(Block... blocks) {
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
  public List<double[]> select(Selection selection, double[] point) {
    return selection.pick(new Part(0, blocks), point, null);
  }

  @Override
  public Trace resumed() {
    return null;
  }

  @Override
  public void reached(Supplier<Trace> trace) {}
}
