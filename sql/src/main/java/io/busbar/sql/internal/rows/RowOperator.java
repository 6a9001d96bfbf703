package io.busbar.sql.internal.rows;

import org.apache.spark.sql.catalyst.expressions.UnsafeRow;
import org.jspecify.annotations.Nullable;

/**
 * An operator that is given all rows of a partition, and returns most of its output after the last.
 */
public interface RowOperator {
  /**
   * Takes a row, which is valid only during the call.
   *
   * @return the rows to output at once, which must be read before the next call; or null for none
   */
  @Nullable RowSource add(UnsafeRow row);

  /** Returns the rest of the output. */
  RowSource finish();
}
