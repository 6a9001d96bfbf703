package io.busbar.sql.internal.rules.filter;

import io.busbar.sql.internal.SqlSettings;
import io.busbar.sql.internal.rules.plan.CodeReader;
import io.busbar.sql.internal.rules.plan.TaskHeap;
import java.util.Arrays;
import java.util.function.Consumer;
import org.apache.spark.sql.catalyst.InternalRow;
import org.jspecify.annotations.Nullable;
import org.roaringbitmap.RoaringBitmap;

/** Sees each row that a task writes to an exchange. */
interface KeyRecorder {
  void record(InternalRow row);

  /** Follows the last row. */
  default void finish() {}

  /** Gathers the keys, or gives up if they outgrow their limit or the task's memory. */
  final class Collecting implements KeyRecorder {
    private static final int MIN_BATCH = 1 << 10;

    /** A bitmap has an object for each 65,536 codes, which scattered codes make its main cost. */
    private static final int CONTAINER_BYTES = 64;

    private final CodeReader codes;
    private final long limitBytes;
    private final Consumer<@Nullable KeySet> result;
    private final TaskHeap heap = TaskHeap.ofThisTask();
    private @Nullable RoaringBitmap keys = new RoaringBitmap();
    private int[] batch = new int[MIN_BATCH];
    private int size;
    private long least = Long.MAX_VALUE;
    private long greatest = Long.MIN_VALUE;

    Collecting(CodeReader codes, long limitBytes, Consumer<@Nullable KeySet> result) {
      this.codes = codes;
      this.limitBytes = limitBytes;
      this.result = result;
    }

    @Override
    public void record(InternalRow row) {
      if (keys != null && codes.read(row)) {
        least = Math.min(least, codes.code());
        greatest = Math.max(greatest, codes.code());
        batch[size++] = KeySet.fold(codes.code());
        if (size == batch.length) {
          flush(keys);
        }
      }
    }

    @Override
    public void finish() {
      RoaringBitmap all = keys == null ? null : withBatch(keys);
      result.accept(
          all == null || all.serializedSizeInBytes() > limitBytes
              ? null
              : KeySet.of(all, least, greatest));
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
      long wanted = 3L * next * Integer.BYTES + 3 * heapBytes - heap.heldBytes();
      if (setBytes > limitBytes || (wanted > 0 && !heap.acquire(wanted))) {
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
      heap.releaseAll();
    }
  }

  /** For a task that runs again, after other stages have dropped rows by the first run's keys. */
  record Checking(CodeReader codes, KeyFilter filter, String name) implements KeyRecorder {
    @Override
    public void record(InternalRow row) {
      if (codes.read(row) && !filter.mayHold(codes.code())) {
        throw new IllegalStateException(
            "A retried task found a value of "
                + name
                + " that its stage did not have at first, so the join would lose rows. Its input"
                + " has changed while the query ran. Run the query again, or set "
                + SqlSettings.FILTERS.key()
                + "=false.");
      }
    }
  }
}
