package io.busbar.transport.internal;

import io.busbar.memory.internal.SharedSegment;
import io.netty.util.collection.LongObjectHashMap;
import java.io.IOException;
import java.util.List;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** The peers' shared segments that this process has mapped. Guarded by the transport's lock. */
final class Mappings {
  /** A killed owner cannot mark its segment, so an unused mapping is not kept for longer. */
  private static final long MAX_IDLE_NANOS = TimeUnit.MINUTES.toNanos(1);

  /** A segment that stays mapped until each user has released it. */
  final class Mapping {
    final SharedSegment segment;
    private int users;
    private long idleNanos;

    private Mapping(SharedSegment segment) {
      this.segment = segment;
    }

    /** Returns the address of a range that a peer has named. */
    long addressOf(long offset, long bytes) throws IOException {
      if (bytes > segment.length() - offset) {
        throw new IOException("it named a range that is outside its shared memory");
      }
      return segment.address() + offset;
    }

    void retain() {
      users++;
    }

    void release() {
      idleNanos = 0;
      if (--users == 0 && closed) {
        segment.unmap();
      }
    }
  }

  private final LongObjectHashMap<Mapping> byName = new LongObjectHashMap<>();
  private int readers;
  private boolean closed;

  /** Returns the mapping of a segment, or null if it cannot be mapped. */
  @Nullable Mapping find(long name) {
    Mapping known = byName.get(name);
    if (known == null) {
      SharedSegment segment = SharedSegment.map(name);
      if (segment != null) {
        known = new Mapping(segment);
        byName.put(name, known);
      }
    }
    return known;
  }

  /** Returns which of the stamps in this process's own segments a new peer gets. */
  int nextReader() {
    return readers++ % SharedSegment.STAMPS;
  }

  /** Lets the kernel free the segments that are of no more use. */
  void tick(long elapsedNanos) {
    for (Mapping mapping : List.copyOf(byName.values())) {
      mapping.idleNanos += elapsedNanos;
      if (mapping.users == 0
          && (mapping.segment.isAbandoned() || mapping.idleNanos > MAX_IDLE_NANOS)) {
        byName.remove(mapping.segment.name());
        mapping.segment.unmap();
      }
    }
  }

  void close() {
    closed = true;
    byName.values().stream().filter(m -> m.users == 0).forEach(m -> m.segment.unmap());
    byName.clear();
  }
}
