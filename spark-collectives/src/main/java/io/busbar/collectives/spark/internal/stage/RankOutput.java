package io.busbar.collectives.spark.internal.stage;

import static java.util.Objects.requireNonNull;

import io.busbar.collectives.spark.internal.gang.GangRDD;
import io.busbar.plugin.internal.Settings;
import java.io.Serializable;
import java.util.regex.Pattern;
import org.apache.spark.HashPartitioner;
import org.apache.spark.Partition;
import org.apache.spark.TaskContext;
import org.apache.spark.api.java.JavaPairRDD;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.rdd.RDD;
import org.apache.spark.rdd.ShuffledRDD;
import org.apache.spark.resource.ResourceProfile;
import org.apache.spark.serializer.Serializer;
import org.jspecify.annotations.Nullable;
import scala.Tuple2;
import scala.collection.Iterator;
import scala.reflect.ClassTag;
import scala.runtime.AbstractFunction1;

/**
 * The RDD of the ranks' results. They pass through a shuffle that keeps each rank's rows in its own
 * partition. That ends the stage, whose tasks can only run together, so later operations are free
 * to compute only some partitions, as {@code first}, {@code show} and a cache do.
 */
public final class RankOutput<T> extends RDD<T> {
  private static final long serialVersionUID = 1;
  private static final Pattern LIBRARY = Pattern.compile("io\\.busbar\\.collectives\\.");

  private final ClassTag<T> rowType;

  /** Only the driver has it. */
  private final transient @Nullable RDD<T> ranks;

  private RankOutput(RDD<T> shuffled, RDD<T> ranks, ClassTag<T> rowType) {
    super(shuffled, rowType);
    this.ranks = ranks;
    this.rowType = rowType;
  }

  /**
   * Computes all partitions of an RDD at once: in a barrier stage, or under dynamic allocation as a
   * gang.
   *
   * @param serializer for the rows, or null for the job's
   */
  public static <T> JavaRDD<T> of(
      RDD<T> work, ClassTag<T> rowType, @Nullable Serializer serializer) {
    return CallSites.named(
        work.context(), "mapPartitions", LIBRARY, () -> shuffled(work, rowType, serializer));
  }

  private static <T> JavaRDD<T> shuffled(
      RDD<T> work, ClassTag<T> rowType, @Nullable Serializer serializer) {
    RDD<T> together =
        new Settings(work.context().getConf()).usesDynamicAllocation()
            ? new GangRDD<>(work, rowType)
            : work.barrier().mapPartitions(new Unchanged<T>(), false, rowType);
    RDD<T> ranks = new SlotCheckRDD<>(together, rowType);
    JavaPairRDD<Integer, T> byRank =
        JavaRDD.fromRDD(ranks, rowType)
            .mapToPair(row -> new Tuple2<>(TaskContext.getPartitionId(), row))
            .partitionBy(new HashPartitioner(work.getNumPartitions()));
    if (serializer != null) {
      ((ShuffledRDD<?, ?, ?>) (RDD<?>) byRank.rdd()).setSerializer(serializer);
    }
    return JavaRDD.fromRDD(new RankOutput<>(byRank.values().rdd(), ranks, rowType), rowType);
  }

  /** Returns the rows before their shuffle, for a caller that computes all of them itself. */
  public static <T> JavaRDD<T> inTheRanksStage(JavaRDD<T> output) {
    return JavaRDD.fromRDD(requireNonNull(((RankOutput<T>) output.rdd()).ranks), output.classTag());
  }

  /** Passes the profile on to the ranks' stage, which is what the user means it for. */
  @Override
  public RDD<T> withResources(ResourceProfile profile) {
    requireNonNull(ranks).withResources(profile);
    return super.withResources(profile);
  }

  @Override
  public Iterator<T> compute(Partition partition, TaskContext task) {
    return firstParent(rowType).iterator(partition, task);
  }

  @Override
  public Partition[] getPartitions() {
    return firstParent(rowType).partitions();
  }

  private static final class Unchanged<T> extends AbstractFunction1<Iterator<T>, Iterator<T>>
      implements Serializable {
    private static final long serialVersionUID = 1;

    @Override
    public Iterator<T> apply(Iterator<T> rows) {
      return rows;
    }
  }
}
