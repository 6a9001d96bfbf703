package io.busbar.shuffle.internal.store;

import io.busbar.memory.internal.pool.BufferPool;
import io.busbar.memory.internal.pool.PooledBuffer;
import io.busbar.memory.internal.pool.SlabSource;
import io.busbar.plugin.internal.status.ShuffleMetrics;
import io.busbar.shuffle.internal.format.FrameCodec;
import java.io.File;
import java.io.IOException;
import java.util.ArrayDeque;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;

/**
 * Stores an executor's map outputs: in memory up to a limit, and on disk beyond it. Thread-safe.
 *
 * <p>To make room, the oldest outputs of other shuffles are evicted to disk. Outputs of the shuffle
 * that is being written are not evicted: writing the new output straight to disk costs the same
 * I/O, and saves a copy.
 */
public final class ShuffleStore implements AutoCloseable {
  private static final long MIN_SLAB_BYTES = 8 << 20;

  /** Peers map or register each slab, so a large store has large ones. */
  private static final int MAX_SLABS = 64;

  private static final int NO_SHUFFLE = -1;

  private final BufferPool pool;
  private final long limitBytes;
  private final boolean isChargedToSpark;
  private final ShuffleFiles files;
  private final DiskCache diskCache = new DiskCache();
  private final FrameCodec codec;
  private final Map<MapOutputId, MapOutput> outputs = new ConcurrentHashMap<>();
  private final Map<MapOutputId, Growing> growing = new ConcurrentHashMap<>();
  private final AtomicLong diskBytes = new AtomicLong();

  private final AtomicLong spilledBytes = new AtomicLong();
  private final ShuffleMetrics shuffleMetrics = new ShuffleMetrics();

  /** The outputs in memory by shuffle, the oldest first. Guarded by itself. */
  private final Map<Integer, ArrayDeque<MapOutput>> inMemory = new LinkedHashMap<>();

  private record Growing(PendingOutput output, int partitions) {}

  public ShuffleStore(SlabSource slabs, long limitBytes, ShuffleFiles files, FrameCodec codec) {
    this.pool = new BufferPool(slabs, Math.max(MIN_SLAB_BYTES, limitBytes / MAX_SLABS), limitBytes);
    this.limitBytes = limitBytes;
    this.isChargedToSpark = slabs instanceof OffHeapPoolSlabs;
    this.files = files;
    this.codec = codec;
  }

  public ShuffleFiles files() {
    return files;
  }

  /** Returns the per-shuffle counts for the UI tab, to which the store and its readers add. */
  public ShuffleMetrics shuffleMetrics() {
    return shuffleMetrics;
  }

  public DiskCache diskCache() {
    return diskCache;
  }

  public FrameCodec codec() {
    return codec;
  }

  /** Starts an output whose blocks are likely to take from {@code minBytes} to {@code maxBytes}. */
  public PendingOutput create(
      MapOutputId id, int partitions, long minBytes, long maxBytes, boolean durable)
      throws IOException {
    long indexBytes = MapOutput.indexBytes(partitions);
    MemoryBytes memory =
        minBytes + indexBytes > maxOutputBytes() ? null : new MemoryBytes(maxBytes + indexBytes);
    File file = durable ? files.newDurableFile(id) : memory == null ? files.newFile() : null;
    return new PendingOutput(this, id, durable, memory, file);
  }

  /**
   * Opens the blocks from {@code first} until {@code end}, or returns null if they are not here.
   */
  public @Nullable StoredRange open(MapOutputId id, int first, int end) throws IOException {
    MapOutput output = outputs.get(id);
    if (output != null) {
      return output.open(first, end);
    }
    ShuffleFiles.Segment segment = files.findDurable(id, first, end);
    if (segment == null) {
      return null;
    }
    DiskCache.CachedFile file = diskCache.of(segment.file());
    file.stopCaching(); // Nothing would tell this store when Spark deletes it.
    return new StoredRange(file.open(), segment.offset(), segment.length());
  }

  /** Lets other executors copy an output while it is being written. */
  public void share(MapOutputId id, int partitions, PendingOutput output) {
    growing.put(id, new Growing(output, partitions));
  }

  /**
   * Opens what has been written of a shared output, if all its partitions are asked for. Returns
   * null once it has been committed, and can be read with {@link #open}.
   */
  public @Nullable StoredRange openGrowing(MapOutputId id, int first, int end) throws IOException {
    Growing shared = growing.get(id);
    return shared != null && first == 0 && end == shared.partitions
        ? shared.output.openSoFar()
        : null;
  }

  /** Returns a committed output's summary, or null if it is not here. */
  public @Nullable OutputSummary summaryOf(MapOutputId id) {
    MapOutput output = outputs.get(id);
    return output == null ? null : output.summary();
  }

  /** Returns roughly the size of some blocks if they are in memory, else -1. Never blocks. */
  public long estimateBytesInMemory(MapOutputId id, int first, int end) {
    MapOutput output = outputs.get(id);
    return output == null ? -1 : output.estimateBytesInMemory(end - first);
  }

  /** Frees a shuffle's output. What a reader has open stays intact until it closes it. */
  public void remove(int shuffleId) {
    synchronized (inMemory) {
      inMemory.remove(shuffleId);
    }
    outputs.keySet().stream().filter(id -> id.shuffleId() == shuffleId).forEach(this::remove);
    if (isChargedToSpark) {
      pool.trim();
    }
  }

  /** Frees the output of one attempt. */
  public void remove(MapOutputId id) {
    MapOutput output = outputs.remove(id);
    if (output != null) {
      diskBytes.addAndGet(-output.remove(files));
    }
  }

  /**
   * Evicts the oldest outputs until at most {@code bytes} are reserved, or none is left to evict.
   */
  public void shrinkTo(long bytes) throws IOException {
    do {
      pool.trim();
    } while (pool.reservedBytes() > bytes && evictOldestExcept(NO_SHUFFLE));
  }

  public long memoryBytes() {
    return pool.usedBytes();
  }

  /** Returns the memory that is reserved, whether or not output fills it. */
  public long reservedBytes() {
    return pool.reservedBytes();
  }

  public long diskBytes() {
    return diskBytes.get();
  }

  /** Returns how much output has so far gone to disk for lack of memory. */
  public long spilledBytes() {
    return spilledBytes.get();
  }

  /** Returns the pool for stored output. cuDF tables that spill from the GPU use it too. */
  public BufferPool pool() {
    return pool;
  }

  @Override
  public void close() {
    outputs.values().forEach(MapOutput::release);
    diskCache.close();
    pool.close();
  }

  void stopSharing(MapOutputId id, PendingOutput output) {
    growing.computeIfPresent(id, (key, shared) -> shared.output == output ? null : shared);
  }

  void add(MapOutput output, boolean isInMemory) {
    diskBytes.addAndGet(output.diskBytes());
    outputs.put(output.id(), output);
    shuffleMetrics.add(output.id().shuffleId(), ShuffleMetrics.ON_DISK, output.diskBytes());
    shuffleMetrics.add(
        output.id().shuffleId(), ShuffleMetrics.IN_MEMORY, isInMemory ? output.dataBytes() : 0);
    if (isInMemory) {
      enqueueForEviction(output);
    } else {
      spilledBytes.addAndGet(output.diskBytes());
    }
  }

  private void enqueueForEviction(MapOutput output) {
    synchronized (inMemory) {
      inMemory.computeIfAbsent(output.id().shuffleId(), id -> new ArrayDeque<>()).add(output);
    }
  }

  /**
   * Grows an output's memory to hold {@code bytes} more, evicting other shuffles if necessary.
   * Returns false if the output must go to disk instead.
   */
  boolean makeRoom(MemoryBytes memory, int bytes, int shuffleId) throws IOException {
    if (memory.length() + bytes > maxOutputBytes()) {
      return false;
    }
    while (memory.capacity() < memory.length() + bytes) {
      PooledBuffer extent = pool.tryAllocate(memory.nextExtentBytes());
      if (extent != null) {
        memory.add(extent);
      } else if (!evictOldestExcept(shuffleId)) {
        return false;
      }
    }
    return true;
  }

  private long maxOutputBytes() {
    return limitBytes / 2;
  }

  private boolean evictOldestExcept(int shuffleId) throws IOException {
    MapOutput oldest;
    synchronized (inMemory) {
      inMemory.values().removeIf(ArrayDeque::isEmpty);
      oldest =
          inMemory.entrySet().stream()
              .filter(shuffle -> shuffle.getKey() != shuffleId)
              .findFirst()
              .map(shuffle -> shuffle.getValue().remove())
              .orElse(null);
    }
    if (oldest == null) {
      return false;
    }
    try {
      long written = oldest.evict(files, diskCache);
      diskBytes.addAndGet(written);
      spilledBytes.addAndGet(written);
      shuffleMetrics.add(oldest.id().shuffleId(), ShuffleMetrics.ON_DISK, written);
      shuffleMetrics.add(oldest.id().shuffleId(), ShuffleMetrics.IN_MEMORY, -oldest.dataBytes());
      return true;
    } catch (IOException e) {
      enqueueForEviction(oldest);
      throw e;
    }
  }
}
