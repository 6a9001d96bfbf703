package io.busbar.shuffle.internal.table;

import static java.util.Objects.requireNonNull;

import ai.rapids.cudf.Cuda;
import ai.rapids.cudf.DeviceMemoryBuffer;
import ai.rapids.cudf.HostMemoryBuffer;
import ai.rapids.cudf.Table;
import io.busbar.memory.MemoryKind;
import io.busbar.memory.internal.pool.BufferPool;
import io.busbar.memory.internal.pool.PooledBuffer;
import io.busbar.plugin.internal.ExecutorRuntime;
import io.busbar.shuffle.internal.ShuffleRuntime;
import io.busbar.shuffle.internal.compat.CoreInternals;
import io.busbar.shuffle.internal.fetch.RetryPolicy;
import io.busbar.transport.internal.Peer;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.Iterator;
import java.util.List;
import java.util.NoSuchElementException;
import java.util.Objects;
import org.apache.spark.SparkEnv;
import org.apache.spark.TaskContext;
import org.apache.spark.shuffle.FetchFailedException;
import org.apache.spark.storage.BlockManagerId;
import org.apache.spark.util.TaskCompletionListener;
import org.jspecify.annotations.Nullable;

/**
 * The reduce side of a table shuffle. It prefetches blocks into device memory, and unpacks each
 * into a cuDF table in place.
 */
public final class TableReader implements Iterator<Table> {
  private static final int MAX_PREFETCH_BLOCKS = 8;
  private static final long MAX_PREFETCH_BYTES = 256 << 20;

  /** A block that is yet to be returned, with its fetch if that has been started. */
  private record PendingBlock(TableBlock block, @Nullable TableBlockFetch fetch) {}

  private final ExecutorRuntime runtime;
  private final int shuffleId;
  private final Iterator<byte[]> records;
  private final TaskContext task = TaskContext.get();
  private final ArrayDeque<PendingBlock> pending = new ArrayDeque<>();
  private long pendingBytes;

  public TableReader(ExecutorRuntime runtime, int shuffleId, Iterator<byte[]> records) {
    this.runtime = runtime;
    this.shuffleId = shuffleId;
    this.records = records;
    task.addTaskCompletionListener(
        (TaskCompletionListener)
            context ->
                pending.stream()
                    .map(PendingBlock::fetch)
                    .filter(Objects::nonNull)
                    .forEach(TableBlockFetch::close));
  }

  @Override
  public boolean hasNext() {
    return !pending.isEmpty() || records.hasNext();
  }

  @Override
  public Table next() {
    if (!hasNext()) {
      throw new NoSuchElementException();
    }
    try {
      while (pending.size() < MAX_PREFETCH_BLOCKS
          && pendingBytes < MAX_PREFETCH_BYTES
          && records.hasNext()) {
        TableBlock block = TableBlock.decode(records.next());
        if (block.location() != null) {
          runtime.gpus().first().checkCudfDevice(Cuda.getDevice());
        }
        pending.add(new PendingBlock(block, prefetch(block)));
        pendingBytes += block.length();
        if (block.location() == null) {
          break;
        }
      }
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    PendingBlock first = pending.remove();
    pendingBytes -= first.block.length();
    TableBlock.Location location = first.block.location();
    try (DeviceMemoryBuffer rows =
        location == null
            ? upload(requireNonNull(first.block.bytes()))
            : wrapForCudf(fetchWithRetries(first, location))) {
      return Table.fromPackedTable(ByteBuffer.wrap(first.block.metadata()), rows);
    }
  }

  /**
   * Starts to fetch a remote block, or returns null. Prefetching takes at most a quarter of the
   * limit on device memory, to leave room for the tables in use.
   */
  private @Nullable TableBlockFetch prefetch(TableBlock block) throws IOException {
    TableBlock.Location location = block.location();
    if (location == null || isLocal(location)) {
      return null;
    }
    BufferPool pool = runtime.gpus().first().require().devicePool();
    Peer peer = peerOf(location);
    PooledBuffer target =
        peer == null || pendingBytes + block.length() > pool.limitBytes() / 4
            ? null
            : pool.tryAllocate(block.length());
    return peer == null || target == null
        ? null
        : new TableBlockFetch(runtime, peer, location, target);
  }

  private PooledBuffer fetchWithRetries(PendingBlock wanted, TableBlock.Location location) {
    var retries =
        new RetryPolicy(
            runtime.component(ShuffleRuntime.class).limits(),
            runtime.transport(),
            runtime.peers(),
            this::checkNotCancelled);
    for (int attempt = 0; ; attempt++) {
      Peer peer = null;
      try {
        if (isLocal(location)) {
          return onDevice(TableBlockServer.of(runtime).acquire(location.key()));
        }
        peer = wanted.fetch != null && attempt == 0 ? wanted.fetch.peer : peerOf(location);
        try (TableBlockFetch fetch =
            attempt == 0 && wanted.fetch != null
                ? wanted.fetch
                : start(peer, location, wanted.block.length())) {
          return fetch.await(this::checkNotCancelled);
        }
      } catch (IOException e) {
        checkNotCancelled();
        String what = "a table of map " + location.mapIndex() + " in shuffle " + shuffleId;
        if (peer == null || !retries.shouldRetry(location.executorId(), peer, what, e)) {
          throw fetchFailure(location, e);
        }
      }
    }
  }

  /**
   * Throws if the task is killed or interrupted. This must be checked before reporting a fetch
   * failure, since an interrupt loses no output.
   */
  private void checkNotCancelled() {
    task.killTaskIfInterrupted();
    if (Thread.currentThread().isInterrupted()) {
      throw CoreInternals.rethrow(new InterruptedException("Interrupted while fetching a table."));
    }
  }

  private TableBlockFetch start(@Nullable Peer peer, TableBlock.Location location, long length)
      throws IOException {
    if (peer == null) {
      throw new IOException("it is gone");
    }
    return new TableBlockFetch(
        runtime, peer, location, runtime.gpus().first().require().devicePool().allocate(length));
  }

  private RuntimeException fetchFailure(TableBlock.Location location, IOException cause) {
    return CoreInternals.rethrow(
        new FetchFailedException(
            BlockManagerId.apply(
                location.executorId(), location.host(), location.port(), scala.Option.empty()),
            shuffleId,
            location.mapId(),
            location.mapIndex(),
            task.partitionId(),
            "Busbar cannot fetch a table from executor "
                + location.executorId()
                + ": "
                + cause.getMessage(),
            cause));
  }

  private PooledBuffer onDevice(PooledBuffer stored) {
    if (stored.kind() == MemoryKind.DEVICE) {
      return stored;
    }
    try (stored;
        PooledBuffer copy =
            runtime.gpus().first().require().devicePool().allocate(stored.length())) {
      copy.copyFrom(0, stored, 0, stored.length());
      return copy.retain();
    }
  }

  /**
   * Wraps a buffer for cuDF without a copy. The buffer is released once cuDF has closed the last
   * column in it, and is reused only after the kernels that read it have finished.
   */
  private static DeviceMemoryBuffer wrapForCudf(PooledBuffer buffer) {
    buffer.awaitOn(Cuda.DEFAULT_STREAM.getStream());
    DeviceMemoryBuffer view =
        DeviceMemoryBuffer.fromRmm(buffer.address(), buffer.length(), 0); // 0: nothing to free.
    view.setEventHandler(
        references -> {
          if (references == 0) {
            buffer.readOn(Cuda.DEFAULT_STREAM.getStream());
            buffer.close();
          }
        });
    return view;
  }

  private static DeviceMemoryBuffer upload(byte[] bytes) {
    try (HostMemoryBuffer host = HostMemoryBuffer.allocate(bytes.length);
        DeviceMemoryBuffer device = DeviceMemoryBuffer.allocate(bytes.length)) {
      host.setBytes(0, bytes, 0, bytes.length);
      device.copyFromHostBuffer(host);
      device.incRefCount();
      return device;
    }
  }

  private static boolean isLocal(TableBlock.Location location) {
    return location.executorId().equals(SparkEnv.get().executorId());
  }

  private @Nullable Peer peerOf(TableBlock.Location location) throws IOException {
    return runtime.peers().find(List.of(location.executorId())).get(location.executorId());
  }
}
