package io.busbar.sql.internal.rows;

import io.busbar.sql.internal.memory.TaskMemoryReservation;
import java.util.Arrays;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;
import org.apache.spark.unsafe.Platform;

/**
 * An append-only store of {@code UnsafeRow}s in on-heap pages, whose memory is reserved from the
 * task.
 *
 * <p>A row is identified by its address: the page's number in the high 32 bits, and the offset in
 * the page in the low 32. No address is 0, so 0 means "no row". Each row has a header, and is
 * padded to a multiple of 8 bytes:
 *
 * <pre>
 * | length: 4 | matched flag: 4 | link to another row: 8 | the row ... |
 * </pre>
 *
 * <p>{@link RowHashTable} uses the link to chain the rows of a key, and an outer or semi join uses
 * the flag.
 */
public final class RowStore {
  private static final int MATCHED_OFFSET = 4;
  private static final int LINK_OFFSET = 8;
  private static final int HEADER_BYTES = 16;

  /**
   * Small enough that G1 never treats a page as a humongous object. Only a larger row gets a larger
   * page.
   */
  private static final int MAX_PAGE_BYTES = 256 << 10;

  private static final int MIN_PAGE_BYTES = 16 << 10;
  private static final byte[] FREED = new byte[0];

  private final TaskMemoryReservation memory;
  private final UnsafeRow reusedRow;
  private byte[][] pages = new byte[8][];
  private int[] usedBytes = new int[8];
  private int pageCount;
  private long count;
  private long bytes;

  public RowStore(int columns, TaskMemoryReservation memory) {

    this.memory = memory;
    reusedRow = new UnsafeRow(columns);
  }

  public long count() {
    return count;
  }

  /** Returns the bytes of all rows and their headers. */
  public long bytes() {
    return bytes;
  }

  /** Returns the address of the first row, or 0 if there is none. */
  public long first() {
    return pageCount == 0 ? 0 : Platform.BYTE_ARRAY_OFFSET;
  }

  /** Returns the address of the row that was appended next, or 0 after the last row. */
  public long after(long address) {
    int page = pageOf(address);
    long next = address + HEADER_BYTES + padded(Platform.getInt(pages[page], offsetOf(address)));
    if (offsetOf(next) - Platform.BYTE_ARRAY_OFFSET < usedBytes[page]) {
      return next;
    }
    return page + 1 == pageCount ? 0 : ((long) (page + 1) << 32) + Platform.BYTE_ARRAY_OFFSET;
  }

  private static long offsetOf(long address) {
    return address & 0xFFFFFFFFL;
  }

  /** Returns the row at an address. Each call returns the same object, pointed at another row. */
  public UnsafeRow rowAt(long address) {
    byte[] page = pages[pageOf(address)];
    reusedRow.pointTo(
        page, offsetOf(address) + HEADER_BYTES, Platform.getInt(page, offsetOf(address)));
    return reusedRow;
  }

  long link(long address) {
    return Platform.getLong(pages[pageOf(address)], offsetOf(address) + LINK_OFFSET);
  }

  void setLink(long address, long next) {
    Platform.putLong(pages[pageOf(address)], offsetOf(address) + LINK_OFFSET, next);
  }

  public boolean isMatched(long address) {
    return Platform.getBoolean(pages[pageOf(address)], offsetOf(address) + MATCHED_OFFSET);
  }

  void setMatched(long address) {
    Platform.putBoolean(pages[pageOf(address)], offsetOf(address) + MATCHED_OFFSET, true);
  }

  /**
   * Like {@link #after}, for reading the rows one last time: it frees the row's page if no further
   * row is on it. A row that {@link #rowAt} has already returned stays readable.
   */
  public long afterAndRelease(long address) {
    int page = pageOf(address);
    long next = after(address);
    if (next == 0 || pageOf(next) != page) {
      memory.release(pages[page].length);
      pages[page] = FREED;
    }
    return next;
  }

  /** Drops the pages. The caller releases their reservation. */
  void clear() {
    Arrays.fill(pages, FREED);
    pageCount = 0;
  }

  /**
   * Copies a row into the store. Returns false, and changes nothing, if there is no memory for it.
   */
  public boolean append(UnsafeRow next) {
    long needed = HEADER_BYTES + padded(next.getSizeInBytes());
    if ((pageCount == 0 || needed > pages[pageCount - 1].length - usedBytes[pageCount - 1])
        && !addPage(needed)) {
      return false;
    }
    byte[] page = pages[pageCount - 1];
    long offset = (long) Platform.BYTE_ARRAY_OFFSET + usedBytes[pageCount - 1];
    Platform.putInt(page, offset, next.getSizeInBytes());
    next.writeToMemory(page, offset + HEADER_BYTES);
    usedBytes[pageCount - 1] += (int) needed;
    bytes += needed;
    count++;
    return true;
  }

  private boolean addPage(long needed) {
    long size = Math.max(needed, Math.min(MAX_PAGE_BYTES, bytes + MIN_PAGE_BYTES));
    if (size > Integer.MAX_VALUE - 64 || !memory.acquire(size)) {
      return false;
    }
    if (pageCount == pages.length) {
      pages = Arrays.copyOf(pages, 2 * pageCount);
      usedBytes = Arrays.copyOf(usedBytes, 2 * pageCount);
    }
    pages[pageCount++] = new byte[(int) size];
    return true;
  }

  private static int pageOf(long address) {
    return (int) (address >>> 32);
  }

  private static long padded(int length) {
    return (length + 7L) & ~7L;
  }
}
