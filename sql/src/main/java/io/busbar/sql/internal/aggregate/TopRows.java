package io.busbar.sql.internal.aggregate;

import io.busbar.sql.internal.key.NormalizedKey;
import io.busbar.sql.internal.rows.RowOperator;
import io.busbar.sql.internal.rows.RowSource;
import io.busbar.sql.internal.rows.SingleRow;
import io.busbar.sql.internal.sort.ExternalSorter;
import io.busbar.sql.internal.sort.OperatorFactory;
import io.busbar.sql.internal.sort.SortKey;
import io.busbar.sql.internal.sort.SorterContext;
import java.util.function.UnaryOperator;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;
import org.jspecify.annotations.Nullable;

/**
 * Returns the rows of each group whose rank is within a limit, as for {@code row_number() <= k},
 * sorted by group and rank. For a small limit on {@code row_number}, it keeps only each group's
 * best rows so far, in a {@link GroupTable}.
 */
public final class TopRows implements RowOperator {
  /** The window function that gives the rank. */
  public enum Ranking {
    ROW_NUMBER,
    RANK,
    DENSE_RANK
  }

  /**
   * What a task needs to know of the limit.
   *
   * @param key the columns of the group, and then those of the order within it
   * @param bypassReducers see {@link Bypass#Bypass}
   */
  public record Factory(
      SortKey key, int groupColumns, int columns, Ranking ranking, int limit, int bypassReducers)
      implements OperatorFactory {
    @Override
    public RowOperator create(SorterContext context) {
      return new TopRows(this, context);
    }
  }

  /** Each row is compared with all that its group keeps. */
  private static final int MAX_HASHED_LIMIT = 16;

  private final Factory spec;
  private final UnaryOperator<UnsafeRow> keyColumns;
  private final NormalizedKey key;
  private final Bypass bypass;
  private final ExternalSorter sorter;
  private final GroupTable table;
  private final SingleRow bypassed = new SingleRow();

  private TopRows(Factory spec, SorterContext context) {
    this.spec = spec;
    keyColumns = spec.key.newReader();
    key = new NormalizedKey(spec.key.columns());
    bypass = new Bypass(spec.bypassReducers);
    sorter = new ExternalSorter(context, false);
    table =
        new GroupTable(
            sorter, key, spec.ranking == Ranking.ROW_NUMBER && spec.limit <= MAX_HASHED_LIMIT);
  }

  @Override
  public @Nullable RowSource add(UnsafeRow row) {
    UnsafeRow columns = keyColumns.apply(row);
    key.encode(columns, spec.groupColumns);
    if (bypass.takes(key)) {
      return bypassed.of(row);
    }
    int groupBytes = key.length();
    key.appendColumns(columns, spec.groupColumns, key.columns());
    table.endKey(groupBytes);
    if (!table.seek() || !addToTable(row)) {
      sorter.insert(key, row);
    }
    return null;
  }

  @Override
  public RowSource finish() {
    table.close();
    var cursor = new GroupCursor(sorter.sorted());
    var output = new UnsafeRow(spec.columns);
    return new RowSource() {
      private long position;
      private long rank;

      @Override
      public @Nullable UnsafeRow next() {
        while (cursor.next()) {
          position = cursor.startsGroup() ? 1 : position + 1;
          if (position == 1 || spec.ranking == Ranking.ROW_NUMBER) {
            rank = position;
          } else if (!cursor.tiesWithPrevious()) {
            rank = spec.ranking == Ranking.RANK ? position : rank + 1;
          }
          if (rank <= spec.limit) {
            return cursor.row(output);
          }
        }
        return null;
      }
    };
  }

  /** Of rows that tie, the earlier ranks first, as in a stable sort. */
  private boolean addToTable(UnsafeRow row) {
    int kept = 0;
    long worst = 0;
    for (long address = table.next(); address != 0; address = table.next()) {
      if (kept++ == 0 || table.compare(address, worst) >= 0) {
        worst = address;
      }
    }
    if (kept < spec.limit) {
      return table.add(row);
    }
    return table.compareWithKey(worst) <= 0
        || (spec.limit == 1 ? table.replaceOnly(worst, row) : table.replace(worst, row));
  }
}
