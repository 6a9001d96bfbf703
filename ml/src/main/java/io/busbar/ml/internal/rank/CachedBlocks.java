package io.busbar.ml.internal.rank;

import io.busbar.collectives.Communicator;
import io.busbar.collectives.ReduceOp;
import io.busbar.ml.internal.data.BlockPartition;
import io.busbar.ml.internal.data.InputSummary;
import io.busbar.ml.internal.data.RowBlock;
import io.busbar.ml.internal.device.DevicePartitionCache;
import io.busbar.ml.internal.device.TaskGpu;
import io.busbar.plugin.internal.AssignedGpu;
import java.io.Serializable;
import java.util.Arrays;
import java.util.HashMap;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.apache.spark.SparkEnv;
import org.apache.spark.TaskContext;
import org.apache.spark.ml.feature.InstanceBlock;
import org.apache.spark.storage.BlockManager;
import org.apache.spark.storage.BlockResult;
import org.apache.spark.storage.RDDBlockId;
import org.apache.spark.storage.StorageLevel;
import scala.Option;
import scala.reflect.ClassTag;
import scala.reflect.ClassTag$;

/**
 * A fit's input blocks in Spark's cache, as the ranks read them. Ranks read from the block manager
 * and not through the RDD. So the barrier stage has no parent whose shape Spark could reject, and
 * it never recomputes a block.
 */
record CachedBlocks(int rdd, StorageLevel level, InputSummary inputSummary)
    implements Serializable {
  private static final ClassTag<InstanceBlock> TYPE = ClassTag$.MODULE$.apply(InstanceBlock.class);

  /** Numbers the executors from 0, and returns each rank's. All ranks must call this. */
  static int[] executorsOf(Communicator comm) {
    return numbered(comm.allGatherObjects(SparkEnv.get().executorId()));
  }

  /**
   * Numbers the placements from 0, and returns each rank's. A placement is a pair of an executor
   * and a GPU. All ranks must call this.
   */
  static int[] placementsOf(Communicator comm, int[] executors) {
    AssignedGpu gpu = TaskGpu.gpuOfTask();
    long placement = (long) executors[comm.rank()] << 32 | (gpu == null ? 0 : gpu.ordinal() + 1);
    return numbered(
        LongStream.of(VariableLengthCollectives.allGatherCounts(comm, placement)).boxed().toList());
  }

  /**
   * Agrees with the other ranks on which partitions this rank reads, and copies those that are
   * remote to its executor. All ranks must call this.
   */
  List<BlockPartition> assignAndFetch(Communicator comm, int[] placements) {
    long[] claims = new long[inputSummary.rows().length];
    Arrays.setAll(
        claims, p -> isLocal(p) ? claim(p, placements[comm.rank()]) : PartitionAssignment.NONE);
    comm.allReduce(claims, ReduceOp.MAX);
    int[] holders = LongStream.of(claims).mapToInt(claim -> (int) claim).toArray();
    long[] sizes = new long[holders.length];
    Arrays.setAll(sizes, p -> inputSummary.rows()[p] + inputSummary.values()[p]);
    int[] owners = PartitionAssignment.assign(sizes, holders, placements);
    return IntStream.range(0, owners.length)
        .filter(partition -> owners[partition] == comm.rank())
        .mapToObj(this::fetch)
        .toList();
  }

  /**
   * Returns a placement's claim on a partition that its executor holds; the largest claim wins. A
   * GPU that already has the rows always wins. Otherwise the placements have equal chances.
   */
  private long claim(int partition, int placement) {
    AssignedGpu gpu = TaskGpu.gpuOfTask();
    boolean resident =
        gpu != null
            && DevicePartitionCache.ofExecutor().has(new RDDBlockId(rdd, partition), gpu.gpu());
    long priority =
        resident
            ? Integer.MAX_VALUE
            : new SplittableRandom((long) partition << 32 | placement).nextInt(Integer.MAX_VALUE);
    return priority << 32 | placement;
  }

  private static int[] numbered(List<?> names) {
    Map<Object, Integer> numbers = new HashMap<>();
    return names.stream()
        .mapToInt(name -> numbers.computeIfAbsent(name, n -> numbers.size()))
        .toArray();
  }

  private boolean isLocal(int partition) {
    return SparkEnv.get().blockManager().getStatus(new RDDBlockId(rdd, partition)).isDefined();
  }

  private BlockPartition fetch(int partition) {
    BlockManager blockManager = SparkEnv.get().blockManager();
    var id = new RDDBlockId(rdd, partition);
    if (!isLocal(partition)) {
      DevicePartitionCache.ofExecutor().drop(id);
      blockManager.putIterator(id, blocksOf(blockManager.get(id, TYPE), id), level, true, TYPE);
    }
    return new BlockPartition(
        partition, () -> asRowBlocks(blocksOf(blockManager.getLocalValues(id), id)));
  }

  @SuppressWarnings("unchecked")
  private static scala.collection.Iterator<InstanceBlock> blocksOf(
      Option<BlockResult> found, RDDBlockId id) {
    if (found.isEmpty()) {
      throw new IllegalStateException("Spark's cache has lost " + id + ".");
    }
    return (scala.collection.Iterator<InstanceBlock>) (Object) found.get().data();
  }

  private static Iterator<RowBlock> asRowBlocks(scala.collection.Iterator<InstanceBlock> blocks) {
    TaskContext task = TaskContext.get();
    return new Iterator<>() {
      @Override
      public boolean hasNext() {
        task.killTaskIfInterrupted();
        return blocks.hasNext();
      }

      @Override
      public RowBlock next() {
        return RowBlock.of(blocks.next());
      }
    };
  }
}
