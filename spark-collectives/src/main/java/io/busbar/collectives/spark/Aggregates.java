package io.busbar.collectives.spark;

import io.busbar.collectives.spark.internal.aggregate.TreeAggregation;
import io.busbar.plugin.internal.BusbarDriverPlugin;
import io.busbar.plugin.internal.Settings;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.api.java.function.Function2;

/** Aggregation for jobs that cannot be barrier stages. */
public final class Aggregates {
  private Aggregates() {}

  /**
   * Does what {@link JavaRDD#treeAggregate} does, on any RDD, under the same rules: both functions
   * may change and return their first argument, and {@code combOp} must be associative and
   * commutative, with {@code zero} as its neutral element.
   *
   * <p>Large results are merged in each executor's memory first, so that one value for each
   * executor is serialized, and not one for each partition. So a result must not be one of the rows
   * of a cached RDD, if {@code combOp} changes it; and where one is lost, the accumulators that
   * {@code seqOp} updates count its partitions again.
   */
  public static <T, U> U treeAggregate(
      JavaRDD<T> rdd, U zero, Function2<U, T, U> seqOp, Function2<U, U, U> combOp) {
    // The partitions of ranks cannot be computed again one by one.
    if (rdd.rdd().isBarrier()
        || BusbarDriverPlugin.of(rdd.context()).isEmpty()
        || !Settings.ENABLED.forJob(rdd.context(), key -> null).orElseThrow()) {
      return rdd.treeAggregate(zero, seqOp, combOp);
    }
    return TreeAggregation.run(rdd, zero, seqOp, combOp);
  }
}
