package io.busbar.shuffle.internal.table;

import ai.rapids.cudf.ContiguousTable;
import ai.rapids.cudf.Cuda;
import ai.rapids.cudf.DeviceMemoryBuffer;
import ai.rapids.cudf.HostMemoryBuffer;
import ai.rapids.cudf.PartitionedTable;
import ai.rapids.cudf.Table;
import io.busbar.memory.internal.cuda.GpuStream;
import io.busbar.memory.internal.pool.PooledBuffer;
import io.busbar.plugin.internal.BusbarExecutorPlugin;
import io.busbar.plugin.internal.ExecutorRuntime;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Iterator;
import java.util.List;
import org.apache.spark.TaskContext;
import org.apache.spark.api.java.function.PairFlatMapFunction;
import org.apache.spark.storage.BlockManagerId;
import org.jspecify.annotations.Nullable;
import scala.Tuple2;

/**
 * The map side of a table shuffle. It hash-partitions a table, packs each partition into one
 * contiguous block, and returns a record for each block.
 */
public final class TableWriter implements PairFlatMapFunction<Table, Integer, byte[]> {
  private static final long serialVersionUID = 1;
  private static final long MAX_RECORD_BYTES = Integer.MAX_VALUE - (16 << 20);

  private final int partitions;
  private final int[] keyColumns;
  private int shuffleId;
  private boolean staysOnGpu;

  /** The task for which a failure listener has been registered. */
  private transient @Nullable TaskContext listenedTask;

  public TableWriter(int partitions, int[] keyColumns) {
    this.partitions = partitions;
    this.keyColumns = keyColumns;
  }

  /**
   * Sets the shuffle that takes the records. Call it on the driver, before any task is created.
   *
   * @param staysOnGpu false if the records must contain the rows, as for a shuffle that is durable,
   *     copied or encrypted
   */
  public void attach(int shuffleId, boolean staysOnGpu) {
    this.shuffleId = shuffleId;
    this.staysOnGpu = staysOnGpu;
  }

  @Override
  public Iterator<Tuple2<Integer, byte[]>> call(Table table) throws IOException {
    ContiguousTable[] packed = pack(table);
    List<Tuple2<Integer, byte[]>> records = new ArrayList<>();
    // Closing the stream waits for its copies, so it must close before the tables that they read.
    try (GpuStream stream =
        staysOnGpu ? BusbarExecutorPlugin.runtime().gpus().first().require().newStream() : null) {
      for (int partition = 0; partition < packed.length; partition++) {
        if (packed[partition].getRowCount() > 0) {
          ByteBuffer description = packed[partition].getMetadataDirectBuffer().duplicate();
          byte[] metadata = new byte[description.remaining()];
          description.get(metadata);
          DeviceMemoryBuffer rows = packed[partition].getBuffer();
          TableBlock block =
              stream != null
                  ? new TableBlock(metadata, rows.getLength(), null, storeOnGpu(rows, stream))
                  : new TableBlock(metadata, rows.getLength(), download(rows), null);
          records.add(new Tuple2<>(partition, block.encode()));
        }
      }
    } finally {
      Arrays.stream(packed).forEach(ContiguousTable::close);
    }
    return records.iterator();
  }

  private ContiguousTable[] pack(Table table) {
    try (table) {
      if (staysOnGpu) {
        BusbarExecutorPlugin.runtime().gpus().first().checkCudfDevice(Cuda.getDevice());
      }
      if (Arrays.stream(keyColumns).anyMatch(column -> column >= table.getNumberOfColumns())) {
        throw new IllegalArgumentException(
            "The key columns are "
                + Arrays.toString(keyColumns)
                + ", but a table has "
                + table.getNumberOfColumns()
                + " columns.");
      }
      if (table.getRowCount() == 0) {
        return new ContiguousTable[0];
      }
      try (PartitionedTable sorted = table.onColumns(keyColumns).hashPartition(partitions)) {
        ContiguousTable[] packed =
            sorted
                .getTable()
                .contiguousSplit(Arrays.copyOfRange(sorted.getPartitions(), 1, partitions));
        Cuda.DEFAULT_STREAM.sync();
        return packed;
      }
    }
  }

  /**
   * Copies a block to Busbar's device pool, which peers have already mapped and which can spill.
   */
  private TableBlock.Location storeOnGpu(DeviceMemoryBuffer rows, GpuStream stream) {
    ExecutorRuntime runtime = BusbarExecutorPlugin.runtime();
    TableBlockServer store = TableBlockServer.of(runtime);
    TaskContext task = TaskContext.get();
    long mapId = task.taskAttemptId();
    if (listenedTask != task) {
      listenedTask = task;
      task.addTaskFailureListener(
          (org.apache.spark.util.TaskFailureListener) (context, error) -> store.removeMap(mapId));
    }
    try (PooledBuffer copy =
        runtime.gpus().first().require().devicePool().allocate(rows.getLength())) {
      stream.copy(rows.getAddress(), copy);
      BlockManagerId self = runtime.env().blockManager().shuffleServerId();
      return new TableBlock.Location(
          self.executorId(),
          self.host(),
          self.port(),
          store.add(shuffleId, mapId, copy.retain()),
          mapId,
          task.partitionId());
    }
  }

  private static byte[] download(DeviceMemoryBuffer rows) throws IOException {
    if (rows.getLength() > MAX_RECORD_BYTES) {
      throw new IOException(
          "One table has "
              + rows.getLength()
              + " bytes for one partition, and this shuffle's mode takes under 2 GiB. Use smaller"
              + " tables.");
    }
    try (HostMemoryBuffer host = HostMemoryBuffer.allocate(rows.getLength())) {
      host.copyFromDeviceBuffer(rows);
      byte[] bytes = new byte[(int) rows.getLength()];
      host.getBytes(bytes, 0, 0, bytes.length);
      return bytes;
    }
  }
}
