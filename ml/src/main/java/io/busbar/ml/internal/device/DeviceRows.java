package io.busbar.ml.internal.device;

import io.busbar.ml.internal.data.BlockPartition;
import io.busbar.ml.internal.data.ColumnShift;
import io.busbar.ml.internal.data.RowBlock;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.apache.spark.storage.RDDBlockId;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * A rank's rows, for passes on its GPU. A partition stays on the GPU if there is memory for it, and
 * otherwise is streamed through it in each pass. Not thread-safe.
 */
public final class DeviceRows implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(DeviceRows.class);

  final TaskGpu gpu;
  private final List<BlockPartition> parts;
  private final DevicePartitionCache cache;
  private final int rdd;

  /**
   * The partitions seen so far, shifted by the current origin. Those that are streamed map to
   * empty.
   */
  private final Map<Integer, Optional<DevicePartition>> kept = new HashMap<>();

  private final DeviceBlockWriter writer;
  private Consumer<DeviceBlock> visitor = block -> {};
  private ColumnShift origin = ColumnShift.ZERO;
  private boolean keepsNone;
  private boolean hasStreamed;

  /** {@code rdd} is the id of the RDD that these cached partitions belong to. */
  public DeviceRows(TaskGpu gpu, List<BlockPartition> parts, DevicePartitionCache cache, int rdd) {
    this.gpu = gpu;
    this.parts = parts;
    this.cache = cache;
    this.rdd = rdd;
    writer = new DeviceBlockWriter(gpu, window -> visitor.accept(window));
  }

  /**
   * Acts as {@link TaskGpu#tryRun}. If the step runs out of memory, this evicts the rows and
   * retries it once.
   */
  public <T> @Nullable T tryRun(Supplier<T> step) {
    T result =
        gpu.tryRun(
            () -> {
              try {
                return step.get();
              } catch (GpuOutOfMemory e) {
                keepsNone = true;
                gpu.stream().finish();
                evict();
                return step.get();
              }
            });
    if (result == null) {
      evict();
    }
    return result;
  }

  /** Visits all rows, shifted by an origin. The action need only queue its work on each block. */
  void forEach(ColumnShift wanted, Consumer<DeviceBlock> action) {
    parts.forEach(part -> forEach(part, wanted, action));
  }

  void forEach(BlockPartition part, ColumnShift wanted, Consumer<DeviceBlock> action) {
    if (!wanted.isSameAs(origin)) {
      gpu.stream().finish();
      close();
      origin = wanted;
    }
    Optional<DevicePartition> rows = kept.computeIfAbsent(part.index(), same -> find(part));
    if (rows.isPresent()) {
      rows.get().blocks.forEach(action);
      return;
    }
    if (!hasStreamed) {
      hasStreamed = true;
      LOG.info("This rank streams some of its rows through its GPU, which has no room for them.");
    }
    visitor = action;
    writer.discard();
    origin.shift(part.blocks()).forEach(writer::add);
    writer.flush();
  }

  @Override
  public void close() {
    kept.values().forEach(rows -> rows.ifPresent(DevicePartition::close));
    kept.clear();
  }

  private Optional<DevicePartition> find(BlockPartition part) {
    boolean shared = origin.isSameAs(ColumnShift.ZERO);
    var id = new RDDBlockId(rdd, part.index());
    DevicePartition rows = shared ? cache.find(id, gpu.gpu()) : null;
    if (rows == null && !keepsNone) {
      rows = upload(part);
      if (rows != null && shared) {
        cache.keep(id, rows.retain());
      }
    }
    return Optional.ofNullable(rows);
  }

  private @Nullable DevicePartition upload(BlockPartition part) {
    try (PartitionUpload upload = new PartitionUpload(gpu)) {
      for (RowBlock block : origin.shift(part.blocks())) {
        if (!upload.add(block)) {
          return null;
        }
      }
      return upload.finish();
    }
  }

  private void evict() {
    close();
    parts.forEach(part -> cache.drop(new RDDBlockId(rdd, part.index())));
  }
}
