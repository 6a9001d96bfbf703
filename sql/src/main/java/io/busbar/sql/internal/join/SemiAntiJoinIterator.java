package io.busbar.sql.internal.join;

import io.busbar.sql.internal.rows.RowHashTable;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.GenericInternalRow;
import org.apache.spark.sql.catalyst.expressions.JoinedRow;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;
import org.jspecify.annotations.Nullable;
import scala.collection.Iterator;

/** The probe phase of a semi, anti or existence join, which outputs each left row at most once. */
final class SemiAntiJoinIterator extends HashJoinIterator {
  private final InternalRow exists = new GenericInternalRow(1);
  private final JoinedRow withExists = new JoinedRow();

  SemiAntiJoinIterator(
      JoinSpec spec,
      boolean buildsLeft,
      RowHashTable table,
      Iterator<InternalRow> probeRows,
      JoinMetrics metrics) {
    super(spec, buildsLeft, table, probeRows, metrics);
  }

  @Override
  @Nullable InternalRow nextFromProbeSide() {
    for (UnsafeRow probe = nextProbe(); probe != null; probe = nextProbe()) {
      if (buildsLeft) {
        // A left row needs only one match, so it leaves the table. That keeps the time linear for
        // a key that is frequent on both sides.
        while (nextMatch(probe)) {
          table.markMatched();
          table.removeRow();
        }
      } else {
        InternalRow row = outputFor(probe, nextMatch(probe));
        if (row != null) {
          return row;
        }
      }
    }
    return null;
  }

  @Override
  @Nullable InternalRow outputForBuildRow(UnsafeRow row, boolean matched) {
    return outputFor(row, matched);
  }

  private @Nullable InternalRow outputFor(UnsafeRow left, boolean matched) {
    if (kind == JoinKind.EXISTENCE) {
      exists.setBoolean(0, matched);
      return withExists.apply(left, exists);
    }
    return matched == (kind == JoinKind.SEMI) ? left : null;
  }
}
