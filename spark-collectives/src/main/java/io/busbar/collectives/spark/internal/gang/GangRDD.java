package io.busbar.collectives.spark.internal.gang;

import io.busbar.plugin.internal.BusbarDriverPlugin;
import org.apache.spark.Partition;
import org.apache.spark.TaskContext;
import org.apache.spark.rdd.RDD;
import org.apache.spark.unsafe.Platform;
import scala.collection.Iterator;
import scala.reflect.ClassTag;

/** Passes on its parent's rows, but computes no partition until all of them have a task. */
public final class GangRDD<T> extends RDD<T> {
  static final String NAME = "Busbar's gang";

  private static final long serialVersionUID = 1;

  private final ClassTag<T> rowType;

  /** Spark asks for the partitions before it ships an RDD, and does not ship them. */
  private int size;

  public GangRDD(RDD<T> ranks, ClassTag<T> rowType) {
    super(ranks, rowType);
    this.rowType = rowType;
    setName(NAME);
    BusbarDriverPlugin.of(ranks.context())
        .ifPresent(GangScheduler::of); // So that it hears of the stage.
  }

  @Override
  public Partition[] getPartitions() {
    Partition[] partitions = firstParent(rowType).partitions();
    size = partitions.length;
    return partitions;
  }

  @Override
  public Iterator<T> compute(Partition partition, TaskContext task) {
    try {
      GangMember.join(task, partition.index(), size);
    } catch (Exception e) {
      Platform.throwException(e); // Spark goes by its class.
    }
    return firstParent(rowType).iterator(partition, task);
  }
}
