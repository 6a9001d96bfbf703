package io.busbar.sql.internal.sort;

import io.busbar.sql.internal.key.NormalizedKey;
import io.busbar.sql.internal.memory.MemoryBudget;
import io.busbar.sql.internal.memory.SpillableMemory;
import io.busbar.sql.internal.rows.RowStore;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicBoolean;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;
import org.apache.spark.unsafe.Platform;
import org.jspecify.annotations.Nullable;

/**
 * Sorts rows by their {@link NormalizedKey}s. Rows with equal keys keep their order.
 *
 * <pre>{@code
 * var sorter = new ExternalSorter(context, false);
 * sorter.insert(key, row); // for each row
 * for (RecordCursor sorted = sorter.sorted(); sorted.next(); ) {
 *   use(sorted.row(reused));
 * }
 * }</pre>
 *
 * <p>Rows are copied into a {@link RowStore}, and only their addresses are sorted. When memory runs
 * out, or another operator needs it, they are sorted and written to disk as a run. The runs are
 * merged at the end. The sorter closes itself after its last row.
 */
public final class ExternalSorter {
  /** More runs than this are merged in several passes, which bounds the open files. */
  private static final int MAX_MERGED_RUNS = 128;

  /** Likewise for the read buffers of one merge, which Spark does not account for. */
  private static final long MAX_MERGE_BYTES = 32 << 20;

  private static final int MAX_RUN_RECORDS = 1 << 26;
  private static final int RECORDS_PER_KILL_CHECK = 1 << 10;

  private final SorterContext context;
  private final SpillableMemory memory;
  private final boolean nullsDisplace;

  /**
   * The thread that inserts the rows. Under PySpark 3.5 it is not the one that creates the sorter.
   */
  private volatile @Nullable Thread owner;

  /** The runs in the order of the input. */
  private List<FileRun> runs = new ArrayList<>();

  /** Every file that may still exist. */
  private final Set<FileRun> files = ConcurrentHashMap.newKeySet();

  private final AtomicBoolean closed = new AtomicBoolean();
  private RowStore rows;
  private long deletedRecords;
  private long deletedBytes;
  private Runnable beforeSpill = () -> {};

  /**
   * The records that are being read from memory. This and the next field are guarded by this
   * sorter.
   */
  private @Nullable MemoryRun reading;

  private @Nullable FileRun spilledWhileReading;

  /**
   * Creates an empty sorter.
   *
   * @param nullsDisplace whether to order ties as Spark's radix sort does, which is not stable:
   *     each null key moves the oldest row with another key behind the newest. The key must then be
   *     one nullable column.
   */
  public ExternalSorter(SorterContext context, boolean nullsDisplace) {
    this.context = context;
    this.nullsDisplace = nullsDisplace;
    memory = context.newMemory();
    rows = new RowStore(0, memory);
    memory.setSpiller(this::spillForAnother);
    context.onOpen(this);
  }

  /** Adds a row, and spills if there is no memory for it. */
  public void insert(NormalizedKey key, UnsafeRow row) {
    if (tryInsert(key, row) != 0) {
      return;
    }
    spill();
    memory.setForced(true);
    long address = tryInsert(key, row);
    memory.setForced(false);
    if (address == 0) {
      throw new IllegalArgumentException(
          "A row and its sort key take over 2 GiB, which is too much for Busbar's sorter. Set"
              + " spark.busbar.sql.enabled=false for this query.");
    }
  }

  /**
   * Adds a row and returns its address in {@link #rows}, or returns 0 if that would take a spill.
   */
  public long tryInsert(NormalizedKey key, UnsafeRow row) {
    if (owner == null) {
      owner = Thread.currentThread();
    }
    if (rows.count() == MAX_RUN_RECORDS || !memory.acquire(KeyRadixSort.BYTES_PER_RECORD)) {
      return 0;
    }
    return rows.append(key, row);
  }

  /**
   * Returns the rows in memory. Their addresses are valid until a spill, or until {@link #compact}.
   */
  public RowStore rows() {
    return rows;
  }

  /** Returns the sorter's account, for an index over its rows. A spill releases all of it. */
  public MemoryBudget memory() {
    return memory;
  }

  /** Sets what to run before the rows are spilled. */
  public void beforeSpill(Runnable listener) {
    beforeSpill = listener;
  }

  public void delete(long address) {
    rows.mark(address);
    deletedRecords++;
    deletedBytes += rows.recordBytes(address);
  }

  public long deletedBytes() {
    return deletedBytes;
  }

  /** Frees the memory of deleted rows, by moving the others to a new store. */
  public void compact() {
    RowStore old = rows;
    rows = new RowStore(0, memory);
    memory.setForced(true); // The old pages are released as fast as the new ones fill.
    for (long address = old.first(); address != 0; address = old.afterAndRelease(address)) {
      if (!old.isMarked(address)) {
        rows.appendFrom(old, address);
      }
    }
    memory.setForced(false);
    memory.release(deletedRecords * KeyRadixSort.BYTES_PER_RECORD);
    deletedRecords = deletedBytes = 0;
  }

  /** Ends the input, and returns the rows by their keys. */
  public RecordCursor sorted() {
    if (runs.isEmpty()) {
      return read(sortInMemory());
    }
    while (mergeableRuns(0) < runs.size()) {
      spill(); // A merge pass takes long, and needs none of the memory.
      mergePass();
    }
    return read(sortInMemory());
  }

  /**
   * Releases the memory, deletes the files and ends the output. Any thread may call it, at any
   * time.
   */
  public void close() {
    memory.releaseAll();
    files.forEach(FileRun::delete);
    if (!closed.getAndSet(true)) {
      synchronized (this) {
        if (reading != null) {
          reading.takeRest();
          rows.clear();
        }
      }
      memory.setSpiller(() -> {}); // Spark keeps the account until the task ends.
      context.onClose(this, memory.peakBytes());
    }
  }

  private long[] addresses() {
    long[] addresses = new long[(int) (rows.count() - deletedRecords)];
    int count = 0;
    int nulls = 0;
    for (long address = rows.first(); address != 0; address = rows.after(address)) {
      if (rows.isMarked(address)) {
        continue;
      }
      if (nullsDisplace
          && Platform.getByte(rows.page(address), RowStore.keyOffset(address))
              != NormalizedKey.NOT_NULL) {
        addresses[count++] = addresses[nulls];
        addresses[nulls++] = address;
      } else {
        addresses[count++] = address;
      }
    }
    return addresses;
  }

  private MemoryRun sortInMemory() {
    long start = System.nanoTime();
    long[] addresses = addresses();
    KeyRadixSort.sort(rows, addresses);
    context.onSort(System.nanoTime() - start);
    return new MemoryRun(rows, addresses);
  }

  private synchronized RecordCursor read(MemoryRun inMemory) {
    reading = inMemory;
    RecordCursor last = new LastRun(inMemory);
    List<RecordCursor> all = new ArrayList<>(runs);
    all.add(last);
    RecordCursor merged = runs.isEmpty() ? last : new LoserTree(all);
    return new Checked(merged) {
      @Override
      void onEnd() {
        close();
      }
    };
  }

  private void spill() {
    beforeSpill.run();
    if (rows.count() > 0) {
      runs.add(writeAndFree(sortInMemory()));
    }
    memory.releaseAll();
  }

  /** Spark calls this when another operator of the task needs memory. */
  private synchronized void spillForAnother() {
    if (closed.get()) {
      return;
    }
    if (reading != null) {
      if (spilledWhileReading == null) {
        spilledWhileReading = writeAndFree(reading.takeRest());
      }
    } else if (Thread.currentThread() == owner) { // Rows are inserted without a lock.
      spill();
    }
  }

  private FileRun writeAndFree(MemoryRun source) {
    FileRun run = write(source, memory.heldBytes());
    rows.clear();
    deletedRecords = deletedBytes = 0;
    memory.releaseAll();
    return run;
  }

  private FileRun write(RecordCursor source, long memoryBytes) {
    var run = new FileRun(context.spills().create());
    files.add(run);
    try {
      context.onSpill(memoryBytes, run.write(new Checked(source)));
    } catch (IOException e) {
      throw new UncheckedIOException(
          "A sort cannot spill to Spark's local directories: " + e.getMessage(), e);
    }
    return run;
  }

  /** Returns how many runs, from {@code first} on, one merge can read. */
  private int mergeableRuns(int first) {
    int count = 0;
    long bytes = 0;
    while (first + count < runs.size() && count < MAX_MERGED_RUNS) {
      bytes += runs.get(first + count).readBufferBytes();
      if (bytes > MAX_MERGE_BYTES && count >= 2) {
        break;
      }
      count++;
    }
    return count;
  }

  /** Merges adjacent runs, so that equal keys stay in the order of the input. */
  private void mergePass() {
    List<FileRun> longer = new ArrayList<>();
    for (int first = 0, count; first < runs.size(); first += count) {
      count = mergeableRuns(first);
      longer.add(
          count == 1
              ? runs.get(first)
              : write(new LoserTree(runs.subList(first, first + count)), 0));
    }
    runs = longer;
  }

  /**
   * The rows that were in memory at the end of the input. They may move to disk while they are
   * read.
   */
  private final class LastRun extends RecordCursor {
    private RecordCursor source;

    LastRun(MemoryRun inMemory) {
      source = inMemory;
    }

    @Override
    public boolean next() {
      boolean found = source.next() || (switchToDisk() && source.next());
      moveTo(source);
      return found;
    }

    private boolean switchToDisk() {
      synchronized (ExternalSorter.this) {
        if (spilledWhileReading == null || source == spilledWhileReading) {
          return false;
        }
        source = spilledWhileReading;
        return true;
      }
    }
  }

  /** A cursor that ends when the sorter is closed, and throws when the task is killed. */
  private class Checked extends RecordCursor {
    private final RecordCursor source;
    private int records;

    Checked(RecordCursor source) {
      this.source = source;
    }

    @Override
    public final boolean next() {
      if (++records % RECORDS_PER_KILL_CHECK == 0) {
        context.checkNotKilled();
      }
      if (!closed.get() && source.next()) {
        moveTo(source);
        return true;
      }
      page = new byte[0];
      onEnd();
      return false;
    }

    void onEnd() {}
  }
}
