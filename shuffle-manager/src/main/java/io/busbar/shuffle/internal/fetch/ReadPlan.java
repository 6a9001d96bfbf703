package io.busbar.shuffle.internal.fetch;

import io.busbar.shuffle.internal.format.BlockRange;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.spark.MapOutputTracker;
import org.apache.spark.MapSizesByExecutorId;
import org.apache.spark.ShuffleDependency;
import org.apache.spark.storage.BlockId;
import org.apache.spark.storage.BlockManagerId;
import org.apache.spark.storage.ShuffleBlockId;
import scala.Tuple2;
import scala.Tuple3;
import scala.collection.Seq;

/**
 * The locations of a reader's blocks, from Spark's map output tracker, grouped into ranges.
 *
 * @param byExecutor the ranges on each executor
 * @param merged the blocks that push-based shuffle has merged, in the form that Spark's client
 *     takes
 * @param batchable whether the tracker lets stock Spark fetch a map's adjacent blocks as one
 */
public record ReadPlan(
    Map<String, List<BlockRange>> byExecutor,
    List<Tuple2<BlockManagerId, Seq<Tuple3<BlockId, Object, Object>>>> merged,
    boolean batchable) {

  public static ReadPlan of(
      MapOutputTracker tracker, ShuffleDependency<?, ?, ?> dependency, BlockSelection wanted) {
    var sizes =
        dependency.isShuffleMergeFinalizedMarked()
            ? tracker.getPushBasedShuffleMapSizesByExecutorId(
                dependency.shuffleId(),
                wanted.startMapIndex(),
                wanted.endMapIndex(),
                wanted.startPartition(),
                wanted.endPartition())
            : new MapSizesByExecutorId(
                tracker.getMapSizesByExecutorId(
                    dependency.shuffleId(),
                    wanted.startMapIndex(),
                    wanted.endMapIndex(),
                    wanted.startPartition(),
                    wanted.endPartition()),
                true);
    var locations = sizes.iter();
    // The tracker omits empty blocks and merged ones. It disables batching if any is merged.
    boolean gapsAreEmpty = sizes.enableBatchFetch();
    ReadPlan plan = new ReadPlan(new HashMap<>(), new ArrayList<>(), gapsAreEmpty);
    while (locations.hasNext()) {
      var location = locations.next();
      if (location
          ._1()
          .executorId()
          .equals(org.apache.spark.storage.BlockManagerId$.MODULE$.SHUFFLE_MERGER_IDENTIFIER())) {
        plan.merged.add(location);
      } else {
        List<BlockRange> ranges =
            plan.byExecutor.computeIfAbsent(location._1().executorId(), id -> new ArrayList<>());
        for (var blocks = location._2().iterator(); blocks.hasNext(); ) {
          add(ranges, location._1(), blocks.next(), gapsAreEmpty);
        }
      }
    }
    return plan;
  }

  private static void add(
      List<BlockRange> ranges,
      BlockManagerId location,
      Tuple3<BlockId, Object, Object> block,
      boolean gapsAreEmpty) {
    ShuffleBlockId id = (ShuffleBlockId) block._1();
    long bytes = (Long) block._2();
    BlockRange last = ranges.isEmpty() ? null : ranges.get(ranges.size() - 1);
    if (last != null
        && last.mapId() == id.mapId()
        && (gapsAreEmpty ? id.reduceId() >= last.end() : id.reduceId() == last.end())) {
      ranges.set(
          ranges.size() - 1,
          new BlockRange(
              location,
              id.mapId(),
              last.mapIndex(),
              last.first(),
              id.reduceId() + 1,
              last.blocks() + 1,
              last.estimatedBytes() + bytes));
    } else {
      ranges.add(
          new BlockRange(
              location,
              id.mapId(),
              (Integer) block._3(),
              id.reduceId(),
              id.reduceId() + 1,
              1,
              bytes));
    }
  }
}
