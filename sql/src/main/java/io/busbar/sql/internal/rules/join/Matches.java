package io.busbar.sql.internal.rules.join;

import static java.util.Objects.requireNonNull;

import io.busbar.sql.internal.rules.plan.CodeReader;
import java.util.NoSuchElementException;
import org.apache.spark.TaskContext;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.BasePredicate;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.JoinedRow;
import org.apache.spark.sql.catalyst.expressions.UnsafeProjection;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;
import org.jspecify.annotations.Nullable;
import scala.collection.AbstractIterator;
import scala.collection.Iterator;
import scala.collection.immutable.Seq;

/** The rows of a hash join: first those that the probing side gives, then the table's own. */
abstract class Matches extends AbstractIterator<InternalRow> {
  /** A key that matches millions of rows reads no input for long, so must hear of a kill itself. */
  private static final int CHECKS_PER_KILL_CHECK = 1 << 16;

  final JoinKind kind;
  final boolean buildsLeft;
  final RowTable table;

  private final Iterator<InternalRow> probes;
  private final CodeReader codes;
  private final @Nullable BasePredicate check;
  private final @Nullable UnsafeProjection result;
  private final JoinMetrics metrics;
  private final JoinedRow pair = new JoinedRow();
  private @Nullable InternalRow next;
  private boolean probing;
  private int checks;
  private long leftover;

  Matches(
      JoinSpec spec,
      boolean buildsLeft,
      RowTable table,
      Iterator<InternalRow> probes,
      JoinMetrics metrics) {
    this.buildsLeft = buildsLeft;
    this.table = table;
    this.probes = probes;
    this.metrics = metrics;
    kind = spec.kind();
    codes = new CodeReader(spec.side(!buildsLeft).code());
    check = spec.newCheck();
    Seq<Expression> columns = spec.result();
    result = columns == null ? null : UnsafeProjection.create(columns);
    // A merge join computes its left side even if the right is empty, and that may fail.
    probing = table.rows().count() > 0 || !buildsLeft || kind.keepsUnmatched(false);
    boolean tableGivesRows = kind.keepsUnmatched(buildsLeft) || (buildsLeft && !kind.pairs());
    leftover = tableGivesRows ? table.rows().first() : 0;
  }

  /** Returns the next row that the probing side gives, or null after its last. */
  abstract @Nullable InternalRow fromProbes();

  /** Returns what a row of the table gives once all probes are done, or null for nothing. */
  abstract @Nullable InternalRow fromTable(UnsafeRow row, boolean matched);

  /**
   * Returns the next row of the probing side, or null. The table's cursor is before its matches.
   */
  final @Nullable UnsafeRow nextProbe() {
    if (!probes.hasNext()) {
      return null;
    }
    UnsafeRow probe = (UnsafeRow) probes.next();
    metrics.unsorted().add(1);
    if (codes.read(probe)) {
      table.seek(codes.code());
    } else {
      table.seekNothing();
    }
    return probe;
  }

  /** Moves the table's cursor to the probe's next match, and returns false if there is none. */
  final boolean nextMatch(UnsafeRow probe) {
    while (table.next()) {
      if (++checks % CHECKS_PER_KILL_CHECK == 0) {
        TaskContext.get().killTaskIfInterrupted();
      }
      if (check == null || check.eval(pair(table.row(), probe))) {
        return true;
      }
    }
    return false;
  }

  final JoinedRow pair(InternalRow built, InternalRow probe) {
    return buildsLeft ? pair.apply(built, probe) : pair.apply(probe, built);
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
    metrics.output().add(1);
    return result == null ? row : result.apply(row);
  }

  private @Nullable InternalRow advance() {
    InternalRow row = probing ? fromProbes() : null;
    probing = row != null;
    BufferedRows built = table.rows();
    for (; row == null && leftover != 0; leftover = built.after(leftover)) {
      row = fromTable(built.rowAt(leftover), built.isMatched(leftover));
    }
    if (row == null) {
      table.free();
    }
    return row;
  }
}
