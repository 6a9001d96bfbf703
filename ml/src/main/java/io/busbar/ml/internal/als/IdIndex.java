package io.busbar.ml.internal.als;

import java.util.Arrays;

/** A hash table that numbers ids from 0, in the order in which they are first seen. */
final class IdIndex {
  /** An upper bound on the memory for each id, in ints. */
  static final int INTS_PER_ID = 10;

  /**
   * Open addressing. An entry has an id in its high half, and its number plus one in its low half.
   */
  private long[] table = new long[16];

  private int[] ids = new int[8];
  private int count;

  static IdIndex of(int[] ids) {
    var idIndex = new IdIndex();
    Arrays.stream(ids).forEach(idIndex::numberOf);
    return idIndex;
  }

  /** Returns -1 for an id that has not been seen. */
  int find(int id) {
    return (int) table[slotOf(id)] - 1;
  }

  int numberOf(int id) {
    int slot = slotOf(id);
    if (table[slot] != 0) {
      return (int) table[slot] - 1;
    } else if (count == ids.length) {
      grow();
      slot = slotOf(id);
    }
    ids[count++] = id;
    table[slot] = (long) id << 32 | count;
    return count - 1;
  }

  /** Returns the ids, in the order of their numbers. */
  int[] ids() {
    return Arrays.copyOf(ids, count);
  }

  private int slotOf(int id) {
    int mask = table.length - 1;
    int slot = (id * 0x2c1b3c6d) >>> Integer.numberOfLeadingZeros(mask);
    while (table[slot] != 0 && (int) (table[slot] >> 32) != id) {
      slot = (slot + 1) & mask;
    }
    return slot;
  }

  private void grow() {
    ids = Arrays.copyOf(ids, 2 * count);
    table = new long[2 * ids.length];
    for (int number = 0; number < count; number++) {
      table[slotOf(ids[number])] = (long) ids[number] << 32 | (number + 1);
    }
  }
}
