package io.busbar.transport.internal.link.ucx;

import io.busbar.memory.MemoryKind;
import io.busbar.memory.internal.pool.PooledBuffer;
import io.busbar.transport.internal.link.ProcessLocation;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/**
 * Keeps the buffers of failed transfers from being reused while the peer may still access them.
 *
 * <p>Closing an endpoint ends the peer's access over a connected RDMA transport. It does not end
 * access through a CUDA IPC mapping, or over a connectionless transport (DC or EFA), and a peer
 * that seems dead may only be stopped. Guarded by the shard's lock.
 */
public final class BufferQuarantine {
  /** Bounds the map of peers. It is more than the number of routes that a shard keeps. */
  private static final int MAX_PEERS = 1 << 15;

  private record Held(ProcessLocation peer, PooledBuffer buffer) {}

  /** A peer's access to this process's memory that outlasts its endpoint. */
  private record PeerAccess(ProcessLocation location, boolean includesHostMemory) {}

  private final ProcessLocation here;

  /** The least recently connected first. */
  private final Map<Long, PeerAccess> peers = new LinkedHashMap<>(16, 0.75f, true);

  private final List<Held> held = new ArrayList<>();

  public BufferQuarantine(ProcessLocation here) {
    this.here = here;
  }

  /**
   * Records that a peer can access device memory, or all memory, even after its endpoint has
   * closed.
   */
  public void watch(long peerId, ProcessLocation there, boolean includesHostMemory) {
    peers.put(peerId, new PeerAccess(there, includesHostMemory));
    if (peers.size() > MAX_PEERS) {
      peers.remove(peers.keySet().iterator().next());
    }
  }

  public void onFailed(long peerId, PooledBuffer buffer) {
    PeerAccess access = peers.get(peerId);
    if (access != null && (access.includesHostMemory || buffer.kind() == MemoryKind.DEVICE)) {
      held.add(new Held(access.location, buffer.retain()));
    }
  }

  /**
   * Frees the buffers held for peers whose process has ended. That can only be known on the same
   * host.
   */
  public void reclaim() {
    for (var all = held.iterator(); all.hasNext(); ) {
      Held each = all.next();
      if (here.knowsProcessHasEnded(each.peer)) {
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
