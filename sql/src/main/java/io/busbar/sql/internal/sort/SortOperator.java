package io.busbar.sql.internal.sort;

import io.busbar.sql.internal.key.NormalizedKey;
import io.busbar.sql.internal.rows.RowOperator;
import io.busbar.sql.internal.rows.RowSource;
import java.util.function.UnaryOperator;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;
import org.jspecify.annotations.Nullable;

/** Returns its rows by a key. */
public final class SortOperator implements RowOperator {
  /** {@code columns} is the number of the rows' columns. */
  public record Factory(SortKey key, int columns) implements OperatorFactory {
    @Override
    public RowOperator create(SorterContext context) {
      return new SortOperator(this, context);
    }
  }

  private final UnaryOperator<UnsafeRow> keyColumns;
  private final NormalizedKey key;
  private final ExternalSorter sorter;
  private final UnsafeRow output;

  private SortOperator(Factory spec, SorterContext context) {
    keyColumns = spec.key.newReader();
    key = new NormalizedKey(spec.key.columns());
    sorter = new ExternalSorter(context, spec.key.nullsDisplace());
    output = new UnsafeRow(spec.columns);
  }

  @Override
  public @Nullable RowSource add(UnsafeRow row) {
    key.encode(keyColumns.apply(row));
    sorter.insert(key, row);
    return null;
  }

  @Override
  public RowSource finish() {
    RecordCursor sorted = sorter.sorted();
    return () -> sorted.next() ? sorted.row(output) : null;
  }
}
