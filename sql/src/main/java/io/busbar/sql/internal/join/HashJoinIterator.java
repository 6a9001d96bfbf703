package io.busbar.sql.internal.join;

import static java.util.Objects.requireNonNull;

import io.busbar.sql.internal.key.KeyHashReader;
import io.busbar.sql.internal.rows.ProjectionFactory;
import io.busbar.sql.internal.rows.RowHashTable;
import io.busbar.sql.internal.rows.RowStore;
import java.util.NoSuchElementException;
import org.apache.spark.TaskContext;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.BasePredicate;
import org.apache.spark.sql.catalyst.expressions.JoinedRow;
import org.apache.spark.sql.catalyst.expressions.UnsafeProjection;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;
import org.jspecify.annotations.Nullable;
import scala.collection.AbstractIterator;
import scala.collection.Iterator;

/**
 * The probe phase of a hash join. It first returns the rows that the probe side produces. For the
 * join types that need it, it then scans the build side and returns rows by their matched flags.
 * After the last row it frees the table.
 */
abstract class HashJoinIterator extends AbstractIterator<InternalRow> {

  /**
   * Spark checks for a killed task when input is read. A key with millions of matches reads none
   * for a long time, so the join checks too.
   */
  private static final int COMPARISONS_PER_KILL_CHECK = 1 << 16;

  final JoinKind kind;
  final boolean buildsLeft;
  final RowHashTable table;

  private final Iterator<InternalRow> probeRows;
  private final KeyHashReader keyReader;
  private final @Nullable BasePredicate condition;
  private final @Nullable UnsafeProjection outputProjection;
  private final JoinMetrics metrics;
  private final JoinedRow pair = new JoinedRow();
  private @Nullable InternalRow next;
  private boolean probing;
  private int comparisons;
  private long nextBuildRow;

  HashJoinIterator(
      JoinSpec spec,
      boolean buildsLeft,
      RowHashTable table,
      Iterator<InternalRow> probeRows,
      JoinMetrics metrics) {
    this.buildsLeft = buildsLeft;
    this.table = table;
    this.probeRows = probeRows;
    this.metrics = metrics;
    kind = spec.kind();
    keyReader = new KeyHashReader(spec.side(!buildsLeft).keyHash());
    condition = spec.compileCondition();
    ProjectionFactory projection = spec.outputProjection();
    outputProjection = projection == null ? null : projection.create();
    // If the build side is empty, the probe side can be skipped unless it has unmatched output.
    // But a left probe side is read in any case: a sort-merge join computes it, and that may fail.
    probing = table.rows().count() > 0 || !buildsLeft || kind.keepsUnmatched(false);
    boolean outputsBuildRows =
        kind.keepsUnmatched(buildsLeft) || (buildsLeft && !kind.outputsPairs());
    nextBuildRow = outputsBuildRows ? table.rows().first() : 0;
  }

  /** Returns the next output row of the probe side, or null when that side is exhausted. */
  abstract @Nullable InternalRow nextFromProbeSide();

  /**
   * Returns the output for a build row after the probe side is exhausted, or null if it has none.
   */
  abstract @Nullable InternalRow outputForBuildRow(UnsafeRow row, boolean matched);

  /**
   * Returns the next probe row, and puts the table's cursor before the rows with its key hash.
   * Returns null after the last.
   */
  final @Nullable UnsafeRow nextProbe() {
    if (!probeRows.hasNext()) {
      return null;
    }
    UnsafeRow probe = (UnsafeRow) probeRows.next();
    metrics.rowsNotSorted().add(1);
    if (keyReader.read(probe)) {
      table.seek(keyReader.hash());
    } else {
      table.seekNothing();
    }
    return probe;
  }

  /**
   * Moves the table's cursor to the next build row that matches the probe row. Returns false if
   * there is none.
   */
  final boolean nextMatch(UnsafeRow probe) {
    while (table.next()) {
      if (++comparisons % COMPARISONS_PER_KILL_CHECK == 0) {
        TaskContext.get().killTaskIfInterrupted();
      }
      if (condition == null || condition.eval(pair(table.row(), probe))) {
        return true;
      }
    }
    return false;
  }

  /** Returns a reused row with the left columns followed by the right ones. */
  final JoinedRow pair(InternalRow build, InternalRow probe) {
    return buildsLeft ? pair.apply(build, probe) : pair.apply(probe, build);
  }

  @Override
  public final boolean hasNext() {
    if (next == null) {
      next = advance();
    }
    return next != null;
  }

  @Override
  public final InternalRow next() {
    if (!hasNext()) {
      throw new NoSuchElementException();
    }
    InternalRow row = requireNonNull(next);
    next = null;
    metrics.outputRows().add(1);
    return outputProjection == null ? row : outputProjection.apply(row);
  }

  private @Nullable InternalRow advance() {
    InternalRow row = probing ? nextFromProbeSide() : null;
    probing = row != null;
    RowStore build = table.rows();
    for (; row == null && nextBuildRow != 0; nextBuildRow = build.after(nextBuildRow)) {
      row = outputForBuildRow(build.rowAt(nextBuildRow), build.isMarked(nextBuildRow));
    }
    if (row == null) {
      table.free();
    }
    return row;
  }
}
