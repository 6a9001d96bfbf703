package io.busbar.sql.internal.planner.partition;

import static io.busbar.sql.internal.planner.compat.ScalaConversions.list;
import static io.busbar.sql.internal.planner.compat.ScalaConversions.seq;

import io.busbar.sql.internal.planner.tree.Plans;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;
import org.apache.spark.sql.execution.CoalescedPartitionSpec;
import org.apache.spark.sql.execution.ShufflePartitionSpec;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.adaptive.AQEShuffleReadExec;
import org.apache.spark.sql.execution.adaptive.BroadcastQueryStageExec;
import org.apache.spark.sql.execution.adaptive.ShuffleQueryStageExec;
import org.apache.spark.sql.execution.exchange.ENSURE_REQUIREMENTS$;
import scala.Option;

/**
 * What a stage reads of a finished shuffle, where each of its tasks reads whole, adjacent
 * partitions.
 *
 * @param tasks the partitions of each task
 * @param partitionBytes the size of each partition, as stock Spark would have stored it
 */
public record ShuffleRead(
    ShuffleQueryStageExec stage, List<PartitionRange> tasks, long[] partitionBytes) {
  /** Returns nothing for any other node, and for a read that is local or splits a partition. */
  public static Optional<ShuffleRead> of(SparkPlan node) {
    SparkPlan source = node.getClass() == AQEShuffleReadExec.class ? Plans.child(node) : node;
    if (!(source instanceof ShuffleQueryStageExec stage)
        || !stage.isMaterialized()
        || stage.mapStats().isEmpty()) {
      return Optional.empty();
    }
    long[] bytes = stage.mapStats().get().bytesByPartitionId();
    if (source == node) {
      return Optional.of(
          new ShuffleRead(
              stage,
              IntStream.range(0, bytes.length).mapToObj(PartitionRange::of).toList(),
              bytes));
    }
    List<PartitionRange> tasks = new ArrayList<>();
    int end = 0;
    for (ShufflePartitionSpec spec : list(((AQEShuffleReadExec) node).partitionSpecs())) {
      if (!(spec instanceof CoalescedPartitionSpec range) || range.startReducerIndex() < end) {
        return Optional.empty();
      }
      end = range.endReducerIndex();
      tasks.add(new PartitionRange(range.startReducerIndex(), end));
    }
    return Optional.of(new ShuffleRead(stage, tasks, bytes));
  }

  /**
   * Returns the reads of some nodes, if all are such reads and their tasks have the same
   * partitions.
   */
  public static Optional<List<ShuffleRead>> alike(List<SparkPlan> nodes) {
    List<ShuffleRead> reads = nodes.stream().flatMap(node -> of(node).stream()).toList();
    return reads.size() == nodes.size()
            && reads.stream()
                    .map(read -> List.of(read.tasks, read.partitionBytes.length))
                    .distinct()
                    .count()
                == 1
        ? Optional.of(reads)
        : Optional.empty();
  }

  /**
   * Returns the reads of a part of a stage, if they are {@link #alike} and its other inputs are
   * broadcasts.
   */
  public static Optional<List<ShuffleRead>> below(SparkPlan node) {
    return alike(
        inputsOf(node).stream()
            .filter(input -> !(input instanceof BroadcastQueryStageExec))
            .toList());
  }

  /** Returns whether Spark's planner has added the shuffle, and not the user. */
  public boolean isPlanned() {
    return stage.shuffle().shuffleOrigin().equals(ENSURE_REQUIREMENTS$.MODULE$);
  }

  /** Returns the size of each partition in all the shuffles together. */
  public static long[] totalBytes(List<ShuffleRead> reads) {
    return IntStream.range(0, reads.get(0).partitionBytes.length)
        .mapToLong(
            partition -> reads.stream().mapToLong(read -> read.partitionBytes[partition]).sum())
        .toArray();
  }

  /** Returns the reads and the other leaves of a part of a stage. */
  public static List<SparkPlan> inputsOf(SparkPlan node) {
    return isInput(node)
        ? List.of(node)
        : list(node.children()).stream().flatMap(child -> inputsOf(child).stream()).toList();
  }

  /** Returns a part of a stage with other partitions for its tasks. */
  public static SparkPlan reading(SparkPlan node, List<PartitionRange> ranges) {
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

  private ShufflePartitionSpec spec(PartitionRange range) {
    return new CoalescedPartitionSpec(
        range.start(), range.end(), Option.apply(range.sum(partitionBytes)));
  }
}
