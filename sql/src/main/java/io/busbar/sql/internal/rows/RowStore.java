package io.busbar.sql.internal.rows;

import io.busbar.sql.internal.memory.TaskMemoryReservation;
import java.util.Arrays;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;
import org.apache.spark.unsafe.Platform;

/**
 * The first rows of one side of a join, or all of them, copied into pages. An address is a page's
 * number and an offset in it, and is never 0.
 *
 * <pre>
 * | length: 4 | matched: 4 | address of the next row with this code: 8 | the row ... |
 * </pre>
 */
public final class RowStore {
  private static final int MATCHED_OFFSET = 4;
  private static final int LINK_OFFSET = 8;
  private static final int HEADER_BYTES = 16;

  /** Small enough that G1 takes no page for a huge object. */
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

  public long bytes() {
    return bytes;
  }

  /** Returns 0 if there are no rows. */
  public long first() {
    return pageCount == 0 ? 0 : Platform.BYTE_ARRAY_OFFSET;
  }

  /** Returns 0 after the last row. */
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

  /** Returns one reused row. */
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

  /** Lets go of the pages, whose memory the caller has released. */
  void clear() {
    Arrays.fill(pages, FREED);
    pageCount = 0;
  }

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
