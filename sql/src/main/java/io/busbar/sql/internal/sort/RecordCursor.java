package io.busbar.sql.internal.sort;

import io.busbar.sql.internal.key.NormalizedKey;
import io.busbar.sql.internal.rows.RowStore;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;
import org.apache.spark.unsafe.Platform;

/**
 * Moves through records, each a {@link NormalizedKey} followed by a row, as in a {@link RowStore}.
 * The current record is valid until the next move.
 */
public abstract class RecordCursor {
  byte[] page = {};

  /** As {@link Platform} counts it. */
  long keyOffset;

  int keyLength;
  int rowLength;

  /** Moves to the next record, and returns false if there is none. */
  public abstract boolean next();

  /** Points a row object at the current row, and returns it. */
  public final UnsafeRow row(UnsafeRow reused) {
    reused.pointTo(page, keyOffset + RowStore.padded(keyLength), rowLength);
    return reused;
  }

  /** Returns the array that holds the current key, from the index {@link #keyStart} on. */
  public final byte[] page() {
    return page;
  }

  public final int keyStart() {
    return (int) (keyOffset - Platform.BYTE_ARRAY_OFFSET);
  }

  public final int keyLength() {
    return keyLength;
  }

  /** Compares the current keys of two cursors. */
  final int compareTo(RecordCursor other) {
    for (int at = 0, end = Math.min(keyLength, other.keyLength); at < end; at += Long.BYTES) {
      long word = NormalizedKey.word(page, keyOffset + at);
      long otherWord = NormalizedKey.word(other.page, other.keyOffset + at);
      if (word != otherWord) {
        return Long.compareUnsigned(word, otherWord);
      }
    }
    return 0;
  }

  /** Moves to the record at which another cursor is. */
  final void moveTo(RecordCursor other) {
    if (page != other.page) { // Storing a reference costs a barrier of the garbage collector.
      page = other.page;
    }
    keyOffset = other.keyOffset;
    keyLength = other.keyLength;
    rowLength = other.rowLength;
  }
}
