package io.busbar.sql.internal.join;

import io.busbar.sql.internal.key.KeyHashReader;
import io.busbar.sql.internal.memory.TaskMemoryReservation;
import io.busbar.sql.internal.rows.RowHashTable;
import java.io.Serializable;
import java.util.function.Supplier;
import org.apache.spark.TaskContext;
import org.apache.spark.sql.catalyst.InternalRow;
import org.jspecify.annotations.Nullable;
import scala.Function2;
import scala.collection.AbstractIterator;
import scala.collection.Iterator;

/**
 * Joins one partition of two inputs. Spark calls it through {@code zipPartitions}.
 *
 * <p>It buffers both inputs in turn until one ends. That one is the smaller, whatever the planner
 * estimated, and becomes the build side. If memory runs out first, the {@link JoinFallback} gets
 * both inputs whole.
 */
public record HashJoinFunction(JoinSpec spec, JoinFallback fallback, JoinMetrics metrics)
    implements Function2<Iterator<InternalRow>, Iterator<InternalRow>, Iterator<InternalRow>>,
        Serializable {
  @Override
  public Iterator<InternalRow> apply(
      Iterator<InternalRow> leftRows, Iterator<InternalRow> rightRows) {
    return new LazyIterator(
        () -> join(leftRows, rightRows, TaskMemoryReservation.forCurrentTask()));
  }

  /** Reads the inputs as far as needed to choose the build side, and returns the joined rows. */
  public Iterator<InternalRow> join(
      Iterator<InternalRow> leftRows,
      Iterator<InternalRow> rightRows,
      TaskMemoryReservation memory) {
    var left = new BufferedInput(leftRows, spec.left().columns(), memory);
    var right = new BufferedInput(rightRows, spec.right().columns(), memory);
    BufferedInput shorter = left;
    while (shorter.readMore()) {
      shorter = left.rows().bytes() <= right.rows().bytes() ? left : right;
    }
    boolean buildsLeft = shorter == left;
    RowHashTable table =
        shorter.isComplete()
            ? RowHashTable.build(
                shorter.rows(), new KeyHashReader(spec.side(buildsLeft).keyHash()), memory)
            : null;
    metrics.peakMemory().add(memory.heldBytes());
    if (table == null) {
      metrics.fallbackPartitions().add(1);
      return fallback.join(left.drain(), right.drain(), metrics.outputRows());
    }
    TaskContext.get().taskMetrics().incPeakExecutionMemory(memory.heldBytes());
    metrics.rowsNotSorted().add(shorter.rows().count());
    Iterator<InternalRow> probeRows = (buildsLeft ? right : left).drain();
    return spec.kind().outputsPairs()
        ? new InnerOuterJoinIterator(spec, buildsLeft, table, probeRows, metrics)
        : new SemiAntiJoinIterator(spec, buildsLeft, table, probeRows, metrics);
  }

  /** Starts the join when its first row is requested, so that it holds no memory until then. */
  private static final class LazyIterator extends AbstractIterator<InternalRow> {
    private final Supplier<Iterator<InternalRow>> start;
    private @Nullable Iterator<InternalRow> rows;

    LazyIterator(Supplier<Iterator<InternalRow>> start) {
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
