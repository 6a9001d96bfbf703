package io.busbar.sql.internal.key;

import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.BoundReference;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.UnsafeProjection;
import org.apache.spark.sql.types.IntegerType;
import org.jspecify.annotations.Nullable;

/** Reads the code of each row's key, in one task. See {@link KeyHash}. */
public final class KeyHashReader {
  /** Null where the code can be read straight from the row. */
  private final @Nullable UnsafeProjection projection;

  private final int position;
  private final boolean isInt;
  private long hash;

  /** Takes a code's expression, bound to the rows. */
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

  /** Returns false if the row's key can match nothing. */
  public boolean read(InternalRow row) {
    InternalRow holder = projection == null ? row : projection.apply(row);
    if (holder.isNullAt(position)) {
      return false;
    }
    hash = isInt ? holder.getInt(position) : holder.getLong(position);
    return true;
  }

  public long hash() {
    return hash;
  }
}
