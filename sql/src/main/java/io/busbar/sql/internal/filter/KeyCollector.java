package io.busbar.sql.internal.filter;

import io.busbar.sql.internal.key.KeyHashReader;
import io.busbar.sql.internal.memory.TaskMemoryReservation;
import io.busbar.sql.internal.rows.RowListener;
import java.util.Arrays;
import java.util.function.Consumer;
import org.apache.spark.sql.catalyst.InternalRow;
import org.jspecify.annotations.Nullable;
import org.roaringbitmap.RoaringBitmap;

final class KeyCollector implements RowListener {
  private static final int MIN_BATCH = 1 << 10;

  /** A bitmap has an object for each 65,536 codes, which scattered codes make its main cost. */
  private static final int CONTAINER_BYTES = 64;

  private final KeyHashReader keyReader;
  private final long limitBytes;
  private final Consumer<@Nullable KeySet> result;
  private final TaskMemoryReservation memory;
  private @Nullable RoaringBitmap keys = new RoaringBitmap();
  private int[] batch = new int[MIN_BATCH];
  private int size;
  private long min = Long.MAX_VALUE;
  private long max = Long.MIN_VALUE;

  KeyCollector(
      KeyHashReader keyReader,
      TaskMemoryReservation memory,
      long limitBytes,
      Consumer<@Nullable KeySet> result) {
    this.keyReader = keyReader;
    this.memory = memory;
    this.limitBytes = limitBytes;
    this.result = result;
  }

  @Override
  public void onRow(InternalRow row) {
    if (keys != null && keyReader.read(row)) {
      min = Math.min(min, keyReader.hash());
      max = Math.max(max, keyReader.hash());
      batch[size++] = KeySet.fold(keyReader.hash());
      if (size == batch.length) {
        flush(keys);
      }
    }
  }

  @Override
  public void onEnd() {
    RoaringBitmap all = keys == null ? null : withBatch(keys);
    result.accept(
        all == null || all.serializedSizeInBytes() > limitBytes ? null : KeySet.of(all, min, max));
    release();
  }

  /** A union takes time for all that is held, so each batch is about as large as that. */
  private void flush(RoaringBitmap before) {
    RoaringBitmap all = withBatch(before);
    long setBytes = all.getLongSizeInBytes();
    long containers = ((all.last() - all.first()) >>> 16) + 1L;
    long heapBytes = setBytes + CONTAINER_BYTES * Math.min(containers, all.getLongCardinality());
    int next = (int) Math.max(Math.min(16L * MIN_BATCH, 4L * size), heapBytes / 8);
    // The next union holds the batch and the set up to three times over.
    long wanted = 3L * next * Integer.BYTES + 3 * heapBytes - memory.heldBytes();
    if (setBytes > limitBytes || (wanted > 0 && !memory.acquire(wanted))) {
      release();
    } else {
      keys = all;
      batch = next == batch.length ? batch : new int[next];
      size = 0;
    }
  }

  /** The library's unions of many bitmaps would take 8 KiB for each container, however empty. */
  private RoaringBitmap withBatch(RoaringBitmap before) {
    int[] full = size == batch.length ? batch : Arrays.copyOf(batch, size);
    return RoaringBitmap.or(before, RoaringBitmap.bitmapOfUnordered(full));
  }

  private void release() {
    keys = null;
    batch = new int[0];
    memory.releaseAll();
  }
}
