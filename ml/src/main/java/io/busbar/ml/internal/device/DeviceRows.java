package io.busbar.ml.internal.device;

import io.busbar.ml.internal.data.Block;
import io.busbar.ml.internal.data.Origin;
import io.busbar.ml.internal.data.Part;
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
 * A rank's rows, as its GPU gets them. A partition stays there if there is room, and else streams
 * through it in each pass. Not thread-safe.
 */
public final class DeviceRows implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(DeviceRows.class);

  final Accelerator gpu;
  private final List<Part> parts;
  private final Residents residents;
  private final int rdd;

  /** The partitions that have been tried, less the origin. Those that stream have nothing. */
  private final Map<Integer, Optional<Resident>> kept = new HashMap<>();

  private final ShardWriter writer;
  private Consumer<Shard> visitor = shard -> {};
  private Origin origin = Origin.ZERO;
  private boolean keepsNone;
  private boolean hasStreamed;

  /** Takes the id of the RDD whose cached partitions these are. */
  public DeviceRows(Accelerator gpu, List<Part> parts, Residents residents, int rdd) {
    this.gpu = gpu;
    this.parts = parts;
    this.residents = residents;
    this.rdd = rdd;
    writer = new ShardWriter(gpu, window -> visitor.accept(window));
  }

  /** As {@link Accelerator#attempt}. A step that lacks room gets that of the rows first. */
  public <T> @Nullable T attempt(Supplier<T> step) {
    T result =
        gpu.attempt(
            () -> {
              try {
                return step.get();
              } catch (NoRoom e) {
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

  /** Visits all rows, less an origin. The visitor only queues work on a shard. */
  void forEach(Origin wanted, Consumer<Shard> action) {
    parts.forEach(part -> forEach(part, wanted, action));
  }

  void forEach(Part part, Origin wanted, Consumer<Shard> action) {
    if (!wanted.isAt(origin)) {
      gpu.stream().finish();
      close();
      origin = wanted;
    }
    Optional<Resident> rows = kept.computeIfAbsent(part.index(), same -> find(part));
    if (rows.isPresent()) {
      rows.get().shards.forEach(action);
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
    kept.values().forEach(rows -> rows.ifPresent(Resident::close));
    kept.clear();
  }

  private Optional<Resident> find(Part part) {
    boolean shared = origin.isAt(Origin.ZERO);
    var id = new RDDBlockId(rdd, part.index());
    Resident rows = shared ? residents.find(id, gpu.gpu()) : null;
    if (rows == null && !keepsNone) {
      rows = upload(part);
      if (rows != null && shared) {
        residents.keep(id, rows.retain());
      }
    }
    return Optional.ofNullable(rows);
  }

  private @Nullable Resident upload(Part part) {
    try (Upload upload = new Upload(gpu)) {
      for (Block block : origin.shift(part.blocks())) {
        if (!upload.add(block)) {
          return null;
        }
      }
      return upload.finish();
    }
  }

  private void evict() {
    close();
    parts.forEach(part -> residents.drop(new RDDBlockId(rdd, part.index())));
  }
}
