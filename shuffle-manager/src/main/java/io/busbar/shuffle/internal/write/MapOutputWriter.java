package io.busbar.shuffle.internal.write;

import io.busbar.shuffle.internal.format.BlockRange;
import io.busbar.shuffle.internal.format.Encryption;
import io.busbar.shuffle.internal.format.Frame;
import io.busbar.shuffle.internal.format.FrameCodec;
import io.busbar.shuffle.internal.format.FrameWriter;
import io.busbar.shuffle.internal.format.RowEncoder;
import io.busbar.shuffle.internal.store.MapOutputId;
import io.busbar.shuffle.internal.store.OutputSummary;
import io.busbar.shuffle.internal.store.PendingOutput;
import io.busbar.shuffle.internal.store.ShuffleStore;
import java.io.Closeable;
import java.io.IOException;
import java.io.OutputStream;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import org.apache.spark.unsafe.Platform;
import org.jspecify.annotations.Nullable;

/**
 * Buffers a map task's serialized records by partition, and commits them to the store as frames.
 * When it runs out of memory, it spills its pages to a file as finished frames, which the commit
 * then only has to copy. Used by one thread.
 */
public final class MapOutputWriter implements Closeable {
  /** The task's memory manager. */
  public interface TaskMemory {
    /** Acquires all of {@code bytes} or none, and returns which. It may call {@link #spill}. */
    boolean acquire(long bytes);

    void release(long bytes);
  }

  /** Hears of a commit, on the task's thread. It may make the task wait. */
  public interface Observer {
    Observer NONE = new Observer() {};

    /** The commit starts to write an output of at most {@code bound.bytes()}. */
    default void onWriting(OutputSummary bound, PendingOutput output) {}

    default void onCommitted(OutputSummary output) {}
  }

  /**
   * What was committed.
   *
   * @param lengths the stored bytes of each block
   * @param reportedSizes each block's size for the map status; 0 exactly where it is empty
   */
  public record Result(long[] lengths, long[] reportedSizes, long records) {}

  /**
   * A writer may always hold this much, so that it makes progress when other operators hold all of
   * the task's memory.
   */
  static final long MIN_RUN_BYTES = 2 << 20;

  /** Positions in pages are ints. */
  private static final long MAX_RUN_BYTES = 1 << 30;

  static final long ACQUIRE_STEP_BYTES = 2 << 20;

  /** Few outputs shrink by more than this factor. */
  private static final int HIGH_COMPRESSION = 8;

  private final MapOutputId id;
  private final boolean durable;
  private final ShuffleStore store;
  private final ChunkCache chunks;
  private final long maxRunBytes;
  private final @Nullable Encryption encryption;
  private final BlockSizeEstimator estimator;
  private final PartitionPages pages;
  private final long[] records;
  private final long[] reportedSizes;
  private final int[] spilledFrames;
  private final List<SpillFile> spills = new ArrayList<>();
  private @Nullable StreamEnds streamEnds;
  private @Nullable TaskMemory memory;
  private long acquiredBytes;
  private long peakBytes;
  private long spilledMemoryBytes;
  private long spilledDiskBytes;

  /** While set, the pages are being read, and so cannot be spilled. */
  private boolean busy;

  public MapOutputWriter(
      MapOutputId id,
      int partitions,
      boolean durable,
      ShuffleStore store,
      ChunkCache chunks,
      long maxRunBytes,
      @Nullable Encryption encryption,
      BlockSizeEstimator estimator) {
    this.id = id;
    this.durable = durable;
    this.store = store;
    this.chunks = chunks;
    this.maxRunBytes = Math.min(MAX_RUN_BYTES, maxRunBytes);
    this.encryption = encryption;
    this.estimator = estimator;
    pages = new PartitionPages(partitions, this.maxRunBytes, chunks, this::beforeChunk);
    records = new long[partitions];
    reportedSizes = new long[partitions];
    spilledFrames = new int[partitions];
  }

  /** Charges the pages to a memory manager from now on. */
  public void chargeTo(TaskMemory taskMemory) {
    memory = taskMemory;
  }

  /** Appends an {@code UnsafeRow}. The base and offset are as for {@link Platform}. */
  public void addRow(int partition, RowEncoder encoder, Object base, long offset, int length)
      throws IOException {
    records[partition]++;
    boolean isCompact = encoder.encode(base, offset, length);
    pages.append(partition, encoder.buffer(), encoder.offset(), encoder.length());
    if (!isCompact) {
      pages.append(partition, base, offset, length);
    }
  }

  /** Appends a serializer's bytes. Call {@link #countRecord} for each record. */
  void addBytes(int partition, byte[] bytes, int offset, int length) throws IOException {
    Objects.checkFromIndexSize(offset, length, bytes.length);
    pages.append(partition, bytes, Platform.BYTE_ARRAY_OFFSET + (long) offset, length);
    streamEnds().add(partition, length);
  }

  /** Marks the start of a new serialization stream in a partition's block. */
  void startAnotherStream(int partition) {
    streamEnds().split(partition);
  }

  void countRecord(int partition) {
    records[partition]++;
  }

  /** Writes the pages to a spill file, and returns the task memory that this released. */
  public long spill() throws IOException {
    if (busy || pages.heldBytes() == 0) {
      return 0;
    }
    busy = true;
    SpillFile spill = new SpillFile(store.files().newFile());
    spills.add(spill);
    byte[] buffer = chunks.acquire();
    try (OutputStream out = spill.create()) {
      var frames = new FrameWriter(out, buffer, store.codec(), encryption, estimator);
      for (int partition = records.length - 1; partition >= 0; partition--) {
        if (pages.length(partition) > 0) {
          long start = frames.position();
          writePages(partition, frames);
          spilledFrames[partition] = frames.suspend();
          reportedSizes[partition] += estimator.finishBlock();
          spill.add(partition, (int) (frames.position() - start));
        }
      }
      frames.flush();
      spilledDiskBytes += frames.position();
    }
    chunks.release(buffer);
    spilledMemoryBytes += pages.heldBytes();
    busy = false;
    return freePages();
  }

  public Result commit(Observer observer) throws IOException {
    if (busy) {
      throw new IOException("An earlier spill of this shuffle output failed.");
    }
    busy = true;
    long maxBytes = spilledDiskBytes;
    long recordCount = 0;
    int tables = 0;
    for (int partition = 0; partition < records.length; partition++) {
      maxBytes +=
          records[partition] == 0
              ? 0
              : Frame.maxBlockBytes(pages.length(partition), encryption != null);
      recordCount += records[partition];
      tables += needsTable(partition) ? 1 : 0;
    }
    maxBytes += tables == 0 ? 0 : streamEnds().maxTableBytes(tables, encryption != null);
    long[] lengths = new long[records.length];
    byte[] buffer = chunks.acquire();
    long minBytes =
        store.codec().equals(FrameCodec.NONE)
            ? maxBytes
            : spilledDiskBytes + (maxBytes - spilledDiskBytes) / HIGH_COMPRESSION;
    try (PendingOutput out = store.create(id, records.length, minBytes, maxBytes, durable)) {
      observer.onWriting(new OutputSummary(id, records.length, maxBytes), out);
      var frames = new FrameWriter(out, buffer, store.codec(), encryption, estimator);
      for (int partition = 0; partition < records.length; partition++) {
        if (records[partition] > 0) {
          lengths[partition] = writeBlock(partition, frames);
        }
      }
      frames.flush();
      out.commit(lengths);
    }
    chunks.release(buffer);
    close();
    observer.onCommitted(new OutputSummary(id, records.length, Arrays.stream(lengths).sum()));
    return new Result(lengths, reportedSizes, recordCount);
  }

  /** Removes the committed output from the store, because the task has failed after the commit. */
  void discard() {
    store.remove(id);
  }

  /** Returns the most that the pages hold before they are spilled. */
  long runBytes() {
    return Math.max(MIN_RUN_BYTES, maxRunBytes);
  }

  long heldBytes() {
    return pages.heldBytes();
  }

  long peakBytes() {
    return peakBytes;
  }

  long spilledMemoryBytes() {
    return spilledMemoryBytes;
  }

  public long spilledDiskBytes() {
    return spilledDiskBytes;
  }

  @Override
  public void close() throws IOException {
    busy = true;
    freePages();
    while (!spills.isEmpty()) {
      spills.remove(spills.size() - 1).close();
    }
  }

  private long writeBlock(int partition, FrameWriter frames) throws IOException {
    long start = frames.position();
    if (needsTable(partition)) {
      streamEnds().writeTable(partition, frames);
    }
    for (int i = 0; i < spills.size(); i++) {
      spills.get(i).copy(partition, frames);
    }
    writePages(partition, frames);
    frames.end(records[partition]);
    reportedSizes[partition] += estimator.finishBlock();
    long length = frames.position() - start;
    long floor = durable ? length / BlockRange.MAX_UNDERESTIMATE : 0;
    reportedSizes[partition] = Math.max(1, Math.max(floor, reportedSizes[partition]));
    return length;
  }

  private void writePages(int partition, FrameWriter frames) throws IOException {
    frames.begin(partition, spilledFrames[partition]);
    if (spilledFrames[partition] > 0) {
      estimator.resumeBlock();
    }
    pages.read(partition, frames::write);
  }

  private boolean needsTable(int partition) {
    return streamEnds != null && streamEnds.needsTable(partition, spilledFrames[partition] > 0);
  }

  /** Created lazily, because SQL rows are not written through streams. */
  private StreamEnds streamEnds() {
    if (streamEnds == null) {
      streamEnds = new StreamEnds(records.length);
    }
    return streamEnds;
  }

  private void beforeChunk() throws IOException {
    if (pages.heldBytes() >= runBytes()) {
      spill();
    }
    if (memory != null && pages.heldBytes() + ChunkCache.CHUNK_BYTES > acquiredBytes) {
      if (memory.acquire(ACQUIRE_STEP_BYTES)) {
        acquiredBytes += ACQUIRE_STEP_BYTES;
      } else if (pages.heldBytes() >= MIN_RUN_BYTES) {
        spill();
      }
    }
    peakBytes = Math.max(peakBytes, pages.heldBytes() + ChunkCache.CHUNK_BYTES);
  }

  private long freePages() {
    pages.clear();
    long freed = acquiredBytes;
    acquiredBytes = 0;
    if (memory != null && freed > 0) {
      memory.release(freed);
    }
    return freed;
  }
}
