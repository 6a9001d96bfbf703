package io.busbar.sql.internal.rules.join;

import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.GenericInternalRow;
import org.apache.spark.sql.catalyst.expressions.JoinedRow;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;
import org.jspecify.annotations.Nullable;
import scala.collection.Iterator;

/** The rows of a semi, anti or existence join, which gives each left row at most once. */
final class MatchedLeftRows extends Matches {
  private final InternalRow exists = new GenericInternalRow(1);
  private final JoinedRow withExists = new JoinedRow();

  MatchedLeftRows(
      JoinSpec spec,
      boolean buildsLeft,
      RowTable table,
      Iterator<InternalRow> probes,
      JoinMetrics metrics) {
    super(spec, buildsLeft, table, probes, metrics);
  }

  @Override
  @Nullable InternalRow fromProbes() {
    for (UnsafeRow probe = nextProbe(); probe != null; probe = nextProbe()) {
      if (buildsLeft) {
        // Left rows need one match each, so a key that is frequent on both sides stays linear.
        while (nextMatch(probe)) {
          table.markRow();
          table.removeRow();
        }
      } else {
        InternalRow row = outcome(probe, nextMatch(probe));
        if (row != null) {
          return row;
        }
      }
    }
    return null;
  }

  @Override
  @Nullable InternalRow fromTable(UnsafeRow row, boolean matched) {
    return outcome(row, matched);
  }

  private @Nullable InternalRow outcome(UnsafeRow left, boolean matched) {
    if (kind == JoinKind.EXISTENCE) {
      exists.setBoolean(0, matched);
      return withExists.apply(left, exists);
    }
    return matched == (kind == JoinKind.SEMI) ? left : null;
  }
}
