package io.busbar.sql.internal.rows;

import org.apache.spark.sql.catalyst.expressions.UnsafeRow;
import org.jspecify.annotations.Nullable;

/** A sequence of rows that is read once. */
public interface RowSource {
  /** Returns the next row, which is valid until the next call, or null after the last. */
  @Nullable UnsafeRow next();
}
