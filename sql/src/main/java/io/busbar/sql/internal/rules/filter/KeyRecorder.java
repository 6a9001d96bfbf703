package io.busbar.sql.internal.rules.filter;

import io.busbar.plugin.internal.Settings;
import io.busbar.sql.internal.rules.plan.CodeReader;
import io.busbar.sql.internal.rules.plan.TaskHeap;
import java.util.Arrays;
import java.util.function.Consumer;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;
import org.jspecify.annotations.Nullable;
import org.roaringbitmap.RoaringBitmap;

/** Sees each row that a task writes to an exchange. */
interface KeyRecorder {
  void record(UnsafeRow row);

  /** Follows the last row. */
  default void finish() {}

  /** Gathers the keys, or gives up if they outgrow their limit or the task's memory. */
  final class Collecting implements KeyRecorder {
    private static final int MAX_BATCH = 1 << 18;

    private final CodeReader codes;
    private final long limitBytes;
    private final Consumer<@Nullable KeySet> result;
    private final TaskHeap heap = TaskHeap.ofThisTask();
    private @Nullable KeySet keys = new KeySet();
    private int[] batch = new int[1 << 10];
    private int size;
    private long least = Long.MAX_VALUE;
    private long greatest = Long.MIN_VALUE;

    Collecting(CodeReader codes, long limitBytes, Consumer<@Nullable KeySet> result) {
      this.codes = codes;
      this.limitBytes = limitBytes;
      this.result = result;
    }

    @Override
    public void record(UnsafeRow row) {
      if (keys != null && codes.read(row)) {
        least = Math.min(least, codes.code());
        greatest = Math.max(greatest, codes.code());
        batch[size++] = KeySet.fold(codes.code());
        if (size == batch.length) {
          flush(keys, Math.min(MAX_BATCH, 4 * size));
        }
      }
    }

    @Override
    public void finish() {
      if (keys != null) {
        flush(keys, 0);
      }
      result.accept(keys == null || keys.folded().getLongSizeInBytes() > limitBytes ? null : keys);
      heap.releaseAll();
    }

    private void flush(KeySet all, int nextBatch) {
      int[] full = size == batch.length ? batch : Arrays.copyOf(batch, size);
      all.add(RoaringBitmap.bitmapOfUnordered(full), least, greatest);
      size = 0;
      // Sorting copies the batch, and merging copies the set.
      long wanted = 2L * nextBatch * Integer.BYTES + 2 * all.heapBytes() - heap.heldBytes();
      if (all.mergedBytes() > limitBytes
          || (nextBatch > 0 && wanted > 0 && !heap.acquire(wanted))) {
        keys = null;
        batch = new int[0];
        heap.releaseAll();
      } else if (nextBatch != batch.length) {
        batch = new int[nextBatch];
      }
    }
  }

  /** For a task that runs again, after other stages have dropped rows by the first run's keys. */
  record Checking(CodeReader codes, KeyFilter filter, String name) implements KeyRecorder {
    @Override
    public void record(UnsafeRow row) {
      if (codes.read(row) && !filter.mayHold(codes.code())) {
        throw new IllegalStateException(
            "A retried task found a value of "
                + name
                + " that its stage did not have at first, so the join would lose rows. Its input"
                + " has changed, or a function that is not deterministic is declared to be. Run the"
                + " query again, or set "
                + Settings.SQL_FILTERS.key()
                + "=false.");
      }
    }
  }
}
