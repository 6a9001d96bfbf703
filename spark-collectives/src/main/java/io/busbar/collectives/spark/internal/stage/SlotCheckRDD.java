package io.busbar.collectives.spark.internal.stage;

import io.busbar.collectives.CollectiveException;
import io.busbar.collectives.spark.internal.config.CollectiveSettings;
import io.busbar.plugin.internal.Settings;
import java.time.Duration;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import org.apache.spark.Partition;
import org.apache.spark.SparkContext;
import org.apache.spark.TaskContext;
import org.apache.spark.rdd.RDD;
import org.slf4j.LoggerFactory;
import scala.collection.Iterator;
import scala.reflect.ClassTag;

/**
 * Passes on the rows of a barrier stage, and fails a job that needs more slots than the cluster
 * has, where Spark would retry for ten minutes. Spark asks for the partitions when a job is
 * submitted.
 */
public final class SlotCheckRDD<T> extends RDD<T> {
  private static final long serialVersionUID = 1;
  private static final long POLL_NANOS = TimeUnit.MILLISECONDS.toNanos(100);

  private final ClassTag<T> rowType;

  public SlotCheckRDD(RDD<T> barrier, ClassTag<T> rowType) {
    super(barrier, rowType);
    this.rowType = rowType;
  }

  @Override
  public Iterator<T> compute(Partition partition, TaskContext task) {
    return firstParent(rowType).iterator(partition, task);
  }

  @Override
  public Partition[] getPartitions() {
    Partition[] partitions = firstParent(rowType).partitions();
    try {
      // A gang waits for the cluster to grow.
      if (!new Settings(context().getConf()).usesDynamicAllocation()) {
        awaitSlots(context(), new ClusterSlots(this), partitions.length);
      }
    } catch (LinkageError otherInternals) {
      LoggerFactory.getLogger(SlotCheckRDD.class)
          .debug("Spark alone checks the slots", otherInternals);
    }
    return partitions;
  }

  /**
   * Waits while executors keep coming. A cluster that has none yet, or is due more, is left to
   * Spark's own retries.
   */
  private static void awaitSlots(SparkContext spark, ClusterSlots slots, int ranks) {
    int known = slots.count();
    if (slots.mayReach(ranks)) {
      return;
    }
    Duration timeout = CollectiveSettings.slotTimeout(new Settings(spark.getConf()));
    for (long since = System.nanoTime();
        System.nanoTime() - since < timeout.toNanos() && !spark.isLocal(); ) {
      LockSupport.parkNanos(POLL_NANOS);
      int now = slots.count();
      if (slots.mayReach(ranks) || Thread.currentThread().isInterrupted()) {
        return;
      }
      since = now > known ? System.nanoTime() : since;
      known = now;
    }
    if (known > 0) {
      throw new CollectiveException(
          "A barrier stage needs a slot for each of its "
              + ranks
              + " ranks, but the cluster has "
              + known
              + ". Repartition the RDD to at most "
              + known
              + " partitions, or add executors. If they are slow to start, raise "
              + CollectiveSettings.SLOT_TIMEOUT.key()
              + ".",
          null);
    }
  }
}
