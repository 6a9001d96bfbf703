package io.busbar.sql.internal.join;

import io.busbar.sql.internal.rows.RowHashTable;
import java.util.stream.IntStream;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;
import org.jspecify.annotations.Nullable;
import scala.collection.Iterator;

/** The probe phase of an inner or outer join, which outputs pairs of rows. */
final class InnerOuterJoinIterator extends HashJoinIterator {
  private final boolean keepsUnmatchedProbeRows;
  private final boolean keepsUnmatchedBuildRows;
  private final InternalRow nullProbeRow;
  private final InternalRow nullBuildRow;
  private @Nullable UnsafeRow probe;
  private boolean matched;

  InnerOuterJoinIterator(
      JoinSpec spec,
      boolean buildsLeft,
      RowHashTable table,
      Iterator<InternalRow> probeRows,
      JoinMetrics metrics) {
    super(spec, buildsLeft, table, probeRows, metrics);
    keepsUnmatchedProbeRows = kind.keepsUnmatched(!buildsLeft);
    keepsUnmatchedBuildRows = kind.keepsUnmatched(buildsLeft);
    nullProbeRow = nulls(spec.side(!buildsLeft).columns());
    nullBuildRow = nulls(spec.side(buildsLeft).columns());
  }

  @Override
  @Nullable InternalRow nextFromProbeSide() {
    while (true) {
      if (probe != null && nextMatch(probe)) {
        matched = true;
        if (keepsUnmatchedBuildRows) {
          table.markMatched();
        }
        return pair(table.row(), probe);
      }
      if (probe != null && keepsUnmatchedProbeRows && !matched) {
        matched = true;
        return pair(nullBuildRow, probe);
      }
      probe = nextProbe();
      matched = false;
      if (probe == null) {
        return null;
      }
    }
  }

  @Override
  @Nullable InternalRow outputForBuildRow(UnsafeRow row, boolean hasMatch) {
    return hasMatch ? null : pair(row, nullProbeRow);
  }

  /**
   * Returns a row of nulls. It is an {@code UnsafeRow} like all the others, so that the calls in
   * {@code JoinedRow} stay monomorphic and are inlined.
   */
  private static UnsafeRow nulls(int columns) {
    UnsafeRow row =
        UnsafeRow.createFromByteArray(
            UnsafeRow.calculateBitSetWidthInBytes(columns) + Long.BYTES * columns, columns);
    IntStream.range(0, columns).forEach(row::setNullAt);
    return row;
  }
}
