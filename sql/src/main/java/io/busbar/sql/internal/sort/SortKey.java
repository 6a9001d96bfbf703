package io.busbar.sql.internal.sort;

import io.busbar.sql.internal.key.NormalizedKey;
import io.busbar.sql.internal.rows.ProjectionFactory;
import java.io.Serializable;
import java.util.List;
import java.util.function.UnaryOperator;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;
import org.jspecify.annotations.Nullable;

/**
 * What to sort by.
 *
 * @param projection computes a row of the key's columns; null if they are columns of the input
 * @param nullsDisplace see {@link ExternalSorter#ExternalSorter}
 */
public record SortKey(
    @Nullable ProjectionFactory projection,
    List<NormalizedKey.Column> columns,
    boolean nullsDisplace)
    implements Serializable {
  /** Returns the function that gives the row to which the {@link #columns} refer. */
  public UnaryOperator<UnsafeRow> newReader() {
    if (projection == null) {
      return UnaryOperator.identity();
    }
    return projection.create()::apply;
  }
}
