package io.busbar.sql.internal.join;

import io.busbar.sql.internal.memory.TaskMemoryReservation;
import io.busbar.sql.internal.rows.RowStore;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;
import org.jspecify.annotations.Nullable;
import scala.collection.AbstractIterator;
import scala.collection.Iterator;

/**
 * One input of a hash join, whose first rows are copied into a {@link RowStore} while the join
 * finds out which input is the smaller.
 */
final class BufferedInput {
  private static final int BYTES_PER_READ = 8 << 10;

  private final Iterator<InternalRow> input;
  private final RowStore rows;
  private boolean complete;

  /** The row that was taken from the input when the store had no memory for it. */
  private @Nullable UnsafeRow overflowRow;

  /** The input must consist of {@code UnsafeRow}s. */
  BufferedInput(Iterator<InternalRow> input, int columns, TaskMemoryReservation memory) {
    this.input = input;
    rows = new RowStore(columns, memory);
  }

  /**
   * Buffers about 8 KiB more. Returns false if the input has ended or memory has run out, and must
   * then not be called again.
   */
  boolean readMore() {
    for (long goal = rows.bytes() + BYTES_PER_READ; rows.bytes() < goal; ) {
      if (!input.hasNext()) {
        complete = true;
        return false;
      }
      UnsafeRow next = (UnsafeRow) input.next();
      if (!rows.append(next)) {
        overflowRow = next.copy();
        return false;
      }
    }
    return true;
  }

  /** Returns whether the whole input is in {@link #rows}. */
  boolean isComplete() {
    return complete;
  }

  RowStore rows() {
    return rows;
  }

  /**
   * Returns the whole input in its order, buffered or not, and frees each page once it has been
   * read.
   */
  Iterator<InternalRow> drain() {
    return new AbstractIterator<>() {
      private long address = rows.first();

      @Override
      public boolean hasNext() {
        return address != 0 || overflowRow != null || (!complete && input.hasNext());
      }

      @Override
      public InternalRow next() {
        if (address != 0) {
          InternalRow next = rows.rowAt(address);
          address = rows.afterAndRelease(address);
          return next;
        }
        InternalRow next = overflowRow != null ? overflowRow : input.next();
        overflowRow = null;
        return next;
      }
    };
  }
}
