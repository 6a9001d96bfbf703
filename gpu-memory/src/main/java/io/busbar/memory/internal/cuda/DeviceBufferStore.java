package io.busbar.memory.internal.cuda;

import static java.util.Objects.requireNonNull;

import io.busbar.memory.internal.pool.BufferPool;
import io.busbar.memory.internal.pool.PooledBuffer;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.EnumMap;
import java.util.LinkedHashSet;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;
import java.util.zip.CRC32C;
import org.jspecify.annotations.Nullable;

/**
 * A store of device buffers that spills in three tiers: device memory, host memory and disk. When
 * the store exceeds its limit, or the GPU's pool runs out, the oldest entries move down a tier. An
 * entry that is being read is never moved. Thread-safe.
 */
public final class DeviceBufferStore implements AutoCloseable {
  private static final int FILE_STEP_BYTES = 1 << 20;

  /** Where an entry's bytes are. */
  public enum Tier {
    DEVICE,
    HOST,
    DISK
  }

  /** Chooses the path of a new spill file. */
  public interface FileSource {
    Path newFile() throws IOException;
  }

  private final Gpu gpu;
  private final long deviceLimitBytes;
  private final BufferPool host;
  private final FileSource files;
  private final Map<Tier, Set<Entry>> entries = new EnumMap<>(Tier.class);
  private final Map<Tier, Long> bytes = new EnumMap<>(Tier.class);

  /** Spills to {@code host} until that pool refuses an allocation, and then to {@code files}. */
  public DeviceBufferStore(Gpu gpu, long deviceLimitBytes, BufferPool host, FileSource files) {
    this.gpu = gpu;
    this.deviceLimitBytes = deviceLimitBytes;
    this.host = host;
    this.files = files;
    gpu.devicePool().setSpillCallback(this::spillFromDevice);
  }

  /** Stores a buffer from the GPU's device pool, and takes over the caller's reference. */
  public synchronized Entry add(PooledBuffer device) {
    Entry entry = new Entry(device);
    try {
      while (bytes(Tier.DEVICE) > deviceLimitBytes) {
        if (!spillFromDevice()) {
          break;
        }
      }
    } catch (RuntimeException e) {
      entry.close();
      throw e;
    }
    return entry;
  }

  public synchronized long bytes(Tier tier) {
    return bytes.getOrDefault(tier, 0L);
  }

  @Override
  public synchronized void close() {
    Stream.of(Tier.values()).flatMap(tier -> in(tier).stream()).toList().forEach(Entry::close);
  }

  private synchronized boolean spillFromDevice() {
    Entry oldest = oldestUnread(Tier.DEVICE);
    if (oldest == null) {
      return false;
    }
    PooledBuffer copy = host.tryAllocate(oldest.length);
    while (copy == null && oldest.length <= bytes(Tier.HOST) && spillFromHost()) {
      copy = host.tryAllocate(oldest.length);
    }
    if (copy == null) {
      oldest.toDisk();
    } else {
      oldest.toHost(copy);
    }
    return true;
  }

  private boolean spillFromHost() {
    Entry oldest = oldestUnread(Tier.HOST);
    if (oldest != null) {
      oldest.toDisk();
    }
    return oldest != null;
  }

  private @Nullable Entry oldestUnread(Tier tier) {
    return in(tier).stream()
        .filter(entry -> !requireNonNull(entry.memory).hasOtherReferences())
        .findFirst()
        .orElse(null);
  }

  private Set<Entry> in(Tier tier) {
    return entries.computeIfAbsent(tier, t -> new LinkedHashSet<>());
  }

  /** One stored buffer, in whichever tier it currently is. */
  public final class Entry implements AutoCloseable {
    private final long length;

    /** Null once it is closed. */
    private @Nullable Tier tier;

    private @Nullable PooledBuffer memory;
    private @Nullable Path file;
    private long checksum;

    private Entry(PooledBuffer device) {
      length = device.length();
      move(Tier.DEVICE, device);
    }

    /**
     * Returns a new reference to the bytes, in device or host memory. An entry on disk is read into
     * a new device buffer. The entry is not spilled until the caller closes the reference.
     */
    public PooledBuffer acquire() throws IOException {
      Path spilled;
      long expected;
      synchronized (DeviceBufferStore.this) {
        if (memory != null) {
          return memory.retain();
        }
        spilled = file;
        expected = checksum;
      }
      if (spilled == null) {
        throw new IOException("the buffer has been removed from the store");
      }
      PooledBuffer device = gpu.devicePool().allocate(length);
      try {
        if (transfer(spilled, device, false) != expected) {
          throw new IOException(spilled + " is damaged");
        }
        return device;
      } catch (IOException | RuntimeException e) {
        device.close();
        throw e;
      }
    }

    @Override
    public void close() {
      synchronized (DeviceBufferStore.this) {
        move(null, null);
        if (file != null) {
          file.toFile().delete();
          file = null;
        }
      }
    }

    private void toHost(PooledBuffer copy) {
      try (copy) {
        copy.copyFrom(0, requireNonNull(memory), 0, length);
        move(Tier.HOST, copy.retain());
      }
    }

    private void toDisk() {
      Path target = null;
      try {
        target = files.newFile();
        checksum = transfer(target, requireNonNull(memory), true);
      } catch (IOException e) {
        if (target != null) {
          target.toFile().delete();
        }
        throw new UncheckedIOException(
            "Busbar cannot spill GPU data to "
                + target
                + " ("
                + e.getMessage()
                + "). Give spark.local.dir more room.",
            e);
      }
      file = target;
      move(Tier.DISK, null);
    }

    private void move(@Nullable Tier to, @Nullable PooledBuffer newMemory) {
      if (tier != null) {
        in(tier).remove(this);
        bytes.merge(tier, -length, Long::sum);
      }
      if (memory != null) {
        memory.close();
      }
      tier = to;
      memory = newMemory;
      if (to != null) {
        in(to).add(this);
        bytes.merge(to, length, Long::sum);
      }
    }
  }

  /** Writes a buffer to a file, or the reverse, and returns the checksum of the bytes. */
  private static long transfer(Path file, PooledBuffer buffer, boolean write) throws IOException {
    CRC32C checksum = new CRC32C();
    ByteBuffer step = ByteBuffer.allocate((int) Math.min(FILE_STEP_BYTES, buffer.length()));
    try (FileChannel channel =
        write
            ? FileChannel.open(file, StandardOpenOption.CREATE, StandardOpenOption.WRITE)
            : FileChannel.open(file)) {
      for (long at = 0; at < buffer.length(); at += FILE_STEP_BYTES) {
        step.clear().limit((int) Math.min(FILE_STEP_BYTES, buffer.length() - at));
        if (write) {
          buffer.copyToArray(at, step.array(), 0, step.limit());
        }
        while (step.hasRemaining()) {
          if ((write ? channel.write(step) : channel.read(step)) < 0) {
            throw new IOException(file + " is cut short");
          }
        }
        if (!write) {
          buffer.copyFromArray(at, step.array(), 0, step.limit());
        }
        checksum.update(step.flip());
      }
    }
    return checksum.getValue();
  }
}
