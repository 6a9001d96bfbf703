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
 * Open files and pieces of their indexes, so that reading a block from disk is one system call.
 * Thread-safe.
 *
 * <p>A handle has one user at a time, because an interrupt closes it for all.
 */
public final class DiskCache implements AutoCloseable {
  private static final int PAGE_OFFSETS = 256;
  private static final int MAX_HANDLES = 4096;

  /**
   * Each reader goes through all files once, so with too many, dropping the oldest for the newest
   * would never hit. A handle makes room only once it has been idle for so long.
   */
  private static final long STALE_NANOS = TimeUnit.SECONDS.toNanos(10);

  private record Idle(CachedFile file, FileChannel channel, long sinceNanos) {}

  private record Page(CachedFile file, int number) {}

  private final int maxHandles;
  private final int maxPages;

  /** The oldest first, in each. */
  private final Set<Idle> idle = new LinkedHashSet<>();

  private final Map<Page, long[]> pages = new LinkedHashMap<>(16, 0.75f, true);
  private int inUse;
  private long opens;

  /** Takes an eighth of the process's descriptors, and a 128th of its heap. */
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

  /** Returns whether no more handles should be held for long. */
  public synchronized boolean isCrowded() {
    return inUse >= maxHandles;
  }

  @Override
  public void close() {
    List<CachedFile> files;
    synchronized (this) {
      files = idle.stream().map(Idle::file).toList();
    }
    files.forEach(CachedFile::forget);
  }

  /** Names a file that does not change. */
  CachedFile of(File path) {
    return new CachedFile(path);
  }

  final class CachedFile {
    final File path;
    private final ArrayDeque<Idle> spare = new ArrayDeque<>(1);
    private boolean forgotten;

    private CachedFile(File path) {
      this.path = path;
    }

    FileBytes open() throws IOException {
      FileChannel channel = takeSpare();
      try {
        channel = channel != null ? channel : FileChannel.open(path.toPath());
      } finally {
        if (channel == null) {
          giveBack(null);
        }
      }
      FileChannel opened = channel;
      return new FileBytes(path, opened, () -> giveBack(opened));
    }

    /** Returns an entry of the index of so many offsets that lies at a position. */
    long offset(long indexPosition, int entries, int entry) throws IOException {
      var page = new Page(this, entry / PAGE_OFFSETS);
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

    /** Keeps no handle from now on, so that deleting the file frees its space. */
    void forget() {
      List<Idle> unwanted;
      synchronized (DiskCache.this) {
        forgotten = true;
        unwanted = List.copyOf(spare);
        unwanted.forEach(idle::remove);
        spare.clear();
      }
      unwanted.forEach(handle -> JavaUtils.closeQuietly(handle.channel));
    }

    private @Nullable FileChannel takeSpare() {
      synchronized (DiskCache.this) {
        inUse++;
        Idle handle = spare.pollLast();
        if (handle == null) {
          opens++;
          return null;
        }
        idle.remove(handle);
        return handle.channel;
      }
    }

    private void giveBack(@Nullable FileChannel channel) {
      FileChannel surplus = channel;
      synchronized (DiskCache.this) {
        inUse--;
        if (channel != null && channel.isOpen() && !forgotten) {
          surplus = keep(new Idle(this, channel, System.nanoTime()));
        }
      }
      JavaUtils.closeQuietly(surplus);
    }

    /** Returns the handle that there is no room for, if any. */
    private @Nullable FileChannel keep(Idle handle) {
      idle.add(handle);
      spare.add(handle);
      if (idle.size() <= maxHandles) {
        return null;
      }
      Idle oldest = idle.iterator().next();
      Idle dropped = handle.sinceNanos - oldest.sinceNanos > STALE_NANOS ? oldest : handle;
      idle.remove(dropped);
      dropped.file.spare.remove(dropped);
      return dropped.channel;
    }
  }
}
