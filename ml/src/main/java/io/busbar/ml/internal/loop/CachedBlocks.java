package io.busbar.ml.internal.loop;

import io.busbar.collectives.Communicator;
import io.busbar.collectives.ReduceOp;
import io.busbar.ml.internal.data.Block;
import io.busbar.ml.internal.data.Census;
import io.busbar.ml.internal.data.Part;
import java.io.Serializable;
import java.util.Arrays;
import java.util.HashMap;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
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
 * A fit's blocks in Spark's cache, as ranks reach them. They go to the block manager, not to the
 * RDD, so the barrier stage has no parent whose shape Spark could reject, and never recomputes.
 */
record CachedBlocks(int rdd, StorageLevel level, Census census) implements Serializable {
  private static final ClassTag<InstanceBlock> TYPE = ClassTag$.MODULE$.apply(InstanceBlock.class);

  /** Returns a number for the executor of each rank. */
  static int[] executorsOf(Communicator comm) {
    Map<String, Integer> numbers = new HashMap<>();
    return comm.allGatherObjects(SparkEnv.get().executorId()).stream()
        .mapToInt(name -> numbers.computeIfAbsent(name, n -> numbers.size()))
        .toArray();
  }

  /** Agrees with the other ranks on this one's partitions, and brings them to its executor. */
  List<Part> share(Communicator comm, int[] executors) {
    int[] holders = new int[census.rows().length];
    Arrays.setAll(holders, p -> isHere(p) ? executors[comm.rank()] : Shares.NOBODY);
    comm.allReduce(holders, ReduceOp.MAX);

    long[] sizes = new long[holders.length];
    Arrays.setAll(sizes, p -> census.rows()[p] + census.values()[p]);
    int[] owners = Shares.divide(sizes, holders, executors);
    return IntStream.range(0, owners.length)
        .filter(partition -> owners[partition] == comm.rank())
        .mapToObj(this::fetch)
        .toList();
  }

  private boolean isHere(int partition) {
    return SparkEnv.get().blockManager().getStatus(new RDDBlockId(rdd, partition)).isDefined();
  }

  private Part fetch(int partition) {
    BlockManager store = SparkEnv.get().blockManager();
    var id = new RDDBlockId(rdd, partition);
    if (!isHere(partition)) {
      store.putIterator(id, blocksOf(store.get(id, TYPE), id), level, true, TYPE);
    }
    return new Part(partition, () -> viewed(blocksOf(store.getLocalValues(id), id)));
  }

  @SuppressWarnings("unchecked")
  private static scala.collection.Iterator<InstanceBlock> blocksOf(
      Option<BlockResult> found, RDDBlockId id) {
    if (found.isEmpty()) {
      throw new IllegalStateException("Spark's cache has lost " + id + ".");
    }
    return (scala.collection.Iterator<InstanceBlock>) (Object) found.get().data();
  }

  private static Iterator<Block> viewed(scala.collection.Iterator<InstanceBlock> blocks) {
    TaskContext task = TaskContext.get();
    return new Iterator<>() {
      @Override
      public boolean hasNext() {
        task.killTaskIfInterrupted();
        return blocks.hasNext();
      }

      @Override
      public Block next() {
        return Block.of(blocks.next());
      }
    };
  }
}
