package io.busbar.sql.internal.rows;

import io.busbar.sql.internal.key.NormalizedKey;
import io.busbar.sql.internal.memory.MemoryBudget;
import java.util.Arrays;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;
import org.apache.spark.unsafe.Platform;

/**
 * An append-only store of {@code UnsafeRow}s in on-heap pages, whose memory is reserved from the
 * task. A row may have a {@link NormalizedKey}, and the two are a record.
 *
 * <p>A record is identified by its address: the page's number in the high 32 bits, and the offset
 * in the page in the low 32. No address is 0, so 0 means "no row". The key and the row are each
 * padded with zeros to a multiple of 8 bytes:
 *
 * <pre>
 * | row's length: 4 | key's length: 4 | link to another record: 8 | the key ... | the row ... |
 * </pre>
 *
 * <p>{@link RowHashTable} uses the link to chain the rows of a key. The link's sign bit is a mark,
 * by which a join notes the rows that have matched, and a sorter those that were deleted.
 */
public final class RowStore {
  private static final int KEY_LENGTH_OFFSET = 4;
  private static final int LINK_OFFSET = 8;
  private static final int HEADER_BYTES = 16;
  private static final long MARK = Long.MIN_VALUE;

  private static final int MIN_PAGE_BYTES = 4 << 10;

  /** The garbage collector copies small pages, but does not move those of several MiB. */
  private static final int MAX_PAGE_BYTES = 16 << 20;

  /**
   * Pages are a little smaller than a power of two, so that they fill G1's regions with their
   * headers.
   */
  private static final int ARRAY_HEADER_BYTES = 64;

  private static final byte[] FREED = new byte[0];

  private final MemoryBudget memory;
  private final UnsafeRow reusedRow;
  private byte[][] pages = new byte[8][];
  private int[] usedBytes = new int[8];
  private int pageCount;
  private long count;
  private long bytes;

  /** {@code columns} is that of the rows that {@link #rowAt} returns. */
  public RowStore(int columns, MemoryBudget memory) {
    this.memory = memory;
    reusedRow = new UnsafeRow(columns);
  }

  public long count() {
    return count;
  }

  /** Returns the bytes of all records. */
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
    long next = address + recordBytes(address);
    if (offsetOf(next) - Platform.BYTE_ARRAY_OFFSET < usedBytes[page]) {
      return next;
    }
    return page + 1 == pageCount ? 0 : ((long) (page + 1) << 32) + Platform.BYTE_ARRAY_OFFSET;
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

  /** Returns the row at an address. Each call returns the same object, pointed at another row. */
  public UnsafeRow rowAt(long address) {
    return pointAt(address, reusedRow);
  }

  /** Points a row object at a stored row, and returns it. */
  public UnsafeRow pointAt(long address, UnsafeRow row) {
    row.pointTo(page(address), keyOffset(address) + padded(keyLength(address)), rowLength(address));
    return row;
  }

  public byte[] page(long address) {
    return pages[pageOf(address)];
  }

  /** Returns the offset of a record's key in its {@link #page}, as {@link Platform} counts it. */
  public static long keyOffset(long address) {
    return offsetOf(address) + HEADER_BYTES;
  }

  public int keyLength(long address) {
    return Platform.getInt(page(address), offsetOf(address) + KEY_LENGTH_OFFSET);
  }

  public int rowLength(long address) {
    return Platform.getInt(page(address), offsetOf(address));
  }

  public long recordBytes(long address) {
    return HEADER_BYTES + padded(keyLength(address)) + padded(rowLength(address));
  }

  long link(long address) {
    return linkAndMark(address) & ~MARK;
  }

  void setLink(long address, long next) {
    Platform.putLong(
        page(address), offsetOf(address) + LINK_OFFSET, next | (linkAndMark(address) & MARK));
  }

  public boolean isMarked(long address) {
    return linkAndMark(address) < 0;
  }

  public void mark(long address) {
    Platform.putLong(page(address), offsetOf(address) + LINK_OFFSET, linkAndMark(address) | MARK);
  }

  /** Drops the pages. The caller releases their reservation. */
  public void clear() {
    Arrays.fill(pages, FREED);
    pageCount = 0;
    count = 0;
    bytes = 0;
  }

  /**
   * Copies a row into the store. Returns false, and changes nothing, if there is no memory for it.
   */
  public boolean append(UnsafeRow row) {
    long address = allocate(0, row.getSizeInBytes());
    if (address != 0) {
      row.writeToMemory(page(address), keyOffset(address));
    }
    return address != 0;
  }

  /**
   * Copies a key and a row into the store. Returns their address, or 0 if there is no memory for
   * them.
   */
  public long append(NormalizedKey key, UnsafeRow row) {
    long address = allocate(key.length(), row.getSizeInBytes());
    if (address != 0) {
      write(address, key, row);
    }
    return address;
  }

  /**
   * Copies a record of another store, without its link and its mark. Returns false if there is no
   * memory.
   */
  public boolean appendFrom(RowStore other, long source) {
    long address = allocate(other.keyLength(source), other.rowLength(source));
    if (address != 0) {
      Platform.copyMemory(
          other.page(source),
          keyOffset(source),
          page(address),
          keyOffset(address),
          recordBytes(address) - HEADER_BYTES);
    }
    return address != 0;
  }

  /**
   * Overwrites a record if the new key and row are as long as the old, and returns whether they
   * were.
   */
  public boolean overwrite(long address, NormalizedKey key, UnsafeRow row) {
    boolean fits = key.length() == keyLength(address) && row.getSizeInBytes() == rowLength(address);
    if (fits) {
      write(address, key, row);
    }
    return fits;
  }

  /** Rounds a length up to a multiple of 8. */
  public static long padded(int length) {
    return (length + 7L) & ~7L;
  }

  private void write(long address, NormalizedKey key, UnsafeRow row) {
    byte[] page = page(address);
    long offset = keyOffset(address);
    System.arraycopy(
        key.bytes(), 0, page, (int) (offset - Platform.BYTE_ARRAY_OFFSET), key.length());
    row.writeToMemory(page, offset + padded(key.length()));
  }

  private long allocate(int keyLength, int rowLength) {
    long needed = HEADER_BYTES + padded(keyLength) + padded(rowLength);
    if ((pageCount == 0 || needed > pages[pageCount - 1].length - usedBytes[pageCount - 1])
        && !addPage(needed)) {
      return 0;
    }
    int page = pageCount - 1;
    long offset = (long) Platform.BYTE_ARRAY_OFFSET + usedBytes[page];
    Platform.putInt(pages[page], offset, rowLength);
    Platform.putInt(pages[page], offset + KEY_LENGTH_OFFSET, keyLength);
    usedBytes[page] += (int) needed;
    bytes += needed;
    count++;
    return (long) page << 32 | offset;
  }

  /** A page is up to a quarter of the store, so that little of the reserved memory is unused. */
  private boolean addPage(long needed) {
    long usual = Math.min(MAX_PAGE_BYTES, Long.highestOneBit(bytes / 4 + MIN_PAGE_BYTES));
    long size = Math.max(needed, usual - ARRAY_HEADER_BYTES);
    if (size > Integer.MAX_VALUE - ARRAY_HEADER_BYTES || !memory.acquire(size)) {
      return false;
    }
    if (pageCount == pages.length) {
      pages = Arrays.copyOf(pages, 2 * pageCount);
      usedBytes = Arrays.copyOf(usedBytes, 2 * pageCount);
    }
    usedBytes[pageCount] = 0;
    pages[pageCount++] = new byte[(int) size];
    return true;
  }

  private long linkAndMark(long address) {
    return Platform.getLong(page(address), offsetOf(address) + LINK_OFFSET);
  }

  private static int pageOf(long address) {
    return (int) (address >>> 32);
  }

  private static long offsetOf(long address) {
    return address & 0xFFFFFFFFL;
  }
}
