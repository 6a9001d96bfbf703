package io.busbar.sql.internal.planner.skew;

import static io.busbar.sql.internal.planner.compat.ScalaConversions.list;
import static io.busbar.sql.internal.planner.compat.ScalaConversions.seq;

import io.busbar.sql.internal.planner.partition.PartitionAtATimeExec;
import io.busbar.sql.internal.planner.partition.ShuffleRead;
import java.util.ArrayList;
import java.util.List;
import org.apache.spark.sql.execution.PartialReducerPartitionSpec;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.adaptive.AQEShuffleReadExec;
import org.apache.spark.sql.execution.adaptive.ShufflePartitionsUtil;
import scala.Option;
import scala.collection.immutable.Seq;

/**
 * Cuts a partition of a shuffle into the output of consecutive map tasks, as Spark's skew join
 * does.
 */
final class MapRanges {
  private MapRanges() {}

  /**
   * Returns about {@code count} ranges, or one if a single map task has written nearly all rows.
   */
  static List<PartialReducerPartitionSpec> of(ShuffleRead read, int partition, int count) {
    long bytes = read.partitionBytes()[partition];
    Option<Seq<PartialReducerPartitionSpec>> ranges =
        ShufflePartitionsUtil.createSkewPartitionSpecs(
            read.stage().mapStats().get().shuffleId(),
            partition,
            Math.max(1, bytes / count),
            ShufflePartitionsUtil.SMALL_PARTITION_FACTOR());
    return ranges.isDefined()
        ? list(ranges.get())
        : List.of(
            new PartialReducerPartitionSpec(
                partition, 0, read.stage().shuffle().numMappers(), bytes));
  }

  /** Returns a read with a task for each range. */
  static SparkPlan read(ShuffleRead read, List<PartialReducerPartitionSpec> ranges) {
    return new AQEShuffleReadExec(read.stage(), seq(ranges));
  }

  /**
   * Like {@link #read}, but each task gets its rows in the order of the maps, and not as they
   * arrive.
   */
  static SparkPlan readInOrder(ShuffleRead read, List<PartialReducerPartitionSpec> ranges) {
    List<PartialReducerPartitionSpec> blocks = new ArrayList<>();
    List<Integer> firstBlocks = new ArrayList<>(List.of(0));
    for (PartialReducerPartitionSpec range : ranges) {
      long bytes = range.dataSize() / (range.endMapIndex() - range.startMapIndex());
      for (int map = range.startMapIndex(); map < range.endMapIndex(); map++) {
        blocks.add(new PartialReducerPartitionSpec(range.reducerIndex(), map, map + 1, bytes));
      }
      firstBlocks.add(blocks.size());
    }
    return PartitionAtATimeExec.inOrder(read(read, blocks), firstBlocks);
  }
}
