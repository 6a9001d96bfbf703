package io.busbar.shuffle.internal.driver;

import io.busbar.shuffle.internal.format.BlockRange;
import io.busbar.shuffle.internal.placement.CopyPlanner;
import io.busbar.shuffle.internal.placement.Site;
import io.busbar.shuffle.internal.store.MapOutputId;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.spark.MapOutputTrackerMaster;
import org.apache.spark.ShuffleStatus;
import org.apache.spark.scheduler.MapStatus;
import org.apache.spark.storage.BlockManagerId;
import scala.Option;

/**
 * Changes the locations in Spark's map statuses, so that Spark keeps the outputs that have copies
 * when it drops those of a lost executor. Thread-safe.
 */
public final class MapStatuses {
  /** The location of output that no staying executor has, but that one can get. */
  private static final BlockManagerId ELSEWHERE =
      BlockManagerId.apply(BlockRange.NO_EXECUTOR, "busbar-copy.invalid", 1, Option.empty());

  private final MapOutputTrackerMaster tracker;
  private final CopyPlanner planner;

  MapStatuses(MapOutputTrackerMaster tracker, CopyPlanner planner) {
    this.tracker = tracker;
    this.planner = planner;
  }

  public static Site siteOf(BlockManagerId id) {
    return new Site(
        id.executorId(),
        id.host(),
        id.port(),
        id.topologyInfo().isDefined() ? id.topologyInfo().get() : null);
  }

  public static BlockManagerId blockManagerOf(Site site) {
    return BlockManagerId.apply(
        site.executorId(), site.host(), site.port(), Option.apply(site.topology()));
  }

  boolean isRegistered(int shuffleId) {
    return tracker.containsShuffle(shuffleId);
  }

  /**
   * Moves each status that names an executor which has left, if its output has a copy. Unlike
   * Spark's {@code updateMapOutput}, this never revives a status that Spark has dropped, which
   * could mix the attempts of a stage.
   *
   * @param dropsLost whether to drop the statuses that were moved earlier, and have lost their copy
   *     since. Only the scheduler's own thread may ask for that.
   */
  synchronized void move(boolean dropsLost) {
    Set<String> active = Set.copyOf(planner.activeExecutors());
    for (int shuffleId : planner.disturbedShuffles()) {
      Option<ShuffleStatus> shuffle = tracker.shuffleStatuses().get(shuffleId);
      if (shuffle.isDefined()) {
        List<Integer> lost = new ArrayList<>();
        if (shuffle.get().withMapStatuses(statuses -> move(shuffleId, statuses, active, lost))) {
          shuffle.get().invalidateSerializedMapOutputStatusCache();
        }
        if (dropsLost) {
          lost.forEach(mapIndex -> shuffle.get().removeMapOutput(mapIndex, ELSEWHERE));
        }
      }
    }
  }

  /** Returns the ids of the outputs that Spark counts. */
  Set<Long> registeredMapIds(int shuffleId) {
    Option<ShuffleStatus> shuffle = tracker.shuffleStatuses().get(shuffleId);
    if (shuffle.isEmpty()) {
      return Set.of();
    }
    return shuffle
        .get()
        .withMapStatuses(
            statuses ->
                Stream.of(statuses)
                    .filter(Objects::nonNull)
                    .map(MapStatus::mapId)
                    .collect(Collectors.toSet()));
  }

  /** Returns the location that Spark has now for an output, unless it has dropped the output. */
  Optional<Site> locationOf(MapOutputId id, int mapIndex) {
    Option<ShuffleStatus> shuffle = tracker.shuffleStatuses().get(id.shuffleId());
    if (shuffle.isEmpty() || mapIndex < 0 || mapIndex >= shuffle.get().mapStatuses().length) {
      return Optional.empty();
    }
    return shuffle
        .get()
        .withMapStatuses(
            statuses ->
                Optional.ofNullable(statuses[mapIndex])
                    .filter(status -> status.mapId() == id.mapId())
                    .map(status -> siteOf(status.location())));
  }

  private boolean move(
      int shuffleId, MapStatus[] statuses, Set<String> active, List<Integer> lost) {
    boolean changed = false;
    for (int mapIndex = 0; mapIndex < statuses.length; mapIndex++) {
      MapStatus status = statuses[mapIndex];
      if (status == null || active.contains(status.location().executorId())) {
        continue;
      }
      Optional<CopyPlanner.Refuge> refuge =
          planner.refugeOf(new MapOutputId(shuffleId, status.mapId()));
      if (refuge.isPresent()) {
        Site holder = refuge.get().holder();
        BlockManagerId location = holder == null ? ELSEWHERE : blockManagerOf(holder);
        changed |= !location.equals(status.location());
        status.updateLocation(location);
      } else if (status.location().equals(ELSEWHERE)) {
        lost.add(mapIndex);
      }
    }
    return changed;
  }
}
