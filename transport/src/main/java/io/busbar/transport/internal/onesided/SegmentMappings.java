package io.busbar.transport.internal.onesided;

import io.busbar.memory.internal.pool.SharedSegment;
import java.io.IOException;
import java.util.List;
import java.util.concurrent.TimeUnit;
import org.agrona.collections.Long2ObjectHashMap;
import org.jspecify.annotations.Nullable;

/**
 * A shard's cache of the peers' shared segments that it has mapped. Guarded by the shard's lock.
 */
public final class SegmentMappings {
  /**
   * An unused mapping is dropped after this time, because a killed owner cannot mark its segment as
   * abandoned.
   */
  private static final long MAX_IDLE_NANOS = TimeUnit.MINUTES.toNanos(1);

  /** Beyond this number, no more segments are mapped, and peers send copies instead. */
  private static final int MAX_MAPPINGS = 4096;

  /** A segment that stays mapped until each user has released it. */
  final class Mapping {
    final SharedSegment segment;
    private int users;
    private long usedNanos = nowNanos;

    private Mapping(SharedSegment segment) {
      this.segment = segment;
    }

    /** Returns the address of a range that a peer has named. */
    long addressOf(long offset, long bytes) throws IOException {
      if (offset < 0 || bytes > segment.length() - offset) {
        throw new IOException("it named a range that is outside its shared memory");
      }
      return segment.address() + offset;
    }

    void retain() {
      users++;
    }

    void release() {
      usedNanos = nowNanos;
      if (--users == 0 && closed) {
        segment.unmap();
      }
    }
  }

  private final Long2ObjectHashMap<Mapping> byName = new Long2ObjectHashMap<>();
  private long nowNanos;
  private boolean closed;

  public SegmentMappings(long nowNanos) {
    this.nowNanos = nowNanos;
  }

  /** Unmaps the unused segments that are abandoned or idle, so that the kernel can free them. */
  public void tick(long now) {
    nowNanos = now;
    for (Mapping mapping : List.copyOf(byName.values())) {
      if (mapping.users == 0
          && (mapping.segment.isAbandoned() || now - mapping.usedNanos > MAX_IDLE_NANOS)) {
        byName.remove(mapping.segment.name());
        mapping.segment.unmap();
      }
    }
  }

  public void close() {
    closed = true;
    List.copyOf(byName.values()).stream().filter(m -> m.users == 0).forEach(m -> m.segment.unmap());
    byName.clear();
  }

  /** Returns the mapping of a segment, or null if it cannot be mapped. */
  @Nullable Mapping find(long name) {
    Mapping known = byName.get(name);
    if (known == null && byName.size() < MAX_MAPPINGS) {
      SharedSegment segment = SharedSegment.map(name);
      if (segment != null) {
        known = new Mapping(segment);
        byName.put(name, known);
      }
    }
    return known;
  }
}
