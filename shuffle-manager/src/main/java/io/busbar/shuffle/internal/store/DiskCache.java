package io.busbar.shuffle.internal.store;

import java.io.File;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.util.ArrayDeque;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import org.apache.spark.network.util.JavaUtils;
import org.jspecify.annotations.Nullable;

/**
 * Caches open file handles and pages of map output indexes, so that reading a block from disk takes
 * one system call. Thread-safe.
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

  private record IdleHandle(CachedFile file, FileChannel channel, long sinceNanos) {}

  private record IndexPage(CachedFile file, int number) {}

  private final int maxHandles;
  private final int maxPages;

  /** This and {@link #pages} have the least recently used entry first. */
  private final Set<IdleHandle> idle = new LinkedHashSet<>();

  private final Map<IndexPage, long[]> pages = new LinkedHashMap<>(16, 0.75f, true);
  private int inUse;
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
    return idle.size() + inUse;
  }

  /** Returns whether so many handles are in use that callers should not hold more for long. */
  public synchronized boolean isAtHandleLimit() {
    return inUse >= maxHandles;
  }

  @Override
  public void close() {
    List<CachedFile> files;
    synchronized (this) {
      files = idle.stream().map(IdleHandle::file).toList();
    }
    files.forEach(CachedFile::stopCaching);
  }

  /** Returns the cache's entry for a file, whose content must not change. */
  CachedFile of(File path) {
    return new CachedFile(path);
  }

  final class CachedFile {
    final File path;
    private final ArrayDeque<IdleHandle> idleHandles = new ArrayDeque<>(1);
    private boolean cachingStopped;

    private CachedFile(File path) {
      this.path = path;
    }

    FileBytes open() throws IOException {
      FileChannel channel = takeIdleHandle();
      try {
        channel = channel != null ? channel : FileChannel.open(path.toPath());
      } finally {
        if (channel == null) {
          releaseHandle(null);
        }
      }
      FileChannel opened = channel;
      return new FileBytes(path, opened, () -> releaseHandle(opened));
    }

    /** Returns one entry of the index that starts at {@code indexPosition} in this file. */
    long offset(long indexPosition, int entries, int entry) throws IOException {
      var page = new IndexPage(this, entry / PAGE_OFFSETS);
      long[] offsets;
      synchronized (DiskCache.this) {
        offsets = pages.get(page);
      }
      if (offsets == null) {
        int first = page.number * PAGE_OFFSETS;
        offsets = new long[Math.min(PAGE_OFFSETS, entries - first)];
        ByteBuffer bytes = ByteBuffer.allocate(offsets.length * Long.BYTES);
        try (FileBytes file = open()) {
          file.read(indexPosition + (long) first * Long.BYTES, bytes);
        }
        bytes.flip().asLongBuffer().get(offsets);
        synchronized (DiskCache.this) {
          pages.put(page, offsets);
          if (pages.size() > maxPages) {
            pages.remove(pages.keySet().iterator().next());
          }
        }
      }
      return offsets[entry % PAGE_OFFSETS];
    }

    /** Closes the idle handles and caches no more, so that deleting the file frees its space. */
    void stopCaching() {
      List<IdleHandle> unwanted;
      synchronized (DiskCache.this) {
        cachingStopped = true;
        unwanted = List.copyOf(idleHandles);
        unwanted.forEach(idle::remove);
        idleHandles.clear();
      }
      unwanted.forEach(handle -> JavaUtils.closeQuietly(handle.channel));
    }

    private @Nullable FileChannel takeIdleHandle() {
      synchronized (DiskCache.this) {
        inUse++;
        IdleHandle handle = idleHandles.pollLast();
        if (handle == null) {
          opens++;
          return null;
        }
        idle.remove(handle);
        return handle.channel;
      }
    }

    private void releaseHandle(@Nullable FileChannel channel) {
      FileChannel surplus = channel;
      synchronized (DiskCache.this) {
        inUse--;
        if (channel != null && channel.isOpen() && !cachingStopped) {
          surplus = cacheHandle(new IdleHandle(this, channel, System.nanoTime()));
        }
      }
      JavaUtils.closeQuietly(surplus);
    }

    /** Caches a handle. If the cache is full, returns the handle that the caller must close. */
    private @Nullable FileChannel cacheHandle(IdleHandle handle) {
      idle.add(handle);
      idleHandles.add(handle);
      if (idle.size() <= maxHandles) {
        return null;
      }
      IdleHandle oldest = idle.iterator().next();
      IdleHandle dropped = handle.sinceNanos - oldest.sinceNanos > STALE_NANOS ? oldest : handle;
      idle.remove(dropped);
      dropped.file.idleHandles.remove(dropped);
      return dropped.channel;
    }
  }
}
