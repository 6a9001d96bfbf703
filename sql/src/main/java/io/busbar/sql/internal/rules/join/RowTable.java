package io.busbar.sql.internal.rules.join;

import io.busbar.sql.internal.rules.plan.CodeReader;
import io.busbar.sql.internal.rules.plan.KeyCodes;
import io.busbar.sql.internal.rules.plan.TaskHeap;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;
import org.jspecify.annotations.Nullable;

/**
 * Finds buffered rows by their keys' codes. Each code has one slot, so a frequent key slows no
 * other. The slot names the last of a ring of that code's rows, which are in the order of arrival.
 */
final class RowTable {
  private static final long MAX_SLOTS = 1 << 29;
  private static final long EMPTIED = -1;

  private final BufferedRows rows;
  private final TaskHeap heap;
  private final int shift;

  /** A code and an address for each slot. The address 0 marks a free one. */
  private long[] slots;

  // The cursor.
  private int slot;
  private long last;
  private long previous;
  private long current;
  private boolean more;

  private RowTable(BufferedRows rows, int slotCount, TaskHeap heap) {
    this.rows = rows;
    this.heap = heap;
    slots = new long[2 * slotCount];
    shift = Long.SIZE - Integer.numberOfTrailingZeros(slotCount);
  }

  /** Returns null if there is no memory for the table. */
  static @Nullable RowTable of(BufferedRows rows, CodeReader codes, TaskHeap heap) {
    long slotCount = 2 * Long.highestOneBit(rows.count() * 3 / 2 + 1);
    if (slotCount > MAX_SLOTS || !heap.acquire(slotCount * 2 * Long.BYTES)) {
      return null;
    }
    var table = new RowTable(rows, (int) slotCount, heap);
    for (long address = rows.first(); address != 0; address = rows.after(address)) {
      if (codes.read(rows.rowAt(address))) {
        table.insert(codes.code(), address);
      }
    }
    return table;
  }

  BufferedRows rows() {
    return rows;
  }

  /** Puts the cursor before the rows of a code. */
  void seek(long code) {
    slot = slotOf(code);
    current = last = slots[slot + 1];
    more = last > 0;
  }

  /** Puts the cursor after all rows. */
  void seekNothing() {
    more = false;
  }

  /** Moves the cursor to the next row, and returns false if there is none. */
  boolean next() {
    if (!more) {
      return false;
    }
    previous = current;
    current = rows.link(previous);
    more = current != last;
    return true;
  }

  UnsafeRow row() {
    return rows.rowAt(current);
  }

  void markRow() {
    rows.setMatched(current);
  }

  /** Hides the cursor's row from later searches. */
  void removeRow() {
    if (current == previous) {
      slots[slot + 1] = EMPTIED;
      return;
    }
    rows.setLink(previous, rows.link(current));
    if (current == last) {
      slots[slot + 1] = previous;
    }
    current = previous;
  }

  void free() {
    slots = new long[0];
    more = false;
    rows.clear();
    heap.releaseAll();
  }

  private void insert(long code, long address) {
    int at = slotOf(code);
    long tail = slots[at + 1];
    if (tail == 0) {
      rows.setLink(address, address);
    } else {
      rows.setLink(address, rows.link(tail));
      rows.setLink(tail, address);
    }
    slots[at] = code;
    slots[at + 1] = address;
  }

  private int slotOf(long code) {
    int at = 2 * (int) (KeyCodes.spread(code) >>> shift);
    while (slots[at] != code && slots[at + 1] != 0) {
      at = (at + 2) & (slots.length - 1);
    }
    return at;
  }
}
