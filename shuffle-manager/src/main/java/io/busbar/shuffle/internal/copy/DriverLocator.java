package io.busbar.shuffle.internal.copy;

import io.busbar.shuffle.internal.driver.CopyRpcs;
import io.busbar.shuffle.internal.driver.MapStatuses;
import io.busbar.shuffle.internal.fetch.OutputLocator;
import io.busbar.shuffle.internal.format.BlockRange;
import io.busbar.shuffle.internal.placement.Locations;
import io.busbar.shuffle.internal.store.MapOutputId;
import io.busbar.shuffle.internal.store.ShuffleStore;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import org.apache.spark.storage.BlockManagerId;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Asks the driver where a shuffle's outputs are, and remembers the answers for all the readers on
 * this executor. So the driver hears from each executor, and not from each task. Thread-safe.
 */
final class DriverLocator implements OutputLocator {
  private static final Logger LOG = LoggerFactory.getLogger(DriverLocator.class);
  private static final int MAX_OUTPUTS_PER_CALL = 4096;

  private final String executorId;
  private final int shuffleId;
  private final ShuffleStore store;
  private final DriverLink driver;
  private final Map<Long, String> holders = new ConcurrentHashMap<>();
  private volatile @Nullable Map<String, String> nearerPartners;

  /** The outputs that were on their way at the last call. The driver is not asked again at once. */
  private final Set<Long> pending = new HashSet<>();

  private long nextPollNanos = System.nanoTime();
  private long progress;

  DriverLocator(
      String executorId,
      int shuffleId,
      boolean isReplicated,
      ShuffleStore store,
      DriverLink driver) {
    this.executorId = executorId;
    this.shuffleId = shuffleId;
    this.store = store;
    this.driver = driver;
    nearerPartners = isReplicated ? null : Map.of();
  }

  @Override
  public String guess(BlockRange range) {
    if (store.summaryOf(new MapOutputId(shuffleId, range.mapId())) != null) {
      return executorId;
    }
    String registered = range.location().executorId();
    String known = holders.get(range.mapId());
    return known != null ? known : nearerPartners().getOrDefault(registered, registered);
  }

  @Override
  public synchronized Found find(Collection<Long> mapIds, Set<String> suspects) throws IOException {
    if (System.nanoTime() - nextPollNanos >= 0) {
      pending.clear();
    }
    Found found = new Found(new HashMap<>(), new HashSet<>(), progress);
    List<Long> unknown = new ArrayList<>();
    for (long mapId : new LinkedHashSet<>(mapIds)) {
      String holder = holders.get(mapId);
      if (holder != null && !suspects.contains(holder)) {
        found.holders().put(mapId, holder);
      } else if (pending.contains(mapId)) {
        found.pending().add(mapId);
      } else {
        unknown.add(mapId);
      }
    }
    for (int from = 0; from < unknown.size(); from += MAX_OUTPUTS_PER_CALL) {
      List<Long> some =
          unknown.subList(from, Math.min(unknown.size(), from + MAX_OUTPUTS_PER_CALL));
      if (found.pending().size() >= MAX_OUTPUTS_PER_CALL / 2) {
        found.pending().addAll(some); // The driver has enough to do for this reader.
      } else {
        ask(List.copyOf(some), suspects, found);
      }
    }
    return new Found(found.holders(), found.pending(), progress);
  }

  @Override
  public void giveUp(long mapId, String holderId) throws IOException {
    driver.ask(new CopyRpcs.Unreadable(new MapOutputId(shuffleId, mapId), holderId));
    holders.remove(mapId, holderId);
  }

  @Override
  public BlockManagerId locationToBlame(BlockRange range) {
    try {
      return MapStatuses.blockManagerOf(
          driver.ask(
              new CopyRpcs.Blame(
                  new MapOutputId(shuffleId, range.mapId()),
                  range.mapIndex(),
                  MapStatuses.siteOf(range.location()))));
    } catch (IOException e) {
      LOG.debug("The driver did not say where Spark has an output.", e);
      return range.location();
    }
  }

  private void ask(List<Long> mapIds, Set<String> suspects, Found found) throws IOException {
    Locations answer =
        driver.ask(new CopyRpcs.Locate(executorId, shuffleId, mapIds, Set.copyOf(suspects)));
    progress = answer.progress();
    if (pending.isEmpty()) {
      nextPollNanos = System.nanoTime() + TimeUnit.MILLISECONDS.toNanos(answer.pollMillis());
    }
    for (int i = 0; i < mapIds.size(); i++) {
      Long mapId = mapIds.get(i);
      String holder = answer.holders().get(i);
      holders.remove(mapId);
      if (holder.equals(Locations.PENDING)) {
        pending.add(mapId);
        found.pending().add(mapId);
      } else if (!holder.equals(Locations.NONE)) {
        holders.put(mapId, holder);
        found.holders().put(mapId, holder);
      }
    }
  }

  private Map<String, String> nearerPartners() {
    Map<String, String> partners = nearerPartners;
    return partners != null ? partners : askForPartners();
  }

  private synchronized Map<String, String> askForPartners() {
    if (nearerPartners == null) {
      try {
        nearerPartners = driver.ask(new CopyRpcs.NearerPartners(executorId, shuffleId));
      } catch (IOException e) {
        LOG.debug("The driver did not say which copies are nearer.", e);
        nearerPartners = Map.of();
      }
    }
    return nearerPartners;
  }
}
