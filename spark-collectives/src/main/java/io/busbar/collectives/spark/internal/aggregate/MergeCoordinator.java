package io.busbar.collectives.spark.internal.aggregate;

import io.busbar.plugin.internal.BusbarDriverPlugin;
import io.busbar.plugin.internal.DriverRpc;
import java.io.Serializable;
import java.util.BitSet;
import java.util.LinkedHashSet;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.IntSupplier;
import org.apache.spark.SparkContext;
import org.jspecify.annotations.Nullable;

/**
 * Tells the last tasks of one aggregation, from the driver, how to merge the executors' results in
 * pairs. An executor that has run out of tasks fetches the result of another that has, or else
 * offers its own. The last task merges what is left, and returns it. Thread-safe.
 */
final class MergeCoordinator implements AutoCloseable {
  private static final AtomicLong IDS = new AtomicLong();
  private static final Map<Long, MergeCoordinator> OPEN = new ConcurrentHashMap<>();

  /**
   * What a task does next.
   *
   * @param fetchFrom the executor whose result it merges with its own executor's, or null to end
   * @param returns whether it then returns its executor's result
   */
  record NextStep(@Nullable String fetchFrom, boolean returns) implements Serializable {}

  /**
   * A task has folded its partition, or done the step that it was last given.
   *
   * @param holds whether it has left a result in its executor
   * @param isLast whether its executor folds no other partition now
   */
  record TaskUpdate(long id, int partition, String executor, boolean holds, boolean isLast)
      implements DriverRpc<NextStep> {
    @Override
    public NextStep answer(BusbarDriverPlugin driver) {
      MergeCoordinator coordinator = OPEN.get(id);
      SparkContext spark = driver.spark();
      return coordinator == null
          ? new NextStep(null, false)
          : coordinator.next(
              this,
              () ->
                  spark.maxNumConcurrentTasks(
                      spark.resourceProfileManager().defaultResourceProfile()));
    }
  }

  final long id = IDS.incrementAndGet();
  private final int partitions;
  private final BitSet folded = new BitSet();
  private final BitSet fetching = new BitSet();
  private final Set<String> holders = new LinkedHashSet<>();

  /** The holders that expect no more tasks. */
  private final Set<String> offers = new LinkedHashSet<>();

  private MergeCoordinator(int partitions) {
    this.partitions = partitions;
  }

  static MergeCoordinator open(int partitions) {
    var coordinator = new MergeCoordinator(partitions);
    OPEN.put(coordinator.id, coordinator);
    return coordinator;
  }

  /**
   * @param slots the cluster's task slots; with fewer partitions left, a free slot gets no other
   *     task
   */
  synchronized NextStep next(TaskUpdate task, IntSupplier slots) {
    folded.set(task.partition);
    fetching.clear(task.partition);
    if (task.holds) {
      holders.add(task.executor);
    }
    int left = partitions - folded.cardinality();
    boolean isFinal = left == 0 && fetching.isEmpty();
    if (!isFinal && !(task.isLast && holders.contains(task.executor) && left < slots.getAsInt())) {
      return new NextStep(null, false);
    }
    offers.remove(task.executor);
    for (String other : isFinal ? holders : offers) {
      if (!other.equals(task.executor)) {
        holders.remove(other);
        offers.remove(other);
        fetching.set(task.partition);
        return new NextStep(other, false);
      }
    }
    if (isFinal) {
      return new NextStep(null, holders.remove(task.executor));
    }
    offers.add(task.executor);
    return new NextStep(null, false);
  }

  @Override
  public void close() {
    OPEN.remove(id);
  }
}
