package io.busbar.sql.internal.rows;

import org.apache.spark.sql.catalyst.expressions.UnsafeRow;
import org.jspecify.annotations.Nullable;

/** A reusable {@link RowSource} of one row. */
public final class SingleRow implements RowSource {
  private @Nullable UnsafeRow row;

  public SingleRow of(UnsafeRow only) {
    row = only;
    return this;
  }

  @Override
  public @Nullable UnsafeRow next() {
    UnsafeRow next = row;
    row = null;
    return next;
  }
}
