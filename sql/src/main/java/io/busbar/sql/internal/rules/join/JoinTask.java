package io.busbar.sql.internal.rules.join;

import io.busbar.sql.internal.rules.plan.CodeReader;
import io.busbar.sql.internal.rules.plan.TaskHeap;
import java.io.Serializable;
import java.util.function.Supplier;
import org.apache.spark.TaskContext;
import org.apache.spark.sql.catalyst.InternalRow;
import org.jspecify.annotations.Nullable;
import scala.Function2;
import scala.collection.AbstractIterator;
import scala.collection.Iterator;

/**
 * Joins one partition. It reads both sides in turn until one ends: that is the smaller, whatever
 * was estimated, and becomes the hash table. If memory ends first, Spark sorts and merges.
 */
record JoinTask(JoinSpec spec, byte[] fallback, JoinMetrics metrics)
    implements Function2<Iterator<InternalRow>, Iterator<InternalRow>, Iterator<InternalRow>>,
        Serializable {
  @Override
  public Iterator<InternalRow> apply(
      Iterator<InternalRow> leftRows, Iterator<InternalRow> rightRows) {
    return new Deferred(() -> start(leftRows, rightRows));
  }

  private Iterator<InternalRow> start(
      Iterator<InternalRow> leftRows, Iterator<InternalRow> rightRows) {
    TaskHeap heap = TaskHeap.ofThisTask();
    var left = new BufferedRows(leftRows, spec.left().columns(), heap);
    var right = new BufferedRows(rightRows, spec.right().columns(), heap);
    BufferedRows shorter = left;
    while (shorter.readMore()) {
      shorter = left.bytes() <= right.bytes() ? left : right;
    }
    boolean buildsLeft = shorter == left;
    RowTable table =
        shorter.isComplete()
            ? RowTable.of(shorter, new CodeReader(spec.side(buildsLeft).code()), heap)
            : null;
    metrics.memory().add(heap.heldBytes());
    if (table == null) {
      metrics.merged().add(1);
      return MergeFallback.join(fallback, left.drain(), right.drain(), metrics.output());
    }
    TaskContext.get().taskMetrics().incPeakExecutionMemory(heap.heldBytes());
    metrics.unsorted().add(shorter.count());
    Iterator<InternalRow> probes = (buildsLeft ? right : left).drain();
    return spec.kind().pairs()
        ? new MatchedPairs(spec, buildsLeft, table, probes, metrics)
        : new MatchedLeftRows(spec, buildsLeft, table, probes, metrics);
  }

  /** Holds no memory until its first row is asked for. */
  private static final class Deferred extends AbstractIterator<InternalRow> {
    private final Supplier<Iterator<InternalRow>> start;
    private @Nullable Iterator<InternalRow> rows;

    Deferred(Supplier<Iterator<InternalRow>> start) {
      this.start = start;
    }

    @Override
    public boolean hasNext() {
      return rows().hasNext();
    }

    @Override
    public InternalRow next() {
      return rows().next();
    }

    private Iterator<InternalRow> rows() {
      if (rows == null) {
        rows = start.get();
      }
      return rows;
    }
  }
}
