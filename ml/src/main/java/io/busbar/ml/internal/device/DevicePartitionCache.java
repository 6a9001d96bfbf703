package io.busbar.ml.internal.device;

import static java.util.Objects.requireNonNull;

import io.busbar.memory.internal.cuda.Gpu;
import io.busbar.plugin.internal.BusbarExecutorPlugin;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.TimeUnit;
import java.util.function.Predicate;
import org.apache.spark.storage.RDDBlockId;
import org.jspecify.annotations.Nullable;

/**
 * An executor's GPU copies of the partitions in Spark's cache. A copy is dropped soon after Spark
 * drops the block. Thread-safe.
 */
public final class DevicePartitionCache implements AutoCloseable {
  private static final Executor SOON =
      CompletableFuture.delayedExecutor(200, TimeUnit.MILLISECONDS);

  private final Predicate<RDDBlockId> isCached;
  private final Map<RDDBlockId, DevicePartition> copies = new HashMap<>();
  private long uploads;
  private boolean watching;

  public DevicePartitionCache(Predicate<RDDBlockId> isCached) {
    this.isCached = isCached;
  }

  public static DevicePartitionCache ofExecutor() {
    return BusbarExecutorPlugin.runtime()
        .service(
            DevicePartitionCache.class,
            runtime ->
                new DevicePartitionCache(
                    id -> runtime.env().blockManager().getStatus(id).isDefined()));
  }

  /** Returns how many partitions have ever been added. */
  public synchronized long uploads() {
    return uploads;
  }

  public synchronized boolean has(RDDBlockId id, @Nullable Gpu gpu) {
    DevicePartition known = copies.get(id);
    return known != null && known.gpu == gpu;
  }

  /** Returns a new reference, which the caller must close, or null. */
  synchronized @Nullable DevicePartition find(RDDBlockId id, Gpu gpu) {
    DevicePartition known = copies.get(id);
    return known != null && known.gpu == gpu ? known.retain() : null;
  }

  /** Adds rows whose upload has finished, and takes over the caller's reference. */
  synchronized void keep(RDDBlockId id, DevicePartition rows) {
    drop(id);
    copies.put(id, rows);
    uploads++;
    if (!watching) {
      watching = true;
      SOON.execute(this::watch);
    }
  }

  public synchronized void drop(RDDBlockId id) {
    DevicePartition known = copies.remove(id);
    if (known != null) {
      known.close();
    }
  }

  /** Drops the copies of blocks that Spark no longer has, and returns the GPUs that held them. */
  synchronized List<Gpu> sweep() {
    List<RDDBlockId> gone = copies.keySet().stream().filter(isCached.negate()).toList();
    List<Gpu> freed =
        gone.stream().map(id -> requireNonNull(copies.get(id)).gpu).distinct().toList();
    gone.forEach(this::drop);
    return freed;
  }

  @Override
  public synchronized void close() {
    List.copyOf(copies.keySet()).forEach(this::drop);
  }

  /**
   * Sweeps periodically, and returns the freed memory to CUDA, so that other processes can use it
   * too.
   */
  private void watch() {
    synchronized (this) {
      watching = !copies.isEmpty();
      if (watching) {
        SOON.execute(this::watch);
      }
    }
    sweep().forEach(gpu -> gpu.devicePool().trim());
  }
}
