package io.busbar.collectives.internal.spark;

import io.busbar.plugin.internal.ExecutorSide;
import java.io.Serializable;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.Iterator;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.Stream;
import org.apache.spark.SparkEnv;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.api.java.function.Function2;
import org.apache.spark.rdd.PartitionPruningRDD;
import org.apache.spark.unsafe.Platform;
import org.apache.spark.util.SizeEstimator;
import org.jspecify.annotations.Nullable;
import scala.runtime.AbstractFunction1;

/** An aggregation whose large results are merged in each executor first. */
public final class TreeAggregation {
  /** Tasks whose results are this small together return them, which saves a job. */
  private static final long MAX_DIRECT_BYTES = 4 << 20;

  private static final AtomicLong JOBS = new AtomicLong();

  private TreeAggregation() {}

  @SuppressWarnings("unchecked")
  public static <T, U> U run(
      JavaRDD<T> rdd, U zero, Function2<U, T, U> seqOp, Function2<U, U, U> combOp) {
    boolean asClosure = zero instanceof Serializable;
    var job =
        new Job<>(
            JOBS.incrementAndGet(),
            rdd.getNumPartitions(),
            codecOfZero(asClosure).encode(zero),
            asClosure,
            (Function2<Object, T, Object>) seqOp,
            (Function2<Object, Object, Object>) combOp);
    try {
      Partial all = job.run(rdd);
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
    @Nullable Partial run(JavaRDD<T> rdd) throws Exception {
      Partial all = null;
      Set<String> executors = new TreeSet<>();
      for (Object result :
          rdd.mapPartitionsWithIndex(
                  (index, rows) -> List.of(keep(fold(index, rows))).iterator(), false)
              .collect()) {
        if (result instanceof String executor) {
          executors.add(executor);
        } else {
          all = Partial.merge(all, Partial.ofPair(result), combOp);
        }
      }
      if (!executors.isEmpty()) {
        int groups = (int) Math.sqrt(executors.size());
        var spark = JavaSparkContext.fromSparkContext(rdd.context());
        for (Object result :
            spark
                .parallelize(new ArrayList<>(executors), groups)
                .mapPartitions(this::fetch)
                .collect()) {
          all = Partial.merge(all, Partial.ofPair(result), combOp);
        }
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
                    (a, b) -> Partial.merge(Partial.ofPair(a), Partial.ofPair(b), combOp).toPair());
        all = Partial.merge(all, Partial.ofPair(rest), combOp);
      }
      return all;
    }

    private Object newZero() {
      return codecOfZero(zeroAsClosure).decode(zero);
    }

    private Partial fold(int partition, Iterator<T> rows) throws Exception {
      Object value = newZero();
      while (rows.hasNext()) {
        value = seqOp.call(value, rows.next());
      }
      return Partial.of(value, partition);
    }

    /** Returns a small result, or else keeps it and returns the executor's id. */
    private Object keep(Partial result) throws Exception {
      if (SizeEstimator.estimate(result.value()) <= MAX_DIRECT_BYTES / partitions) {
        return result.toPair();
      }
      store().add(id, result, combOp);
      return SparkEnv.get().executorId();
    }

    private Iterator<Object> fetch(Iterator<String> executors) throws Exception {
      Partial merged = null;
      while (executors.hasNext()) {
        Partial fetched = store().fetch(id, executors.next());
        merged = fetched == null ? merged : Partial.merge(merged, fetched, combOp);
      }
      return Stream.ofNullable(merged).<Object>map(Partial::toPair).iterator();
    }

    private static PartialStore store() {
      return ExecutorSide.runtime().service(PartialStore.class, PartialStore::new);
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
