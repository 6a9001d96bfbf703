package io.busbar.collectives.spark.internal.stage;

import io.busbar.collectives.internal.group.CollectiveCall;
import io.busbar.collectives.internal.group.GroupCoordinator;
import io.busbar.collectives.internal.group.MessageCounts;
import io.busbar.collectives.spark.internal.gang.GangScheduler;
import io.busbar.plugin.internal.BusbarDriverPlugin;
import io.busbar.plugin.internal.DriverRpc;
import java.io.Serializable;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.spark.scheduler.SparkListener;
import org.apache.spark.scheduler.SparkListenerStageCompleted;
import org.apache.spark.scheduler.StageInfo;
import org.jspecify.annotations.Nullable;

/**
 * The coordinators of the running barrier stages, on the driver, and the RPCs by which ranks reach
 * them.
 */
final class GroupCoordinators extends SparkListener {
  /**
   * Names a group.
   *
   * @param gangAttempt null in a barrier stage
   * @param opened counts the communicators that each task has opened
   * @param splits which part of that communicator it is, or nothing
   */
  record Key(
      int stage,
      int attempt,
      GangScheduler.@Nullable GangAttempt gangAttempt,
      int opened,
      String splits,
      int size)
      implements Serializable {}

  record Join(Key key, int rank, GroupCoordinator.Member member)
      implements DriverRpc<GroupCoordinator.WaitStatus> {
    @Override
    public GroupCoordinator.WaitStatus answer(BusbarDriverPlugin driver) {
      GroupCoordinator coordinator = of(driver).open(key);
      return coordinator != null
          ? withGang(driver, key, coordinator.join(rank, member))
          : ended(rank);
    }
  }

  record Waiting(
      Key key,
      int rank,
      CollectiveCall call,
      List<CollectiveCall> sendsInDoubt,
      MessageCounts messageCounts)
      implements DriverRpc<GroupCoordinator.WaitStatus> {
    @Override
    public GroupCoordinator.WaitStatus answer(BusbarDriverPlugin driver) {
      GroupCoordinator coordinator = of(driver).coordinators.get(key);
      return coordinator != null
          ? withGang(driver, key, coordinator.waiting(rank, call, sendsInDoubt, messageCounts))
          : ended(rank);
    }
  }

  record Closing(Key key, int rank, List<CollectiveCall> lastCalls) implements DriverRpc<Boolean> {
    @Override
    public Boolean answer(BusbarDriverPlugin driver) {
      GroupCoordinator coordinator = of(driver).coordinators.get(key);
      if (coordinator != null) {
        coordinator.closing(rank, lastCalls);
      }
      return true;
    }
  }

  /** The reply is the mismatch that this reveals, or empty. */
  record Leave(
      Key key,
      int rank,
      List<CollectiveCall> lastCalls,
      MessageCounts messageCounts,
      @Nullable String failure)
      implements DriverRpc<String> {
    @Override
    public String answer(BusbarDriverPlugin driver) {
      GroupCoordinator coordinator = of(driver).coordinators.get(key);
      if (coordinator == null) {
        return "";
      }
      String mismatch = coordinator.leave(rank, lastCalls, messageCounts, failure);
      if (coordinator.haveAllLeft()) {
        of(driver).coordinators.remove(key);
      }
      return mismatch == null ? "" : mismatch;
    }
  }

  private static final int REMEMBERED_ATTEMPTS = 1024;

  private final Map<Key, GroupCoordinator> coordinators = new ConcurrentHashMap<>();

  /**
   * The stage id and attempt number of recently completed stages, whose ranks may still be asking
   * to join.
   */
  private final Set<List<Integer>> completed = new LinkedHashSet<>();

  /** Forgets the groups whose ranks died without leaving. */
  @Override
  public synchronized void onStageCompleted(SparkListenerStageCompleted event) {
    StageInfo stage = event.stageInfo();
    completed.add(List.of(stage.stageId(), stage.attemptNumber()));
    if (completed.size() > REMEMBERED_ATTEMPTS) {
      completed.remove(completed.iterator().next());
    }
    coordinators
        .keySet()
        .removeIf(key -> key.stage == stage.stageId() && key.attempt == stage.attemptNumber());
  }

  /** Returns a group's coordinator, or null once its stage has ended. */
  synchronized @Nullable GroupCoordinator open(Key key) {
    return completed.contains(List.of(key.stage, key.attempt))
        ? null
        : coordinators.computeIfAbsent(key, k -> new GroupCoordinator(k.size));
  }

  /** Spark does not end the other tasks of a gang when one fails, so they must be told. */
  private static GroupCoordinator.WaitStatus withGang(
      BusbarDriverPlugin driver, Key key, GroupCoordinator.WaitStatus waitStatus) {
    return key.gangAttempt == null || waitStatus.failure() != null
        ? waitStatus
        : new GroupCoordinator.WaitStatus(
            GangScheduler.of(driver).failureOf(key.gangAttempt),
            waitStatus.missing(),
            waitStatus.members());
  }

  private static GroupCoordinator.WaitStatus ended(int rank) {
    return new GroupCoordinator.WaitStatus(
        "the stage has ended.", GroupCoordinator.Missing.of(rank), List.of());
  }

  private static GroupCoordinators of(BusbarDriverPlugin driver) {
    return driver.service(GroupCoordinators.class, GroupCoordinators::new);
  }
}
