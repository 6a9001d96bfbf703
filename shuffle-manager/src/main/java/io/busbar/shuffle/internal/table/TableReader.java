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
 * The reduce side of a table shuffle: fetches pieces ahead, and unpacks each where it has landed.
 */
public final class TableReader implements Iterator<Table> {
  private static final int MAX_AHEAD = 8;
  private static final long MAX_BYTES_AHEAD = 256 << 20;

  /** A piece that is due, with its fetch if that has been started. */
  private record Due(TableBlock piece, @Nullable TableBlockFetch fetch) {}

  private final ExecutorRuntime runtime;
  private final int shuffleId;
  private final Iterator<byte[]> records;
  private final TaskContext task = TaskContext.get();
  private final ArrayDeque<Due> due = new ArrayDeque<>();
  private long dueBytes;

  public TableReader(ExecutorRuntime runtime, int shuffleId, Iterator<byte[]> records) {
    this.runtime = runtime;
    this.shuffleId = shuffleId;
    this.records = records;
    task.addTaskCompletionListener(
        (TaskCompletionListener)
            context ->
                due.stream()
                    .map(Due::fetch)
                    .filter(Objects::nonNull)
                    .forEach(TableBlockFetch::close));
  }

  @Override
  public boolean hasNext() {
    return !due.isEmpty() || records.hasNext();
  }

  @Override
  public Table next() {
    if (!hasNext()) {
      throw new NoSuchElementException();
    }
    try {
      while (due.size() < MAX_AHEAD && dueBytes < MAX_BYTES_AHEAD && records.hasNext()) {
        TableBlock piece = TableBlock.decode(records.next());
        if (piece.place() != null) {
          runtime.gpus().first().checkIsSelected(Cuda.getDevice());
        }
        due.add(new Due(piece, startAhead(piece)));
        dueBytes += piece.length();
        if (piece.place() == null) {
          break;
        }
      }
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    Due first = due.remove();
    dueBytes -= first.piece.length();
    TableBlock.Place place = first.piece.place();
    try (DeviceMemoryBuffer rows =
        place == null ? upload(requireNonNull(first.piece.bytes())) : lend(obtain(first, place))) {
      return Table.fromPackedTable(ByteBuffer.wrap(first.piece.metadata()), rows);
    }
  }

  /** Takes at most a quarter of the limit on device memory, so that the tables in use have room. */
  private @Nullable TableBlockFetch startAhead(TableBlock piece) throws IOException {
    TableBlock.Place place = piece.place();
    if (place == null || isHere(place)) {
      return null;
    }
    BufferPool pool = runtime.gpus().first().require().devicePool();
    Peer peer = peerOf(place);
    PooledBuffer target =
        peer == null || dueBytes + piece.length() > pool.limitBytes() / 4
            ? null
            : pool.tryAllocate(piece.length());
    return peer == null || target == null
        ? null
        : new TableBlockFetch(runtime, peer, place, target);
  }

  private PooledBuffer obtain(Due wanted, TableBlock.Place place) {
    var retries =
        new RetryPolicy(
            runtime.component(ShuffleRuntime.class).limits(),
            runtime.transport(),
            runtime.peers(),
            this::checkWanted);
    for (int attempt = 0; ; attempt++) {
      Peer peer = null;
      try {
        if (isHere(place)) {
          return onDevice(TableBlockServer.of(runtime).acquire(place.key()));
        }
        peer = wanted.fetch != null && attempt == 0 ? wanted.fetch.peer : peerOf(place);
        try (TableBlockFetch fetch =
            attempt == 0 && wanted.fetch != null
                ? wanted.fetch
                : start(peer, place, wanted.piece.length())) {
          return fetch.await(this::checkWanted);
        }
      } catch (IOException e) {
        checkWanted();
        String what = "a table of map " + place.mapIndex() + " in shuffle " + shuffleId;
        if (peer == null || !retries.shouldRetry(place.executorId(), peer, what, e)) {
          throw lost(place, e);
        }
      }
    }
  }

  /** Comes before any fetch failure, since an interrupt loses no output. */
  private void checkWanted() {
    task.killTaskIfInterrupted();
    if (Thread.currentThread().isInterrupted()) {
      throw CoreInternals.rethrow(new InterruptedException("Interrupted while fetching a table."));
    }
  }

  private TableBlockFetch start(@Nullable Peer peer, TableBlock.Place place, long length)
      throws IOException {
    if (peer == null) {
      throw new IOException("it is gone");
    }
    return new TableBlockFetch(
        runtime, peer, place, runtime.gpus().first().require().devicePool().allocate(length));
  }

  private RuntimeException lost(TableBlock.Place place, IOException cause) {
    return CoreInternals.rethrow(
        new FetchFailedException(
            BlockManagerId.apply(
                place.executorId(), place.host(), place.port(), scala.Option.empty()),
            shuffleId,
            place.mapId(),
            place.mapIndex(),
            task.partitionId(),
            "Busbar cannot fetch a table from executor "
                + place.executorId()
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
   * Shows a buffer to cuDF, and closes it after the last column, and the kernels that read that.
   */
  private static DeviceMemoryBuffer lend(PooledBuffer buffer) {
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

  private static boolean isHere(TableBlock.Place place) {
    return place.executorId().equals(SparkEnv.get().executorId());
  }

  private @Nullable Peer peerOf(TableBlock.Place place) throws IOException {
    return runtime.peers().find(List.of(place.executorId())).get(place.executorId());
  }
}
