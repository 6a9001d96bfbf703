package io.busbar.sql.internal.planner.partition;

import static io.busbar.sql.internal.planner.compat.ScalaConversions.list;
import static io.busbar.sql.internal.planner.compat.ScalaConversions.seq;

import io.busbar.sql.internal.planner.tree.Plans;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;
import org.apache.spark.sql.execution.CoalescedPartitionSpec;
import org.apache.spark.sql.execution.ShufflePartitionSpec;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.adaptive.AQEShuffleReadExec;
import org.apache.spark.sql.execution.adaptive.ShuffleQueryStageExec;
import scala.Option;

/**
 * What a stage reads of a finished shuffle, where each of its tasks reads whole, adjacent
 * partitions.
 *
 * @param boundaries the first partition of each task, and then the end of the last task's
 * @param partitionBytes the size of each partition, as stock Spark would have stored it
 */
record ShuffleRead(ShuffleQueryStageExec stage, List<Integer> boundaries, long[] partitionBytes) {
  /** Returns nothing for any other node, and for a read that is local or splits a partition. */
  static Optional<ShuffleRead> of(SparkPlan node) {
    SparkPlan source = node.getClass() == AQEShuffleReadExec.class ? Plans.child(node) : node;
    if (!(source instanceof ShuffleQueryStageExec stage)
        || !stage.isMaterialized()
        || stage.mapStats().isEmpty()) {
      return Optional.empty();
    }
    long[] bytes = stage.mapStats().get().bytesByPartitionId();
    if (source == node) {
      return Optional.of(
          new ShuffleRead(stage, IntStream.rangeClosed(0, bytes.length).boxed().toList(), bytes));
    }
    List<Integer> boundaries = new ArrayList<>();
    int end = 0;
    for (ShufflePartitionSpec spec : list(((AQEShuffleReadExec) node).partitionSpecs())) {
      // Spark leaves out only empty partitions, so a task may as well start where the one before it
      // ends.
      if (!(spec instanceof CoalescedPartitionSpec range)
          || range.startReducerIndex() < end
          || Arrays.stream(bytes, end, range.startReducerIndex()).sum() > 0) {
        return Optional.empty();
      }
      boundaries.add(end);
      end = range.endReducerIndex();
    }
    boundaries.add(end);
    return Optional.of(new ShuffleRead(stage, boundaries, bytes));
  }

  /**
   * Returns the reads of some nodes, if all are such reads and their tasks have the same
   * partitions.
   */
  static Optional<List<ShuffleRead>> alike(List<SparkPlan> nodes) {
    List<ShuffleRead> reads = nodes.stream().flatMap(node -> of(node).stream()).toList();
    return reads.size() == nodes.size()
            && reads.stream()
                    .map(read -> List.of(read.boundaries, read.partitionBytes.length))
                    .distinct()
                    .count()
                == 1
        ? Optional.of(reads)
        : Optional.empty();
  }

  /** Returns the size of each partition in all the shuffles together. */
  static long[] totalBytes(List<ShuffleRead> reads) {
    return IntStream.range(0, reads.get(0).partitionBytes.length)
        .mapToLong(
            partition -> reads.stream().mapToLong(read -> read.partitionBytes[partition]).sum())
        .toArray();
  }

  /** Returns the reads and the other leaves of a part of a stage. */
  static List<SparkPlan> inputsOf(SparkPlan node) {
    return isInput(node)
        ? List.of(node)
        : list(node.children()).stream().flatMap(child -> inputsOf(child).stream()).toList();
  }

  /**
   * Returns a part of a stage with other partitions for its tasks. Each range is a start and an
   * end.
   */
  static SparkPlan reading(SparkPlan node, List<int[]> ranges) {
    if (!isInput(node)) {
      return Plans.mapChildren(node, child -> reading(child, ranges));
    }
    return of(node)
        .<SparkPlan>map(
            read ->
                new AQEShuffleReadExec(read.stage, seq(ranges.stream().map(read::spec).toList())))
        .orElse(node);
  }

  private static boolean isInput(SparkPlan node) {
    return node instanceof AQEShuffleReadExec
        || node.children().isEmpty()
        || Plans.isExchange(node);
  }

  private ShufflePartitionSpec spec(int[] range) {
    return new CoalescedPartitionSpec(
        range[0], range[1], Option.apply(Arrays.stream(partitionBytes, range[0], range[1]).sum()));
  }
}
