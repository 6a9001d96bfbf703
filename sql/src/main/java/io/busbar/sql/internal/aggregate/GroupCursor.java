package io.busbar.sql.internal.aggregate;

import io.busbar.sql.internal.key.NormalizedKey;
import io.busbar.sql.internal.sort.RecordCursor;
import java.util.Arrays;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;

/**
 * Moves through sorted records with the keys of a {@link GroupTable}, and finds where each group
 * starts.
 */
final class GroupCursor {
  private final RecordCursor records;
  private byte[] previous = new byte[64];
  private int previousLength;
  private int groupBytes;
  private boolean startsGroup;
  private boolean ties;

  GroupCursor(RecordCursor records) {
    this.records = records;
  }

  boolean next() {
    if (!records.next()) {
      return false;
    }
    int start = records.keyStart();
    int length = records.keyLength();
    groupBytes = GroupTable.groupBytes(records.page(), start + length);
    int difference =
        Arrays.mismatch(records.page(), start, start + length, previous, 0, previousLength);
    ties = difference < 0;
    startsGroup = previousLength == 0 || (!ties && difference < groupBytes);
    if (!ties) {
      if (length > previous.length) {
        previous = new byte[length];
      }
      System.arraycopy(records.page(), start, previous, 0, length);
      previousLength = length;
    }
    return true;
  }

  boolean startsGroup() {
    return startsGroup;
  }

  /** Returns whether the whole key equals that of the previous record. */
  boolean tiesWithPrevious() {
    return ties;
  }

  /** Returns the first byte after the group's key. */
  byte tag() {
    return previous[groupBytes];
  }

  /** Compares the group's key with the bytes of another {@link NormalizedKey}. */
  int compareGroupWith(byte[] other) {
    return Arrays.compareUnsigned(previous, 0, groupBytes, other, 0, other.length);
  }

  UnsafeRow row(UnsafeRow reused) {
    return records.row(reused);
  }
}
