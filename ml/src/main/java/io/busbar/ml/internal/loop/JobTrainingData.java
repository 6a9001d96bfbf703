package io.busbar.ml.internal.loop;

import io.busbar.collectives.spark.Aggregates;
import io.busbar.ml.internal.data.BlockPartition;
import io.busbar.ml.internal.data.RowBlock;
import java.util.Iterator;
import java.util.List;
import java.util.function.Supplier;
import org.apache.commons.collections4.IteratorUtils;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.broadcast.Broadcast;
import org.apache.spark.ml.feature.InstanceBlock;
import org.jspecify.annotations.Nullable;

/**
 * The {@link TrainingData} of a solver on the driver, for when no barrier stage can run. Each pass
 * is a Spark job.
 */
record JobTrainingData(
    JavaRDD<InstanceBlock> blocks, boolean hasPlugin, @Nullable IterationState resumed)
    implements TrainingData {
  @Override
  public double[] sum(Pass pass, double[] point) {
    Broadcast<double[]> shared = broadcast(point);
    try {
      JavaRDD<double[]> sums =
          blocks.mapPartitions(
              part -> {
                double[] sum = new double[pass.length()];
                pass.sum(asRowBlocks(part), shared.value(), sum);
                return List.of(sum).iterator();
              });
      return hasPlugin
          ? Aggregates.treeAggregate(
              sums, new double[0], JobTrainingData::add, JobTrainingData::add)
          : sums.treeReduce(JobTrainingData::add);
    } finally {
      shared.destroy();
    }
  }

  @Override
  public List<double[]> select(RowSelector selector, double[] point) {
    Broadcast<double[]> shared = broadcast(point);
    try {
      return blocks
          .mapPartitionsWithIndex(
              (index, part) ->
                  selector
                      .pick(new BlockPartition(index, asRowBlocks(part)), shared.value(), null)
                      .iterator(),
              false)
          .collect();
    } finally {
      shared.destroy();
    }
  }

  @Override
  public void reportProgress(Supplier<IterationState> state) {
    // The solver runs on the driver, so losing an executor does not lose its state.
  }

  private Broadcast<double[]> broadcast(double[] point) {
    return JavaSparkContext.fromSparkContext(blocks.context()).broadcast(point);
  }

  private static Iterable<RowBlock> asRowBlocks(Iterator<InstanceBlock> blocks) {
    return () -> IteratorUtils.transformedIterator(blocks, RowBlock::of);
  }

  private static double[] add(double[] sum, double[] more) {
    if (sum.length == 0) {
      return more;
    }
    for (int i = 0; i < more.length; i++) {
      sum[i] += more[i];
    }
    return sum;
  }
}
