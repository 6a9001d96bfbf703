package io.busbar.shuffle.internal.driver;

import io.busbar.plugin.internal.BusbarDriverPlugin;
import io.busbar.plugin.internal.Settings;
import io.busbar.plugin.internal.compat.SparkEnvAttachments;
import io.busbar.plugin.internal.status.MetricSource;
import io.busbar.plugin.internal.status.Report;
import io.busbar.shuffle.internal.format.BlockRange;
import io.busbar.shuffle.internal.placement.Cluster;
import io.busbar.shuffle.internal.placement.CopyPlanner;
import io.busbar.shuffle.internal.placement.CopyPolicy;
import io.busbar.shuffle.internal.placement.Order;
import io.busbar.shuffle.internal.placement.Site;
import io.busbar.shuffle.internal.storage.StorageFolder;
import io.busbar.shuffle.internal.store.MapOutputId;
import io.busbar.transport.internal.Peer;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import org.apache.spark.MapOutputTrackerMaster;
import org.apache.spark.SparkContext;
import org.apache.spark.network.util.NettyUtils;
import org.apache.spark.scheduler.ExecutorKilled$;
import org.apache.spark.scheduler.SparkListener;
import org.apache.spark.scheduler.SparkListenerExecutorRemoved;
import org.apache.spark.scheduler.SparkListenerStageCompleted;
import org.apache.spark.scheduler.SparkListenerStageSubmitted;
import org.apache.spark.scheduler.SparkListenerTaskStart;
import org.apache.spark.scheduler.StageInfo;
import org.apache.spark.scheduler.TaskSchedulerImpl;
import org.apache.spark.scheduler.cluster.CoarseGrainedSchedulerBackend;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import scala.Option;

/**
 * Runs the {@link CopyPlanner} on the driver, and keeps it informed of Spark's executors.
 * Thread-safe.
 */
public final class CopyService extends SparkListener implements MetricSource {
  private static final Logger LOG = LoggerFactory.getLogger(CopyService.class);
  private static final long TICK_MILLIS = 250;
  private static final long IDLE_CHECK_MILLIS = 1000;

  /** A stage hears of a lost executor once the cluster manager has said why it went. */
  private static final long LOSS_REPORT_MILLIS = 60_000;

  /** A location that no map status has. */
  private static final Site NOWHERE = new Site("busbar-lost", "busbar-lost.invalid", 1, null);

  private final BusbarDriverPlugin driver;
  private final SparkContext spark;
  private final CopyPolicy policy;
  private final Optional<String> storage;
  private final CopyPlanner planner;
  private final MapStatuses statuses;
  private final long startNanos = System.nanoTime();
  private final Set<Cluster.Problem> warned = ConcurrentHashMap.newKeySet();
  private final ScheduledExecutorService timer =
      Executors.newScheduledThreadPool(2, NettyUtils.createThreadFactory("busbar-copies"));
  private final AtomicLong movedMillis = new AtomicLong(-TICK_MILLIS);
  private @Nullable StorageCleaner cleaner;

  /** The shuffle of each running map stage, and those stages that have started no task yet. */
  private final Map<Integer, Integer> runningShuffles = new ConcurrentHashMap<>();

  private final Set<Integer> startingStages = ConcurrentHashMap.newKeySet();

  private CopyService(BusbarDriverPlugin driver, CopyPolicy policy, Optional<String> storage) {
    this.driver = driver;
    this.spark = driver.spark();
    this.policy = policy;
    this.storage = storage;
    planner = new CopyPlanner(policy, new SparkCluster());
    statuses = new MapStatuses((MapOutputTrackerMaster) spark.env().mapOutputTracker(), planner);
  }

  /**
   * Creates the service, and makes Spark consult it. Call this while the context is being built.
   */
  public static void install(
      BusbarDriverPlugin driver, CopyPolicy policy, Optional<String> storage) {
    CopyService service =
        driver.service(CopyService.class, () -> new CopyService(driver, policy, storage));
    SparkEnvAttachments.attach(driver.spark().env(), service);
    driver.spark().conf().set(BusbarShuffleDataIO.KEY, BusbarShuffleDataIO.class.getName());
  }

  static CopyService of(BusbarDriverPlugin driver) {
    return driver.serviceIfStarted(CopyService.class).orElseThrow();
  }

  /** Call this once the context has its scheduler. */
  public void start() {
    storage.ifPresent(uri -> cleaner());
    repeat(
        () -> {
          noteInactiveExecutors();
          planner.tick();
          if (planner.takeLostRefuges()) {
            dropLostStatuses();
          }
        },
        TICK_MILLIS);
    if (spark.executorAllocationManager().isDefined() && tracksShuffles() && !policy.isDurable()) {
      try {
        var idle =
            new IdleExecutors(spark, planner, statuses, policy.hasStorage(), this::warnOfMonitor);
        repeat(idle::poke, IDLE_CHECK_MILLIS);
      } catch (ReflectiveOperationException | RuntimeException e) {
        warnOfMonitor(e);
      }
    }
  }

  @Override
  public void onExecutorRemoved(SparkListenerExecutorRemoved removed) {
    planner.removed(removed.executorId());
  }

  @Override
  public void onStageSubmitted(SparkListenerStageSubmitted submitted) {
    StageInfo stage = submitted.stageInfo();
    if (stage.shuffleDepId().isDefined()) {
      runningShuffles.put(stage.stageId(), (Integer) stage.shuffleDepId().get());
      startingStages.add(stage.stageId());
    }
  }

  /** An output's id is that of its task, so the outputs of earlier attempts have smaller ones. */
  @Override
  public void onTaskStart(SparkListenerTaskStart start) {
    Integer shuffleId = runningShuffles.get(start.stageId());
    if (shuffleId != null && startingStages.remove(start.stageId())) {
      long firstId = start.taskInfo().taskId();
      Set<Long> registered = statuses.registeredMapIds(shuffleId);
      planner.dropCopies(shuffleId, mapId -> mapId < firstId && !registered.contains(mapId));
    }
  }

  @Override
  public void onStageCompleted(SparkListenerStageCompleted completed) {
    runningShuffles.remove(completed.stageInfo().stageId());
    startingStages.remove(completed.stageInfo().stageId());
  }

  @Override
  public void measure(Map<String, Long> metrics, List<Report.Rank> ranks) {
    metrics.putAll(planner.metrics());
  }

  CopyPlanner planner() {
    return planner;
  }

  boolean isRegistered(MapOutputId id) {
    return !spark.isStopped() && statuses.isRegistered(id.shuffleId());
  }

  boolean isStopped() {
    return spark.isStopped();
  }

  void join(Site site, Peer peer, long capacityBytes) {
    planner.join(site, peer, capacityBytes);
    if (site.topology() == null && spark.taskScheduler() instanceof TaskSchedulerImpl scheduler) {
      // On YARN this may run a script.
      timer.execute(
          () -> {
            Option<String> rack = scheduler.getRackForHost(site.host());
            if (rack.isDefined()) {
              planner.setRack(site.executorId(), rack.get());
            }
          });
    }
  }

  /** Moves the statuses of outputs whose executors have left. Called by Spark's scheduler. */
  void moveStatuses() {
    noteInactiveExecutors();
    statuses.move(true);
  }

  /**
   * Returns the location that a fetch failure must name for Spark to drop an output. Spark then
   * drops all outputs there, so those that have a better place are moved first.
   */
  Site locationToBlame(MapOutputId id, int mapIndex, Site known) {
    long last = movedMillis.get();
    if (nowMillis() - last >= TICK_MILLIS && movedMillis.compareAndSet(last, nowMillis())) {
      statuses.move(false);
    }
    Site location = statuses.locationOf(id, mapIndex).orElse(known);
    if (!location.executorId().equals(BlockRange.NO_EXECUTOR) || planner.isStorageAtFault(id)) {
      return location;
    }
    // All output that only the storage has shares that location, and is not lost.
    dropLostStatuses();
    return NOWHERE;
  }

  /**
   * Returns whether a running map stage should keep the finished tasks of a lost executor. If some
   * of their outputs turn out to have no copy, Spark runs those tasks when the stage has ended.
   */
  boolean savesFinishedTasks() {
    noteInactiveExecutors();
    return runningShuffles.values().stream()
        .anyMatch(shuffleId -> planner.wasDisturbed(shuffleId, LOSS_REPORT_MILLIS));
  }

  /** Returns whether dynamic allocation may start although shuffle tracking is off. */
  boolean replacesShuffleTracking() {
    return policy.hasStorage() && !tracksShuffles();
  }

  void removeShuffle(int shuffleId) {
    if (planner.removeShuffle(shuffleId) && storage.isPresent()) {
      cleaner().deleteShuffle(shuffleId);
    }
  }

  void stop() {
    timer.shutdownNow();
    if (storage.isPresent()) {
      cleaner().deleteAll();
    }
  }

  /** Makes the scheduler's thread call {@link #moveStatuses}, as it does for any lost executor. */
  private void dropLostStatuses() {
    spark.dagScheduler().executorLost(NOWHERE.executorId(), ExecutorKilled$.MODULE$);
  }

  private void noteInactiveExecutors() {
    if (spark.schedulerBackend() instanceof CoarseGrainedSchedulerBackend backend) {
      for (String executorId : planner.activeExecutors()) {
        if (!spark.isStopped() && !backend.isExecutorActive(executorId)) {
          planner.deactivated(executorId);
        }
      }
    }
  }

  private boolean tracksShuffles() {
    return new Settings(spark.conf()).isOn("spark.dynamicAllocation.shuffleTracking.enabled");
  }

  /** Created on first use, because the application has no id when this service is created. */
  private synchronized StorageCleaner cleaner() {
    if (cleaner == null) {
      cleaner =
          new StorageCleaner(
              StorageFolder.uriFor(storage.orElseThrow(), spark.applicationId()),
              spark.hadoopConfiguration(),
              e -> warn(Cluster.Problem.UPLOAD_FAILED, e.toString()));
    }
    return cleaner;
  }

  @SuppressWarnings("FutureReturnValueIgnored") // The timer is shut down as a whole.
  private void repeat(Runnable action, long millis) {
    timer.scheduleWithFixedDelay(
        () -> {
          try {
            action.run();
          } catch (RuntimeException e) {
            LOG.warn("Busbar could not check its copies of shuffle output.", e);
          }
        },
        millis,
        millis,
        TimeUnit.MILLISECONDS);
  }

  private long nowMillis() {
    return TimeUnit.NANOSECONDS.toMillis(System.nanoTime() - startNanos);
  }

  private void warn(Cluster.Problem problem, String detail) {
    if (!warned.add(problem)) {
      return;
    }
    String text =
        switch (problem) {
          case NO_ROOM ->
              "Busbar keeps fewer copies of shuffle output, because executors have no room for"
                  + " them. Give them larger local disks, or raise"
                  + " spark.busbar.shuffle.copies.limit.";
          case COPY_FAILED ->
              "Busbar keeps fewer copies of shuffle output, because a copy between executors"
                  + " failed.";
          case UPLOAD_FAILED ->
              "Busbar cannot write shuffle output to its storage, and goes on without those"
                  + " copies. Check spark.busbar.shuffle.storage with: busbar doctor.";
          case RESTORE_FAILED ->
              "Busbar cannot read shuffle output back from its storage, so Spark runs those map"
                  + " tasks again.";
        };
    driver.fallbacks().warn(LOG, detail.isEmpty() ? text : text + " The cause: " + detail);
  }

  private void warnOfMonitor(Throwable cause) {
    driver
        .fallbacks()
        .warnOnce(
            LOG,
            "Idle executors keep their shuffle output, because this Spark's dynamic allocation"
                + " differs from those that Busbar knows: "
                + cause);
  }

  private final class SparkCluster implements Cluster {
    @Override
    public void send(String executorId, Order order) {
      driver.send(executorId, order);
    }

    @Override
    public void warn(Problem problem, String detail) {
      CopyService.this.warn(problem, detail);
    }

    @Override
    public String storageFolder() {
      return cleaner().uri();
    }

    @Override
    public long nowMillis() {
      return CopyService.this.nowMillis();
    }
  }
}
