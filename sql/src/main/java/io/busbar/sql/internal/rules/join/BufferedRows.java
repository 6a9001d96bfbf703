package io.busbar.sql.internal.rules.join;

import io.busbar.sql.internal.rules.plan.TaskHeap;
import java.util.Arrays;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;
import org.apache.spark.unsafe.Platform;
import org.jspecify.annotations.Nullable;
import scala.collection.AbstractIterator;
import scala.collection.Iterator;

/**
 * The first rows of one side of a join, or all of them, copied into pages. An address is a page's
 * number and an offset in it, and is never 0.
 *
 * <pre>
 * | length: 4 | matched: 4 | address of the next row with this code: 8 | the row ... |
 * </pre>
 */
final class BufferedRows {
  private static final int MATCHED = 4;
  private static final int LINK = 8;
  private static final int HEADER = 16;

  /** Small enough that G1 takes no page for a huge object. */
  private static final int PAGE_BYTES = 256 << 10;

  private static final int BYTES_PER_TURN = 8 << 10;
  private static final byte[] FREED = new byte[0];

  private final Iterator<InternalRow> input;
  private final TaskHeap heap;
  private final UnsafeRow row;
  private byte[][] pages = new byte[8][];
  private int[] ends = new int[8];
  private int pageCount;
  private long count;
  private long bytes;
  private boolean complete;

  /** A row that was read, but found no room. */
  private @Nullable UnsafeRow refused;

  BufferedRows(Iterator<InternalRow> input, int columns, TaskHeap heap) {
    this.input = input;
    this.heap = heap;
    row = new UnsafeRow(columns);
  }

  /** Reads a few rows. Returns false, for good, once the input or the memory has ended. */
  boolean readMore() {
    for (long goal = bytes + BYTES_PER_TURN; bytes < goal; ) {
      if (!input.hasNext()) {
        complete = true;
        return false;
      }
      UnsafeRow next = (UnsafeRow) input.next();
      if (!append(next)) {
        refused = next.copy();
        return false;
      }
    }
    return true;
  }

  boolean isComplete() {
    return complete;
  }

  long count() {
    return count;
  }

  long bytes() {
    return bytes;
  }

  /** Returns 0 if there are no rows. */
  long first() {
    return pageCount == 0 ? 0 : Platform.BYTE_ARRAY_OFFSET;
  }

  /** Returns 0 after the last row. */
  long after(long address) {
    int page = pageOf(address);
    long next = address + HEADER + padded(Platform.getInt(pages[page], offsetOf(address)));
    if (offsetOf(next) - Platform.BYTE_ARRAY_OFFSET < ends[page]) {
      return next;
    }
    return page + 1 == pageCount ? 0 : ((long) (page + 1) << 32) + Platform.BYTE_ARRAY_OFFSET;
  }

  private static long offsetOf(long address) {
    return address & 0xFFFFFFFFL;
  }

  /** Returns one reused row. */
  UnsafeRow rowAt(long address) {
    byte[] page = pages[pageOf(address)];
    row.pointTo(page, offsetOf(address) + HEADER, Platform.getInt(page, offsetOf(address)));
    return row;
  }

  long link(long address) {
    return Platform.getLong(pages[pageOf(address)], (long) (int) address + LINK);
  }

  void setLink(long address, long next) {
    Platform.putLong(pages[pageOf(address)], (long) (int) address + LINK, next);
  }

  boolean isMatched(long address) {
    return Platform.getBoolean(pages[pageOf(address)], (long) (int) address + MATCHED);
  }

  void setMatched(long address) {
    Platform.putBoolean(pages[pageOf(address)], (long) (int) address + MATCHED, true);
  }

  /** Returns all of this side's rows, read or not, and frees each page as it is left behind. */
  Iterator<InternalRow> drain() {
    return new AbstractIterator<>() {
      private long address = first();

      @Override
      public boolean hasNext() {
        return address != 0 || refused != null || (!complete && input.hasNext());
      }

      @Override
      public InternalRow next() {
        if (address != 0) {
          int page = pageOf(address);
          InternalRow next = rowAt(address);
          address = after(address);
          if (address == 0 || pageOf(address) != page) {
            heap.release(pages[page].length);
            pages[page] = FREED;
          }
          return next;
        }
        InternalRow next = refused != null ? refused : input.next();
        refused = null;
        return next;
      }
    };
  }

  /** Lets go of the pages, whose memory the caller has released. */
  void clear() {
    Arrays.fill(pages, FREED);
    pageCount = 0;
  }

  private boolean append(UnsafeRow next) {
    long needed = HEADER + padded(next.getSizeInBytes());
    if ((pageCount == 0 || needed > pages[pageCount - 1].length - ends[pageCount - 1])
        && !addPage(needed)) {
      return false;
    }
    byte[] page = pages[pageCount - 1];
    long offset = (long) Platform.BYTE_ARRAY_OFFSET + ends[pageCount - 1];
    Platform.putInt(page, offset, next.getSizeInBytes());
    next.writeToMemory(page, offset + HEADER);
    ends[pageCount - 1] += (int) needed;
    bytes += needed;
    count++;
    return true;
  }

  private boolean addPage(long needed) {
    long size = Math.max(needed, Math.min(PAGE_BYTES, bytes + 2 * BYTES_PER_TURN));
    if (size > Integer.MAX_VALUE - 64 || !heap.acquire(size)) {
      return false;
    }
    if (pageCount == pages.length) {
      pages = Arrays.copyOf(pages, 2 * pageCount);
      ends = Arrays.copyOf(ends, 2 * pageCount);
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
