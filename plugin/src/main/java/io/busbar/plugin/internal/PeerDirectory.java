package io.busbar.plugin.internal;

import io.busbar.transport.internal.Peer;
import java.io.IOException;
import java.util.Collection;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * An executor's cache of how to reach other executors. It asks the driver's {@code PeerRegistry} on
 * demand, so executors may join and leave at any time. Thread-safe.
 */
public final class PeerDirectory {
  /** Asks the driver for those of some executors that are alive. */
  public interface Source {
    Map<String, Peer> lookUp(List<String> executorIds) throws IOException;
  }

  private static final int MAX_KNOWN = 1 << 14;

  private final Source source;

  /** An LRU cache, because nothing tells an executor when another one leaves. */
  private final Map<String, Peer> known =
      Collections.synchronizedMap(
          new LinkedHashMap<>(16, 0.75f, true) {
            @Override
            protected boolean removeEldestEntry(Map.Entry<String, Peer> eldest) {
              return size() > MAX_KNOWN;
            }
          });

  public PeerDirectory(Source source) {
    this.source = source;
  }

  /**
   * Returns the peers for those of the executors that are cached or that the driver knows to be
   * alive. Makes at most one call to the driver.
   */
  public Map<String, Peer> find(Collection<String> executorIds) throws IOException {
    Map<String, Peer> found = new HashMap<>();
    executorIds.forEach(id -> found.compute(id, (key, none) -> known.get(key)));
    List<String> unknown = executorIds.stream().filter(id -> !found.containsKey(id)).toList();
    if (!unknown.isEmpty()) {
      Map<String, Peer> more = source.lookUp(unknown);
      known.putAll(more);
      found.putAll(more);
    }
    return found;
  }

  /**
   * Asks the driver, bypassing the cache, whether an executor has ended. Returns false if the
   * driver does not answer.
   */
  public boolean isGone(String executorId) {
    return !goneAmong(Set.of(executorId)).isEmpty();
  }

  /**
   * Returns those of the executors for which {@link #isGone} holds, with one call to the driver.
   */
  public Set<String> goneAmong(Set<String> executorIds) {
    Set<String> gone = new HashSet<>(executorIds);
    try {
      gone.removeAll(source.lookUp(List.copyOf(executorIds)).keySet());
    } catch (IOException driverIsSilent) {
      return Set.of();
    }
    known.keySet().removeAll(gone);
    return gone;
  }
}
