package io.busbar.plugin.internal;

import io.busbar.transport.internal.Peer;
import java.io.IOException;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

/** Finds other executors, on demand, so that they may come and go. Thread-safe. */
public final class PeerDirectory {
  /** Asks the driver which of these executors live. */
  public interface Source {
    Map<String, Peer> lookUp(List<String> executorIds) throws IOException;
  }

  private final Source source;
  private final Map<String, Peer> known = new ConcurrentHashMap<>();

  public PeerDirectory(Source source) {
    this.source = source;
  }

  /** Returns those of the executors that are known to live, with at most one call to the driver. */
  public Map<String, Peer> find(Collection<String> executorIds) throws IOException {
    List<String> unknown = executorIds.stream().filter(id -> !known.containsKey(id)).toList();
    if (!unknown.isEmpty()) {
      known.putAll(source.lookUp(unknown));
    }
    Map<String, Peer> found = new HashMap<>();
    executorIds.forEach(id -> found.compute(id, (key, none) -> known.get(key)));
    return found;
  }

  /** Asks the driver afresh whether an executor has ended. A silent driver counts as "no". */
  public boolean isGone(String executorId) {
    try {
      if (source.lookUp(List.of(executorId)).containsKey(executorId)) {
        return false;
      }
    } catch (IOException driverIsSilent) {
      return false;
    }
    known.remove(executorId);
    return true;
  }
}
