package io.busbar.sql.internal.rules.join;

import java.util.stream.IntStream;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;
import org.jspecify.annotations.Nullable;
import scala.collection.Iterator;

/** The rows of an inner or outer join. */
final class MatchedPairs extends Matches {
  private final boolean keepsProbes;
  private final boolean keepsBuilt;
  private final InternalRow noProbe;
  private final InternalRow noBuilt;
  private @Nullable UnsafeRow probe;
  private boolean matched;

  MatchedPairs(
      JoinSpec spec,
      boolean buildsLeft,
      RowTable table,
      Iterator<InternalRow> probes,
      JoinMetrics metrics) {
    super(spec, buildsLeft, table, probes, metrics);
    keepsProbes = kind.keepsUnmatched(!buildsLeft);
    keepsBuilt = kind.keepsUnmatched(buildsLeft);
    noProbe = nulls(spec.side(!buildsLeft).columns());
    noBuilt = nulls(spec.side(buildsLeft).columns());
  }

  @Override
  @Nullable InternalRow fromProbes() {
    while (true) {
      if (probe != null && nextMatch(probe)) {
        matched = true;
        if (keepsBuilt) {
          table.markRow();
        }
        return pair(table.row(), probe);
      }
      if (probe != null && keepsProbes && !matched) {
        matched = true;
        return pair(noBuilt, probe);
      }
      probe = nextProbe();
      matched = false;
      if (probe == null) {
        return null;
      }
    }
  }

  @Override
  @Nullable InternalRow fromTable(UnsafeRow row, boolean hasMatch) {
    return hasMatch ? null : pair(row, noProbe);
  }

  /** Unsafe like all the others, so that calls on a pair's halves stay inlined. */
  private static UnsafeRow nulls(int columns) {
    UnsafeRow row =
        UnsafeRow.createFromByteArray(
            UnsafeRow.calculateBitSetWidthInBytes(columns) + Long.BYTES * columns, columns);
    IntStream.range(0, columns).forEach(row::setNullAt);
    return row;
  }
}
