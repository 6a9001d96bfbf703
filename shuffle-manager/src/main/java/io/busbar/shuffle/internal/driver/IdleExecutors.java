package io.busbar.shuffle.internal.driver;

import io.busbar.plugin.internal.Settings;
import io.busbar.shuffle.internal.placement.CopyPlanner;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Consumer;
import org.apache.commons.lang3.reflect.FieldUtils;
import org.apache.commons.lang3.reflect.MethodUtils;
import org.apache.spark.SparkContext;
import org.apache.spark.scheduler.SparkListener;
import org.apache.spark.scheduler.SparkListenerEvent;
import org.apache.spark.scheduler.SparkListenerJobEnd;

/**
 * Lets dynamic allocation remove idle executors that only their shuffle output keeps.
 *
 * <p>Spark's {@code ExecutorMonitor} has a tracker for each executor, with the shuffles that keep
 * it. This takes a drained executor's shuffles out of its tracker, and puts them into the trackers
 * of those that hold the copies. Spark then decides as always. The trackers are private, and belong
 * to the thread of Spark's management queue, so this is a listener on that queue.
 */
final class IdleExecutors extends SparkListener {
  /** Makes the management queue's thread look at the executors. */
  private static final class Check implements SparkListenerEvent {
    @Override
    public boolean logEvent() {
      return false;
    }
  }

  private final SparkContext spark;
  private final CopyPlanner planner;
  private final MapStatuses statuses;
  private final Consumer<Throwable> onMismatch;
  private final Map<String, Object> trackers;
  private final long idleNanos;
  private final int minExecutors;
  private final boolean hasStorage;
  private final AtomicBoolean isCheckPosted = new AtomicBoolean();

  @SuppressWarnings("unchecked")
  IdleExecutors(
      SparkContext spark,
      CopyPlanner planner,
      MapStatuses statuses,
      boolean hasStorage,
      Consumer<Throwable> onMismatch)
      throws ReflectiveOperationException {
    this.spark = spark;
    this.planner = planner;
    this.statuses = statuses;
    this.hasStorage = hasStorage;
    this.onMismatch = onMismatch;
    Settings settings = new Settings(spark.conf());
    idleNanos =
        TimeUnit.SECONDS.toNanos(
            settings.number("spark.dynamicAllocation.executorIdleTimeout").longValue());
    minExecutors = settings.number("spark.dynamicAllocation.minExecutors").intValue();
    trackers =
        (Map<String, Object>)
            FieldUtils.readField(
                MethodUtils.invokeMethod(
                    spark.executorAllocationManager().get(), "executorMonitor"),
                "executors",
                true);
    spark.listenerBus().addToManagementQueue(this);
  }

  /**
   * Asks for a check. One that a full queue has dropped is asked for again at the next job's end.
   */
  void poke() {
    if (!trackers.isEmpty() && !isCheckPosted.getAndSet(true)) {
      spark.listenerBus().post(new Check());
    }
  }

  @Override
  public void onJobEnd(SparkListenerJobEnd end) {
    isCheckPosted.set(false);
  }

  @Override
  public void onOtherEvent(SparkListenerEvent event) {
    if (event instanceof Check) {
      try {
        check();
        isCheckPosted.set(false);
      } catch (ReflectiveOperationException | RuntimeException | LinkageError e) {
        onMismatch.accept(e);
      }
    }
  }

  private void check() throws ReflectiveOperationException {
    List<String> active = planner.activeExecutors();
    Map<String, Set<Integer>> idle = new HashMap<>();
    for (String executorId : active) {
      Object tracker = trackers.get(executorId);
      if (tracker != null && isIdle(tracker)) {
        Set<Integer> pinned = new HashSet<>();
        for (var ids = shufflesOf(tracker).iterator(); ids.hasNext(); ) {
          pinned.add((Integer) ids.next());
        }
        idle.put(executorId, pinned);
      }
    }
    Set<String> drained = planner.drain(idle, active.size() - minExecutors);
    for (String executorId : active) {
      Object tracker = trackers.get(executorId);
      if (tracker != null && drained.contains(executorId)) {
        unpin(tracker, planner.shufflesAt(executorId));
      } else if (tracker != null) {
        pin(tracker, planner.shufflesAt(executorId));
      }
    }
  }

  /** Without storage, an executor stays while a job uses its output, as it does on stock Spark. */
  private boolean isIdle(Object tracker) throws ReflectiveOperationException {
    long since = (Long) FieldUtils.readField(tracker, "idleStart", true);
    return since >= 0
        && System.nanoTime() - since >= idleNanos
        && ((scala.collection.Map<?, ?>) FieldUtils.readField(tracker, "cachedBlocks", true))
            .isEmpty()
        && (hasStorage || !(Boolean) FieldUtils.readField(tracker, "hasActiveShuffle", true));
  }

  private void pin(Object tracker, Set<Integer> shuffles) throws ReflectiveOperationException {
    boolean changed = false;
    for (int shuffleId : shuffles) {
      // Spark unregisters a shuffle before it tells the trackers, so none is pinned for ever.
      changed |= statuses.isRegistered(shuffleId) && shufflesOf(tracker).add(shuffleId);
    }
    if (changed) {
      MethodUtils.invokeMethod(tracker, "updateTimeout");
    }
  }

  private static void unpin(Object tracker, Set<Integer> shuffles)
      throws ReflectiveOperationException {
    for (int shuffleId : shuffles) {
      if (shufflesOf(tracker).contains(shuffleId)) {
        MethodUtils.invokeMethod(tracker, "removeShuffle", shuffleId);
      }
    }
  }

  @SuppressWarnings("unchecked")
  private static scala.collection.mutable.HashSet<Object> shufflesOf(Object tracker)
      throws IllegalAccessException {
    return (scala.collection.mutable.HashSet<Object>)
        FieldUtils.readField(tracker, "shuffleIds", true);
  }
}
