package io.busbar.sql.internal.key;

import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.BoundReference;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.UnsafeProjection;
import org.apache.spark.sql.types.IntegerType;
import org.jspecify.annotations.Nullable;

/**
 * Computes the {@link KeyHash} of one row at a time. It is not thread-safe, so each task has its
 * own.
 */
public final class KeyHashReader {

  /**
   * Null if the hash is an {@code int} or {@code bigint} column, which is read straight from the
   * row.
   */
  private final @Nullable UnsafeProjection projection;

  private final int position;
  private final boolean isInt;
  private long hash;

  /**
   * Creates a reader.
   *
   * @param bound the expression of the hash, bound to the rows' columns
   */
  public KeyHashReader(Expression bound) {
    if (KeyHash.withoutWidening(bound) instanceof BoundReference column
        && column.dataType().defaultSize() >= Integer.BYTES) {
      projection = null;
      position = column.ordinal();
      isInt = column.dataType() instanceof IntegerType;
    } else {
      projection = UnsafeProjection.create(bound);
      position = 0;
      isInt = false;
    }
  }

  /**
   * Computes the hash of a row. Returns false if it is null, which means that the key matches
   * nothing.
   */
  public boolean read(InternalRow row) {
    InternalRow holder = projection == null ? row : projection.apply(row);
    if (holder.isNullAt(position)) {
      return false;
    }
    hash = isInt ? holder.getInt(position) : holder.getLong(position);
    return true;
  }

  /** Returns the hash of the last row for which {@link #read} returned true. */
  public long hash() {
    return hash;
  }
}
