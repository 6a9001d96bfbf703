package io.busbar.sql.internal.aggregate;

import static java.util.Objects.requireNonNull;

import io.busbar.sql.internal.key.NormalizedKey;
import io.busbar.sql.internal.rows.RowHashTable;
import io.busbar.sql.internal.rows.RowStore;
import io.busbar.sql.internal.sort.ExternalSorter;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.nio.ByteOrder;
import java.util.Arrays;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;
import org.apache.spark.unsafe.Platform;
import org.jspecify.annotations.Nullable;

/**
 * A hash index over the rows of an {@link ExternalSorter}, by which an operator keeps only a few
 * rows for each group and updates those in place.
 *
 * <p>The table closes for good when memory runs out, or when keys repeat so rarely that hashing
 * does not pay. Its rows then stay in the sorter, the operator inserts all further rows behind
 * them, and combines each group when it reads the sorted output. Either way a group sees its rows
 * in the order of the input, so the result does not depend on when the table closes.
 *
 * <p>A stored key has three parts, of which only the first is hashed:
 *
 * <pre>
 * | the group's key ... | what orders the rows of a group ... | the length of the group's key: 4 |
 * </pre>
 */
final class GroupTable {
  /**
   * The rows after which the table first checks that it pays. It does so again at each doubling.
   */
  private static final long FIRST_CHECK_ROWS = 1 << 14;

  /**
   * Beyond about this many groups, a search misses the processor's caches and costs more than
   * sorting.
   */
  private static final double MAX_PROFITABLE_GROUPS = 1 << 19;

  private static final long MIN_COMPACTED_BYTES = 256 << 10;

  private static final VarHandle INT =
      MethodHandles.byteArrayViewVarHandle(int[].class, ByteOrder.BIG_ENDIAN);

  private final ExternalSorter sorter;
  private final NormalizedKey key;
  private @Nullable RowHashTable index;
  private int groupBytes;
  private long hash;
  private long searches;
  private long insertions;
  private long nextCheck = FIRST_CHECK_ROWS;

  /** {@code key} is the object in which the operator encodes each row's key. */
  GroupTable(ExternalSorter sorter, NormalizedKey key, boolean open) {
    this.sorter = sorter;
    this.key = key;
    index = open ? RowHashTable.empty(sorter.rows(), sorter.memory()) : null;
    sorter.beforeSpill(this::close);
  }

  /**
   * Returns the length of the first part of a stored key, which ends at the index {@code keyEnd}.
   */
  static int groupBytes(byte[] page, int keyEnd) {
    return (int) INT.get(page, keyEnd - Integer.BYTES);
  }

  boolean isOpen() {
    return index != null;
  }

  /** Completes the key, whose first {@code groupKeyBytes} are those of its group. */
  void endKey(int groupKeyBytes) {
    groupBytes = groupKeyBytes;
    key.append(groupKeyBytes, Integer.BYTES);
  }

  /** Moves before the rows of the key's group. Returns false if the table is closed. */
  boolean seek() {
    if (index != null && ++searches == nextCheck) {
      closeUnlessProfitable();
    }
    if (index != null
        && sorter.deletedBytes() > Math.max(MIN_COMPACTED_BYTES, sorter.rows().bytes() / 2)) {
      compact();
    }
    if (index == null) {
      return false;
    }
    hash = key.hash(groupBytes);
    index.seek(hash);
    return true;
  }

  /**
   * Returns the address of the group's next row, in the order of their insertion, or 0 after the
   * last.
   */
  long next() {
    RowHashTable table = requireNonNull(index);
    while (table.next()) {
      long address = table.address();
      int start = keyStart(address);
      // No group's key is a prefix of another's, so the lengths need no comparison.
      if (sorter.rows().keyLength(address) > groupBytes
          && Arrays.equals(
              sorter.rows().page(address), start, start + groupBytes, key.bytes(), 0, groupBytes)) {
        return address;
      }
    }
    return 0;
  }

  UnsafeRow rowAt(long address, UnsafeRow reused) {
    return sorter.rows().pointAt(address, reused);
  }

  /** Compares a stored key with the current one. */
  int compareWithKey(long address) {
    int start = keyStart(address);
    return Arrays.compareUnsigned(
        sorter.rows().page(address),
        start,
        start + sorter.rows().keyLength(address),
        key.bytes(),
        0,
        key.length());
  }

  int compare(long address, long other) {
    RowStore rows = sorter.rows();
    int start = keyStart(address);
    int otherStart = keyStart(other);
    return Arrays.compareUnsigned(
        rows.page(address),
        start,
        start + rows.keyLength(address),
        rows.page(other),
        otherStart,
        otherStart + rows.keyLength(other));
  }

  /**
   * Adds a row to the group. Without the memory for that, it closes the table and returns false.
   */
  boolean add(UnsafeRow row) {
    insertions++;
    return append(row);
  }

  /** Like {@link #add}, and then removes another row of the group. */
  boolean replace(long address, UnsafeRow row) {
    if (!append(row)) {
      return false;
    }
    sorter.delete(address);
    if (index != null) {
      index.seek(hash);
      while (index.next() && index.address() != address) {}
      index.removeRow();
    }
    return true;
  }

  /**
   * Like {@link #replace}, for the only row of a group. That has no order to keep, so it may be
   * overwritten.
   */
  boolean replaceOnly(long address, UnsafeRow row) {
    return sorter.rows().overwrite(address, key, row) || replace(address, row);
  }

  void close() {
    if (index != null) {
      index.freeIndex();
      index = null;
    }
  }

  private boolean append(UnsafeRow row) {
    long address = sorter.tryInsert(key, row);
    if (address == 0 || !requireNonNull(index).add(hash, address)) {
      close();
    }
    return address != 0;
  }

  /**
   * Of n rows drawn from G groups, about n / 2G find their group in the table, while n is below G.
   */
  private void closeUnlessProfitable() {
    double found = 1 - (double) insertions / searches;
    if (found < Math.min(0.5, searches / (2 * MAX_PROFITABLE_GROUPS))) {
      close();
    }
    nextCheck *= 2;
  }

  private void compact() {
    close();
    sorter.compact();
    RowStore rows = sorter.rows();
    index = RowHashTable.empty(rows, sorter.memory());
    for (long address = rows.first();
        address != 0 && index != null;
        address = rows.after(address)) {
      byte[] page = rows.page(address);
      int length = groupBytes(page, keyStart(address) + rows.keyLength(address));
      if (!index.add(NormalizedKey.hash(page, RowStore.keyOffset(address), length), address)) {
        close();
      }
    }
  }

  private static int keyStart(long address) {
    return (int) RowStore.keyOffset(address) - Platform.BYTE_ARRAY_OFFSET;
  }
}
