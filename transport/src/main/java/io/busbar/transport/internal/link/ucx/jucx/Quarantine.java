package io.busbar.transport.internal.link.ucx.jucx;

import io.busbar.memory.MemoryKind;
import io.busbar.memory.internal.pool.PooledBuffer;
import io.busbar.transport.internal.link.ucx.Place;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/**
 * Keeps the device buffers of cancelled transfers from reuse. Closing an endpoint stops a network
 * card, but not a peer that has the memory mapped through CUDA IPC, and that may only be stopped.
 * Guarded by the shard's lock.
 */
final class Quarantine {
  /** Far more than a host runs at once. */
  private static final int MAX_PEERS = 1024;

  private record Held(Place peer, PooledBuffer buffer) {}

  private final Place here;

  /** The peers that can map this process's device memory, the oldest first. */
  private final Map<Long, Place> peers = new LinkedHashMap<>();

  private final List<Held> held = new ArrayList<>();

  Quarantine(Place here) {
    this.here = here;
  }

  void sharesDeviceMemoryWith(long peerId, Place there) {
    peers.put(peerId, there);
    if (peers.size() > MAX_PEERS) {
      peers.remove(
          peers.entrySet().stream()
              .filter(peer -> here.seesTheEndOf(peer.getValue()))
              .findFirst()
              .orElse(peers.entrySet().iterator().next())
              .getKey());
    }
  }

  void onCancelled(long peerId, PooledBuffer buffer) {
    Place there = peers.get(peerId);
    if (there != null && buffer.kind() == MemoryKind.DEVICE) {
      held.add(new Held(there, buffer.retain()));
    }
  }

  /** Frees what was kept for peers that have since ended. */
  void reclaim() {
    for (var all = held.iterator(); all.hasNext(); ) {
      Held each = all.next();
      if (here.seesTheEndOf(each.peer)) {
        all.remove();
        each.buffer.close();
      }
    }
  }

  void close() {
    held.forEach(each -> each.buffer.close());
    held.clear();
  }
}
