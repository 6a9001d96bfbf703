package io.busbar.transport.internal.link.ucx;

import io.busbar.memory.MemoryKind;
import io.busbar.memory.internal.pool.PooledBuffer;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/**
 * Keeps the buffers of failed transfers from reuse while the peer may still touch them. Closing an
 * endpoint stops a card's connected transports. It does not stop a peer that has device memory
 * mapped through CUDA IPC, nor one whose card needs no connection, and either may only be stopped.
 * Guarded by the shard's lock.
 */
public final class BufferQuarantine {
  /** More than a shard has routes. */
  private static final int MAX_PEERS = 1 << 15;

  private record Held(ProcessLocation peer, PooledBuffer buffer) {}

  /** A peer's reach into this process's memory, which outlasts its endpoint. */
  private record Reach(ProcessLocation place, boolean includesHostMemory) {}

  private final ProcessLocation here;

  /** The least recently connected first. */
  private final Map<Long, Reach> peers = new LinkedHashMap<>(16, 0.75f, true);

  private final List<Held> held = new ArrayList<>();

  public BufferQuarantine(ProcessLocation here) {
    this.here = here;
  }

  /** Notes a peer that may touch device memory, or all memory, after its endpoint has closed. */
  public void watch(long peerId, ProcessLocation there, boolean includesHostMemory) {
    peers.put(peerId, new Reach(there, includesHostMemory));
    if (peers.size() > MAX_PEERS) {
      peers.remove(peers.keySet().iterator().next());
    }
  }

  public void onFailed(long peerId, PooledBuffer buffer) {
    Reach reach = peers.get(peerId);
    if (reach != null && (reach.includesHostMemory || buffer.kind() == MemoryKind.DEVICE)) {
      held.add(new Held(reach.place, buffer.retain()));
    }
  }

  /** Frees what was kept for peers that are known to have ended, which needs the same host. */
  public void reclaim() {
    for (var all = held.iterator(); all.hasNext(); ) {
      Held each = all.next();
      if (here.seesTheEndOf(each.peer)) {
        all.remove();
        each.buffer.close();
      }
    }
  }

  public void close() {
    held.forEach(each -> each.buffer.close());
    held.clear();
  }
}
