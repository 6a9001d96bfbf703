package io.busbar.plugin.internal;

import io.busbar.transport.internal.Peer;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.spark.scheduler.SparkListener;
import org.apache.spark.scheduler.SparkListenerExecutorRemoved;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The driver's list of live executors and how to reach them. */
final class PeerRegistry extends SparkListener {
  private static final Logger LOG = LoggerFactory.getLogger(PeerRegistry.class);

  private final Map<String, Peer> peers = new ConcurrentHashMap<>();
  private final Set<String> warned = ConcurrentHashMap.newKeySet();

  /**
   * Registers an executor. Its start-up warning, if any, is repeated once in the driver's log,
   * which is the one that users read.
   */
  record Register(String executorId, Peer peer, @Nullable String warning)
      implements DriverRpc<Boolean> {
    @Override
    public Boolean answer(BusbarDriverPlugin driver) {
      PeerRegistry registry = of(driver);
      registry.peers.put(executorId, peer);
      if (warning != null && registry.warned.size() < 10 && registry.warned.add(warning)) {
        LOG.warn("On {}: {}", peer, warning);
      }
      return true;
    }
  }

  /** Returns the peers for those of the executors that are alive. */
  record Lookup(List<String> executorIds) implements DriverRpc<HashMap<String, Peer>> {
    @Override
    @SuppressWarnings("NonApiType") // An answer must be serializable.
    public HashMap<String, Peer> answer(BusbarDriverPlugin driver) {
      HashMap<String, Peer> found = new HashMap<>();
      executorIds.forEach(id -> found.compute(id, (key, none) -> of(driver).peers.get(key)));
      return found;
    }
  }

  @Override
  public void onExecutorRemoved(SparkListenerExecutorRemoved removed) {
    peers.remove(removed.executorId());
  }

  private static PeerRegistry of(BusbarDriverPlugin driver) {
    return driver.service(PeerRegistry.class, PeerRegistry::new);
  }
}
