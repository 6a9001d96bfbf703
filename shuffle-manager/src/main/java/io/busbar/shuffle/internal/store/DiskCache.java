package io.busbar.shuffle.internal.store;

import java.io.File;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedDeque;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.LongAdder;
import org.apache.spark.network.util.JavaUtils;
import org.jspecify.annotations.Nullable;

/**
 * Caches open file handles and pages of map output indexes, so that reading a block from disk takes
 * one system call. Thread-safe. Only a miss takes the lock.
 *
 * <p>A handle has one user at a time, because interrupting a thread closes the {@link FileChannel}
 * that it is reading.
 */
public final class DiskCache implements AutoCloseable {
  private static final int PAGE_OFFSETS = 256;
  private static final int MAX_HANDLES = 4096;

  /**
   * Each reader scans all files once, so plain LRU would never hit if there are more files than
   * handles. Instead a cached handle is evicted only once it has been idle for this long.
   */
  private static final long STALE_NANOS = TimeUnit.SECONDS.toNanos(10);

  /** It belongs to the thread that has opened it, or taken it from its file's idle handles. */
  private static final class Handle {
    final CachedFile file;
    final FileChannel channel;
    boolean isCached;
    volatile long releasedNanos;

    Handle(CachedFile file, FileChannel channel) {
      this.file = file;
      this.channel = channel;
    }
  }

  private record IndexPage(CachedFile file, int number) {}

  private final int maxHandles;
  private final int maxPages;
  private final Map<IndexPage, long[]> pages = new ConcurrentHashMap<>();
  private final LongAdder inUse = new LongAdder();

  /** The handles that stay open when they are released, in the order of their eviction checks. */
  private final Set<Handle> cached = new LinkedHashSet<>();

  /** The oldest first. Readers move through the partitions in order, so it is the least wanted. */
  private final Deque<IndexPage> pagesByAge = new ArrayDeque<>();

  private int openHandles;
  private long opens;

  /** Uses at most an eighth of the process's file descriptors, and 1/128 of its heap. */
  DiskCache() {
    long descriptors =
        ManagementFactory.getOperatingSystemMXBean()
                instanceof com.sun.management.UnixOperatingSystemMXBean unix
            ? unix.getMaxFileDescriptorCount()
            : 1024;
    maxHandles = (int) Math.min(MAX_HANDLES, descriptors / 8);
    maxPages = (int) (Runtime.getRuntime().maxMemory() / 128 / (PAGE_OFFSETS * Long.BYTES));
  }

  /** Returns how often a file has had to be opened. */
  public synchronized long opens() {
    return opens;
  }

  public synchronized int handles() {
    return openHandles;
  }

  /** Returns whether so many handles are in use that callers should not hold more for long. */
  public boolean isAtHandleLimit() {
    return inUse.sum() >= maxHandles;
  }

  @Override
  public void close() {
    List<CachedFile> files;
    synchronized (this) {
      files = cached.stream().map(handle -> handle.file).toList();
    }
    files.forEach(CachedFile::stopCaching);
  }

  /** Returns the cache's entry for a file, whose content must not change. */
  CachedFile of(File path) {
    return new CachedFile(path);
  }

  /** Counts a new handle, and caches it if there is room. Returns one to discard in its place. */
  private synchronized @Nullable Handle admit(Handle handle) {
    opens++;
    openHandles++;
    if (handle.file.cachingStopped) {
      return null;
    }
    Handle evicted = cached.size() < maxHandles ? null : takeNextIfStale();
    handle.isCached = cached.size() < maxHandles && cached.add(handle);
    return evicted;
  }

  private @Nullable Handle takeNextIfStale() {
    Handle next = cached.iterator().next();
    cached.remove(next);
    if (System.nanoTime() - next.releasedNanos > STALE_NANOS && next.file.idle.remove(next)) {
      return next;
    }
    cached.add(next);
    return null;
  }

  private void discard(Handle handle) {
    JavaUtils.closeQuietly(handle.channel);
    synchronized (this) {
      cached.remove(handle);
      openHandles--;
    }
  }

  private synchronized void add(IndexPage page, long[] offsets) {
    if (pages.put(page, offsets) == null) {
      pagesByAge.add(page);
    }
    if (pagesByAge.size() > maxPages) {
      pages.remove(pagesByAge.remove());
    }
  }

  final class CachedFile {
    final File path;
    private final Deque<Handle> idle = new ConcurrentLinkedDeque<>();
    private volatile boolean cachingStopped;

    private CachedFile(File path) {
      this.path = path;
    }

    FileBytes open() throws IOException {
      Handle reused = idle.pollLast();
      Handle handle = reused != null ? reused : openAnother();
      inUse.increment();
      return new FileBytes(path, handle.channel, () -> release(handle));
    }

    /** Returns one entry of the index that starts at {@code indexPosition} in this file. */
    long offset(long indexPosition, int entries, int entry) throws IOException {
      var page = new IndexPage(this, entry / PAGE_OFFSETS);
      long[] offsets = pages.get(page);
      if (offsets == null) {
        int first = page.number * PAGE_OFFSETS;
        offsets = new long[Math.min(PAGE_OFFSETS, entries - first)];
        ByteBuffer bytes = ByteBuffer.allocate(offsets.length * Long.BYTES);
        try (FileBytes file = open()) {
          file.read(indexPosition + (long) first * Long.BYTES, bytes);
        }
        bytes.flip().asLongBuffer().get(offsets);
        add(page, offsets);
      }
      return offsets[entry % PAGE_OFFSETS];
    }

    /** Closes the idle handles and caches no more, so that deleting the file frees its space. */
    void stopCaching() {
      cachingStopped = true;
      for (Handle handle = idle.poll(); handle != null; handle = idle.poll()) {
        discard(handle);
      }
    }

    private Handle openAnother() throws IOException {
      var handle = new Handle(this, FileChannel.open(path.toPath()));
      Handle evicted = admit(handle);
      if (evicted != null) {
        discard(evicted);
      }
      return handle;
    }

    private void release(Handle handle) {
      inUse.decrement();
      if (!handle.isCached || !handle.channel.isOpen()) {
        discard(handle);
        return;
      }
      handle.releasedNanos = System.nanoTime();
      idle.add(handle);
      if (cachingStopped) { // Checked last, since caching may stop at any moment.
        stopCaching();
      }
    }
  }
}
