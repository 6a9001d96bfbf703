package io.busbar.sql.internal.rows;

import io.busbar.sql.internal.key.KeyHash;
import io.busbar.sql.internal.key.KeyHashReader;
import io.busbar.sql.internal.memory.TaskMemoryReservation;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;
import org.jspecify.annotations.Nullable;

/**
 * Finds buffered rows by their keys' codes. Each code has one slot, so a frequent key slows no
 * other. The slot names the last of a ring of that code's rows, which are in the order of arrival.
 */
public final class RowHashTable {
  private static final long MAX_SLOTS = 1 << 29;
  private static final long EMPTIED = -1;

  private final RowStore rows;
  private final TaskMemoryReservation memory;
  private final int shift;

  /** A code and an address for each slot. The address 0 marks a free one. */
  private long[] slots;

  // The cursor.
  private int slot;
  private long last;
  private long previous;
  private long current;
  private boolean hasMore;

  private RowHashTable(RowStore rows, int slotCount, TaskMemoryReservation memory) {
    this.rows = rows;
    this.memory = memory;
    slots = new long[2 * slotCount];
    shift = Long.SIZE - Integer.numberOfTrailingZeros(slotCount);
  }

  /** Returns null if there is no memory for the table. */
  public static @Nullable RowHashTable build(
      RowStore rows, KeyHashReader keyReader, TaskMemoryReservation memory) {
    long slotCount = 2 * Long.highestOneBit(rows.count() * 3 / 2 + 1);
    if (slotCount > MAX_SLOTS || !memory.acquire(slotCount * 2 * Long.BYTES)) {
      return null;
    }
    var table = new RowHashTable(rows, (int) slotCount, memory);
    for (long address = rows.first(); address != 0; address = rows.after(address)) {
      if (keyReader.read(rows.rowAt(address))) {
        table.insert(keyReader.hash(), address);
      }
    }
    return table;
  }

  public RowStore rows() {
    return rows;
  }

  /** Puts the cursor before the rows of a code. */
  public void seek(long keyHash) {
    slot = slotOf(keyHash);
    current = last = slots[slot + 1];
    hasMore = last > 0;
  }

  /** Puts the cursor after all rows. */
  public void seekNothing() {
    hasMore = false;
  }

  /** Moves the cursor to the next row, and returns false if there is none. */
  public boolean next() {
    if (!hasMore) {
      return false;
    }
    previous = current;
    current = rows.link(previous);
    hasMore = current != last;
    return true;
  }

  public UnsafeRow row() {
    return rows.rowAt(current);
  }

  public void markMatched() {
    rows.setMatched(current);
  }

  /** Hides the cursor's row from later searches. */
  public void removeRow() {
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

  public void free() {
    slots = new long[0];
    hasMore = false;
    rows.clear();
    memory.releaseAll();
  }

  private void insert(long keyHash, long address) {
    int index = slotOf(keyHash);
    long tail = slots[index + 1];
    if (tail == 0) {
      rows.setLink(address, address);
    } else {
      rows.setLink(address, rows.link(tail));
      rows.setLink(tail, address);
    }
    slots[index] = keyHash;
    slots[index + 1] = address;
  }

  private int slotOf(long keyHash) {
    int index = 2 * (int) (KeyHash.mix(keyHash) >>> shift);
    while (slots[index] != keyHash && slots[index + 1] != 0) {
      index = (index + 2) & (slots.length - 1);
    }
    return index;
  }
}
