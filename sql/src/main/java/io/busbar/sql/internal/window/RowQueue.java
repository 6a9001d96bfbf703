package io.busbar.sql.internal.window;

import io.busbar.sql.internal.key.NormalizedKey;
import io.busbar.sql.internal.rows.RowSource;
import io.busbar.sql.internal.rows.RowStore;
import io.busbar.sql.internal.sort.ExternalSorter;
import io.busbar.sql.internal.sort.RecordCursor;
import io.busbar.sql.internal.sort.SorterContext;
import java.util.Arrays;
import java.util.List;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;
import org.apache.spark.unsafe.Platform;
import org.jspecify.annotations.Nullable;

/**
 * Holds rows in their order, in rounds: some are added, and then all are read. The first ones go to
 * a small buffer. The rest go to an {@link ExternalSorter} with an empty key, which takes its
 * memory from Spark and spills.
 */
final class RowQueue implements RowSource {
  private static final int MAX_BUFFER_BYTES = 256 << 10;
  private static final int HEADER_BYTES = Long.BYTES;

  private final SorterContext context;
  private final NormalizedKey noKey = new NormalizedKey(List.of());
  private final UnsafeRow row;
  private byte[] buffer = new byte[1 << 10];
  private int position;
  private int limit;
  private @Nullable ExternalSorter overflow;
  private @Nullable RecordCursor overflowRows;

  RowQueue(int columns, SorterContext context) {
    this.context = context;
    row = new UnsafeRow(columns);
  }

  void add(UnsafeRow next) {
    long end = limit + HEADER_BYTES + RowStore.padded(next.getSizeInBytes());
    if (overflow == null && end <= MAX_BUFFER_BYTES) {
      if (end > buffer.length) {
        buffer = Arrays.copyOf(buffer, (int) Math.min(MAX_BUFFER_BYTES, 2 * end));
      }
      Platform.putInt(buffer, (long) Platform.BYTE_ARRAY_OFFSET + limit, next.getSizeInBytes());
      next.writeToMemory(buffer, (long) Platform.BYTE_ARRAY_OFFSET + limit + HEADER_BYTES);
      limit = (int) end;
      return;
    }
    if (overflow == null) {
      overflow = new ExternalSorter(context, false);
    }
    overflow.insert(noKey, next);
  }

  /** After it has returned null, the queue is empty and takes rows again. */
  @Override
  public @Nullable UnsafeRow next() {
    if (position < limit) {
      long offset = (long) Platform.BYTE_ARRAY_OFFSET + position;
      row.pointTo(buffer, offset + HEADER_BYTES, Platform.getInt(buffer, offset));
      position += HEADER_BYTES + (int) RowStore.padded(row.getSizeInBytes());
      return row;
    }
    if (overflow != null) {
      overflowRows = overflowRows == null ? overflow.sorted() : overflowRows;
      if (overflowRows.next()) {
        return overflowRows.row(row);
      }
      overflow = null;
      overflowRows = null;
    }
    position = limit = 0;
    return null;
  }
}
