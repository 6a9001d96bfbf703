package io.busbar.sql.internal.filter;

import io.busbar.sql.internal.key.KeyHashReader;
import io.busbar.sql.internal.memory.TaskMemoryReservation;
import io.busbar.sql.internal.rows.RowListener;
import java.util.Arrays;
import java.util.function.Consumer;
import org.apache.spark.sql.catalyst.InternalRow;
import org.jspecify.annotations.Nullable;
import org.roaringbitmap.RoaringBitmap;

/**
 * Collects the key hashes of one task into a {@link KeySet}. It buffers them in an array, and
 * merges that into a Roaring bitmap in batches. If the set outgrows its limit or the task's memory,
 * it gives up, and its result is null.
 */
final class KeyCollector implements RowListener {
  private static final int MIN_BATCH = 1 << 10;

  /**
   * The heap overhead of one container. A Roaring bitmap has one for each occupied range of 65,536
   * values, so this is the main cost of scattered hashes.
   */
  private static final int CONTAINER_BYTES = 64;

  private final KeyHashReader keyReader;
  private final long limitBytes;
  private final Consumer<@Nullable KeySet> result;
  private final TaskMemoryReservation memory;

  /** Null once the collector has given up or finished. */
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

  /**
   * Merges the batch into the set. A union takes time in proportion to the set, so the next batch
   * grows with the set.
   */
  private void flush(RoaringBitmap before) {
    RoaringBitmap all = withBatch(before);
    long setBytes = all.getLongSizeInBytes();
    long containers = ((all.last() - all.first()) >>> 16) + 1L;
    long heapBytes = setBytes + CONTAINER_BYTES * Math.min(containers, all.getLongCardinality());
    int next = (int) Math.max(Math.min(16L * MIN_BATCH, 4L * size), heapBytes / 8);
    // During the next union, up to three copies of the batch and of the set are alive.
    long wanted = 3L * next * Integer.BYTES + 3 * heapBytes - memory.heldBytes();
    if (setBytes > limitBytes || (wanted > 0 && !memory.acquire(wanted))) {
      release();
    } else {
      keys = all;
      batch = next == batch.length ? batch : new int[next];
      size = 0;
    }
  }

  /**
   * Uses a union of two bitmaps. The library's unions of many would take 8 KiB for each container,
   * however empty it is.
   */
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
