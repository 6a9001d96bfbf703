package io.busbar.collectives.spark.internal.aggregate;

import java.util.BitSet;
import org.apache.spark.api.java.function.Function2;
import org.jspecify.annotations.Nullable;
import scala.Tuple2;

/** The merged value of some partitions, with the record that keeps any from counting twice. */
record PartialAggregate(Object value, BitSet partitions) {
  static PartialAggregate of(Object value, int partition) {
    BitSet partitions = new BitSet();
    partitions.set(partition);
    return new PartialAggregate(value, partitions);
  }

  /**
   * Returns both merged. If a retried or speculated task has put a partition in both, returns the
   * larger, and the rest of the other is computed again.
   */
  static PartialAggregate merge(
      @Nullable PartialAggregate a, PartialAggregate b, Function2<Object, Object, Object> merge)
      throws Exception {
    if (a == null) {
      return b;
    }
    if (a.partitions.intersects(b.partitions)) {
      return a.partitions.cardinality() >= b.partitions.cardinality() ? a : b;
    }
    BitSet both = (BitSet) a.partitions.clone();
    both.or(b.partitions);
    return new PartialAggregate(merge.call(a.value, b.value), both);
  }

  /** Returns it in types that every serializer takes as they are. */
  Tuple2<Object, Object> toPair() {
    return new Tuple2<>(value, partitions.toLongArray());
  }

  static PartialAggregate ofPair(Object pair) {
    Tuple2<?, ?> both = (Tuple2<?, ?>) pair;
    return new PartialAggregate(both._1(), BitSet.valueOf((long[]) both._2()));
  }
}
