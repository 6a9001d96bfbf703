package io.busbar.sql.internal.rows;

import io.busbar.sql.internal.key.KeyHash;
import io.busbar.sql.internal.key.KeyHashReader;
import io.busbar.sql.internal.memory.MemoryBudget;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;
import org.jspecify.annotations.Nullable;

/**
 * A multimap from key hashes to the rows of a {@link RowStore}. It is built at once or row by row,
 * and read through a cursor:
 *
 * <pre>{@code
 * for (table.seek(hash); table.next(); ) {
 *   use(table.row());
 * }
 * }</pre>
 *
 * <p>It uses open addressing with linear probing. Each distinct hash has one slot, so a frequent
 * key does not lengthen the search for any other. The rows of a hash form a circular linked list in
 * their order of arrival, and the slot points to the last of them. Keys are not compared: the
 * caller does that where different keys may share a hash.
 */
public final class RowHashTable {
  private static final long MAX_SLOTS = 1 << 29;
  private static final int FIRST_SLOTS = 16;
  private static final long SLOT_BYTES = 2 * Long.BYTES;

  /**
   * The address in a slot whose rows have all been removed. Unlike a free slot, it does not end a
   * search.
   */
  private static final long EMPTIED = -1;

  private final RowStore rows;
  private final MemoryBudget memory;
  private int shift;
  private int usedSlots;

  /**
   * Two entries for each slot: a hash, and the address of its last row. The address 0 marks a free
   * slot.
   */
  private long[] slots;

  // The cursor.
  private int slot;
  private long last;
  private long previous;
  private long current;
  private boolean hasMore;

  private RowHashTable(RowStore rows, int slotCount, MemoryBudget memory) {
    this.rows = rows;
    this.memory = memory;
    slots = new long[2 * slotCount];
    shift = Long.SIZE - Integer.numberOfTrailingZeros(slotCount);
  }

  /**
   * Indexes all rows whose key hash is not null. Returns null if there is no memory for the table.
   */
  public static @Nullable RowHashTable build(
      RowStore rows, KeyHashReader keyReader, MemoryBudget memory) {
    long slotCount = 2 * Long.highestOneBit(rows.count() * 3 / 2 + 1);
    if (slotCount > MAX_SLOTS || !memory.acquire(slotCount * SLOT_BYTES)) {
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

  /** Returns a table without rows, or null if there is no memory for it. */
  public static @Nullable RowHashTable empty(RowStore rows, MemoryBudget memory) {
    return memory.acquire(FIRST_SLOTS * SLOT_BYTES)
        ? new RowHashTable(rows, FIRST_SLOTS, memory)
        : null;
  }

  /**
   * Indexes one more row, and grows if need be. Returns false, and changes nothing, if there is no
   * memory for that. It moves the cursor.
   */
  public boolean add(long keyHash, long address) {
    if (4L * usedSlots >= slots.length && !grow()) {
      return false;
    }
    insert(keyHash, address);
    return true;
  }

  public RowStore rows() {
    return rows;
  }

  /** Puts the cursor before the first row with a hash. */
  public void seek(long keyHash) {
    slot = slotOf(keyHash);
    current = last = slots[slot + 1];
    hasMore = last > 0;
  }

  /** Makes {@link #next} return false, as it must for a null key. */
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

  /** Returns the address of the row at the cursor. */
  public long address() {
    return current;
  }

  /** Returns the row at the cursor. The object is reused. */
  public UnsafeRow row() {
    return rows.rowAt(current);
  }

  /** Sets the mark that {@link RowStore#isMarked} returns for the row at the cursor. */
  public void markMatched() {
    rows.mark(current);
  }

  /**
   * Hides the row at the cursor from later searches. It stays in the store, and {@link #next} goes
   * on to the row after it.
   */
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

  /** Drops the table and its rows, and releases the whole reservation. */
  public void free() {
    slots = new long[0];
    hasMore = false;
    rows.clear();
    memory.releaseAll();
  }

  /** Drops the table and releases its memory, but keeps the rows. */
  public void freeIndex() {
    memory.release(slots.length / 2 * SLOT_BYTES);
    slots = new long[0];
    hasMore = false;
  }

  /** Doubles the slots, so that at most half are used. */
  private boolean grow() {
    long[] old = slots;
    if (old.length > MAX_SLOTS || !memory.acquire(old.length * SLOT_BYTES)) {
      return false;
    }
    slots = new long[2 * old.length];
    shift--;
    for (int from = 0; from < old.length; from += 2) {
      if (old[from + 1] != 0) {
        int to = slotOf(old[from]);
        slots[to] = old[from];
        slots[to + 1] = old[from + 1];
      }
    }
    memory.release(old.length / 2 * SLOT_BYTES);
    return true;
  }

  private void insert(long keyHash, long address) {
    int index = slotOf(keyHash);
    long tail = slots[index + 1];
    if (tail <= 0) {
      usedSlots += tail == 0 ? 1 : 0;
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
