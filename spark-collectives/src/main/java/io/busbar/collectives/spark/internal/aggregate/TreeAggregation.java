package io.busbar.collectives.spark.internal.aggregate;

import io.busbar.collectives.spark.internal.stage.SparkCodec;
import io.busbar.plugin.internal.BusbarExecutorPlugin;
import java.io.Serializable;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Stream;
import org.apache.spark.SparkEnv;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.api.java.function.Function2;
import org.apache.spark.rdd.PartitionPruningRDD;
import org.apache.spark.unsafe.Platform;
import org.apache.spark.util.SizeEstimator;
import org.jspecify.annotations.Nullable;
import scala.runtime.AbstractFunction1;

/** An aggregation in one stage, whose large results are merged in each executor first. */
public final class TreeAggregation {
  /** Tasks whose results are this small together return them. */
  private static final long MAX_DIRECT_BYTES = 4 << 20;

  /** How many tasks of each aggregation are folding on this executor. */
  private static final Map<Long, Integer> FOLDING = new ConcurrentHashMap<>();

  private TreeAggregation() {}

  @SuppressWarnings("unchecked")
  public static <T, U> U run(
      JavaRDD<T> rdd, U zero, Function2<U, T, U> seqOp, Function2<U, U, U> combOp) {
    boolean asClosure = zero instanceof Serializable;
    try (MergeCoordinator coordinator = MergeCoordinator.open(rdd.getNumPartitions())) {
      var job =
          new Job<>(
              coordinator.id,
              rdd.getNumPartitions(),
              codecOfZero(asClosure).encode(zero),
              asClosure,
              (Function2<Object, T, Object>) seqOp,
              (Function2<Object, Object, Object>) combOp);
      PartialAggregate all = job.run(rdd);
      return (U) (all == null ? job.newZero() : all.value());
    } catch (Exception e) {
      Platform.throwException(e); // Unwrapped, as Spark passes on any function's exception.
      throw new AssertionError(e);
    }
  }

  /** Spark ships the zero with the closure, so a job with Kryo still has its readObject called. */
  private static SparkCodec codecOfZero(boolean asClosure) {
    SparkEnv env = SparkEnv.get();
    return new SparkCodec(asClosure ? env.closureSerializer() : env.serializer());
  }

  private record Job<T>(
      long id,
      int partitions,
      byte[] zero,
      boolean zeroAsClosure,
      Function2<Object, T, Object> seqOp,
      Function2<Object, Object, Object> combOp)
      implements Serializable {
    @Nullable PartialAggregate run(JavaRDD<T> rdd) throws Exception {
      PartialAggregate all = null;
      for (Object result : rdd.mapPartitionsWithIndex(this::task, false).collect()) {
        all = PartialAggregate.merge(all, PartialAggregate.ofPair(result), combOp);
      }
      BitSet done = all == null ? new BitSet() : all.partitions();
      if (done.cardinality() < partitions) {
        JavaRDD<Object> values =
            rdd.mapPartitionsWithIndex(
                (index, rows) ->
                    Stream.of(fold(index, rows).toPair()).map(pair -> (Object) pair).iterator(),
                false);
        Object rest =
            JavaRDD.fromRDD(
                    PartitionPruningRDD.create(values.rdd(), new NotDone(done)), SparkCodec.ANY)
                .treeReduce(
                    (a, b) ->
                        PartialAggregate.merge(
                                PartialAggregate.ofPair(a), PartialAggregate.ofPair(b), combOp)
                            .toPair());
        all = PartialAggregate.merge(all, PartialAggregate.ofPair(rest), combOp);
      }
      return all;
    }

    private Object newZero() {
      return codecOfZero(zeroAsClosure).decode(zero);
    }

    private PartialAggregate fold(int partition, Iterator<T> rows) throws Exception {
      Object value = newZero();
      while (rows.hasNext()) {
        value = seqOp.call(value, rows.next());
      }
      return PartialAggregate.of(value, partition);
    }

    /** Returns its own result if that is small, and the executors' if it is the last task. */
    private Iterator<Object> task(int partition, Iterator<T> rows) throws Exception {
      List<Object> results = new ArrayList<>();
      boolean holds;
      FOLDING.merge(id, 1, Integer::sum);
      try {
        PartialAggregate result = fold(partition, rows);
        holds = SizeEstimator.estimate(result.value()) > MAX_DIRECT_BYTES / partitions;
        if (holds) {
          store().add(id, result, combOp);
        } else {
          results.add(result.toPair());
        }
      } finally {
        FOLDING.computeIfPresent(id, (job, tasks) -> tasks == 1 ? null : tasks - 1);
      }
      String executor = SparkEnv.get().executorId();
      while (true) {
        MergeCoordinator.NextStep step =
            BusbarExecutorPlugin.runtime()
                .ask(
                    new MergeCoordinator.TaskUpdate(
                        id, partition, executor, holds, !FOLDING.containsKey(id)));
        if (step.fetchFrom() == null) {
          PartialAggregate all = step.returns() ? store().fetch(id, executor) : null;
          Stream.ofNullable(all).map(PartialAggregate::toPair).forEach(results::add);
          return results.iterator();
        }
        PartialAggregate fetched = store().fetch(id, step.fetchFrom());
        holds = fetched != null;
        if (fetched != null) {
          store().add(id, fetched, combOp);
        }
      }
    }

    private static PartialAggregateServer store() {
      return BusbarExecutorPlugin.runtime()
          .service(PartialAggregateServer.class, PartialAggregateServer::new);
    }
  }

  private static final class NotDone extends AbstractFunction1<Object, Object>
      implements Serializable {
    private static final long serialVersionUID = 1;
    private final BitSet done;

    NotDone(BitSet done) {
      this.done = done;
    }

    @Override
    public Object apply(Object partition) {
      return !done.get((Integer) partition);
    }
  }
}
