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

/** Finds other executors, on demand, so that they may come and go. Thread-safe. */
public final class PeerDirectory {
  /** Asks the driver which of these executors live. */
  public interface Source {
    Map<String, Peer> lookUp(List<String> executorIds) throws IOException;
  }

  private static final int MAX_KNOWN = 1 << 14;

  private final Source source;

  /** Executors leave without a word, so the longest unused make room. */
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

  /** Returns those of the executors that are known to live, with at most one call to the driver. */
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

  /** Asks the driver afresh whether an executor has ended. A silent driver counts as "no". */
  public boolean isGone(String executorId) {
    return !goneAmong(Set.of(executorId)).isEmpty();
  }

  /** The same for several, in one call. */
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
