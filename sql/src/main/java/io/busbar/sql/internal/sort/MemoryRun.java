package io.busbar.sql.internal.sort;

import io.busbar.sql.internal.rows.RowStore;
import org.apache.spark.unsafe.Platform;

/**
 * Reads the records of a {@link RowStore} in the order of an array of addresses.
 *
 * <p>That order is random, so each record is a cache miss. Java cannot prefetch, but the processor
 * overlaps loads that do not depend on each other. So the cursor takes a batch of records at a
 * time, first reads a byte of each of their cache lines, and then gathers them in a small buffer.
 *
 * <p>Another thread may {@link #takeRest take the rest} in order to spill it. The batch stays
 * readable, and holds on to none of the store's pages, unless it is a single large record.
 */
final class MemoryRun extends RecordCursor {
  private static final int BATCH_RECORDS = 32;
  private static final int BATCH_BYTES = 16 << 10;
  private static final int CACHE_LINE_BYTES = 64;

  private final byte[] gathered = new byte[BATCH_BYTES];
  private final int[] keyLengths = new int[BATCH_RECORDS];
  private final int[] rowLengths = new int[BATCH_RECORDS];
  private final RowStore rows;
  private long[] addresses;
  private int taken;
  private int batchSize;
  private int inBatch;
  private long nextOffset;

  /** Keeps the compiler from removing the loads. */
  @SuppressWarnings("UnusedVariable")
  private int prefetched;

  MemoryRun(RowStore rows, long[] addresses) {
    this.rows = rows;
    this.addresses = addresses;
  }

  @Override
  public boolean next() {
    if (inBatch == batchSize && !takeBatch()) {
      return false;
    }
    keyOffset = nextOffset;
    keyLength = keyLengths[inBatch];
    rowLength = rowLengths[inBatch];
    nextOffset += bytesOf(inBatch++);
    return true;
  }

  /** Ends this run after its current batch, and returns a run of the records beyond that. */
  synchronized MemoryRun takeRest() {
    var rest = new MemoryRun(rows, addresses);
    rest.taken = taken;
    addresses = new long[0];
    taken = 0;
    return rest;
  }

  private synchronized boolean takeBatch() {
    int available = Math.min(BATCH_RECORDS, addresses.length - taken);
    for (int i = 0; i < available; i++) {
      keyLengths[i] = rows.keyLength(addresses[taken + i]);
      rowLengths[i] = rows.rowLength(addresses[taken + i]);
    }
    int count = 0;
    for (long bytes = 0; count < available && (bytes += bytesOf(count)) <= BATCH_BYTES; count++) {
      prefetch(addresses[taken + count], bytesOf(count));
    }
    page = gathered;
    nextOffset = Platform.BYTE_ARRAY_OFFSET;
    for (int i = 0, used = 0; i < count; used += (int) bytesOf(i++)) {
      long address = addresses[taken + i];
      System.arraycopy(
          rows.page(address),
          (int) RowStore.keyOffset(address) - Platform.BYTE_ARRAY_OFFSET,
          gathered,
          used,
          (int) bytesOf(i));
    }
    if (count == 0 && available > 0) {
      page = rows.page(addresses[taken]);
      nextOffset = RowStore.keyOffset(addresses[taken]);
      count = 1;
    }
    inBatch = 0;
    batchSize = count;
    taken += count;
    return count > 0;
  }

  private void prefetch(long address, long bytes) {
    byte[] holder = rows.page(address);
    int sum = 0;
    for (long at = bytes - 1; at > 0; at -= CACHE_LINE_BYTES) {
      sum += Platform.getByte(holder, RowStore.keyOffset(address) + at);
    }
    prefetched = sum;
  }

  private long bytesOf(int inThisBatch) {
    return RowStore.padded(keyLengths[inThisBatch]) + RowStore.padded(rowLengths[inThisBatch]);
  }
}
