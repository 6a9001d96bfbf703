package io.busbar.shuffle.internal;

import io.busbar.plugin.internal.BusbarExecutorPlugin;
import io.busbar.plugin.internal.ExecutorRuntime;
import io.busbar.plugin.internal.Settings;
import io.busbar.plugin.internal.status.MetricSource;
import io.busbar.plugin.internal.status.Report;
import io.busbar.plugin.internal.status.ShuffleMetrics;
import io.busbar.shuffle.internal.copy.CopyAgent;
import io.busbar.shuffle.internal.fetch.BlockSelection;
import io.busbar.shuffle.internal.fetch.FetchContext;
import io.busbar.shuffle.internal.fetch.FetchLimits;
import io.busbar.shuffle.internal.fetch.FetchMemory;
import io.busbar.shuffle.internal.fetch.FetchServer;
import io.busbar.shuffle.internal.fetch.Fetcher;
import io.busbar.shuffle.internal.fetch.OutputLocator;
import io.busbar.shuffle.internal.fetch.ReadMetrics;
import io.busbar.shuffle.internal.fetch.ReadPlan;
import io.busbar.shuffle.internal.fetch.SparkClientFetcher;
import io.busbar.shuffle.internal.fetch.WireCodecSelector;
import io.busbar.shuffle.internal.format.BusbarHandle;
import io.busbar.shuffle.internal.format.Encryption;
import io.busbar.shuffle.internal.format.FrameCodec;
import io.busbar.shuffle.internal.format.FrameReader;
import io.busbar.shuffle.internal.read.BusbarShuffleReader;
import io.busbar.shuffle.internal.store.LocalDirShuffleFiles;
import io.busbar.shuffle.internal.store.MapOutputId;
import io.busbar.shuffle.internal.store.OffHeapPoolSlabs;
import io.busbar.shuffle.internal.store.ShuffleStore;
import io.busbar.shuffle.internal.store.StoreBudget;
import io.busbar.shuffle.internal.write.BusbarShuffleWriter;
import io.busbar.shuffle.internal.write.ChunkCache;
import io.busbar.shuffle.internal.write.MapOutputWriter;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import org.apache.spark.SparkEnv;
import org.apache.spark.TaskContext;
import org.apache.spark.network.util.NettyUtils;
import org.apache.spark.serializer.SerializerManager;
import org.apache.spark.shuffle.ShuffleReadMetricsReporter;
import org.apache.spark.shuffle.ShuffleReader;
import org.apache.spark.shuffle.ShuffleWriteMetricsReporter;
import org.apache.spark.shuffle.ShuffleWriter;
import org.apache.spark.util.TaskCompletionListener;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The shuffle's state on one executor: the store of map output, the fetch server and the memory
 * limits. It creates each task's writer and reader.
 */
public final class ShuffleRuntime implements MetricSource, AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(ShuffleRuntime.class);
  private static final long MONITOR_INTERVAL_MS = 100;

  private final ExecutorRuntime executor;
  private final SparkEnv env;
  private final StoreBudget budget;
  private final ShuffleStore store;
  private final ScheduledExecutorService memoryMonitor =
      Executors.newSingleThreadScheduledExecutor(NettyUtils.createThreadFactory("busbar-memory"));
  private final ChunkCache chunks = new ChunkCache(Runtime.getRuntime().maxMemory() / 32);
  private final FetchLimits limits;
  private final FetchMemory fetchMemory;
  private final WireCodecSelector codecSelector = new WireCodecSelector();
  private final FetchServer server;
  private final StockShuffleBehavior stock;
  private final @Nullable CopyAgent copies;
  private final int cores;
  private final int slots;
  private final long limitBytes;

  @SuppressWarnings("FutureReturnValueIgnored") // The monitor stops when its executor is shut down.
  ShuffleRuntime(ExecutorRuntime executor) throws IOException {
    this.executor = executor;
    env = executor.env();
    Settings settings = executor.settings();
    budget = new StoreBudget(executor.newHostSlabs(), executor.container()::freeBytes);
    store =
        new ShuffleStore(
            settings.storeIsOffHeapPool()
                ? new OffHeapPoolSlabs(env, executor.newHostSlabs())
                : budget,
            settings.storeBytes(),
            new LocalDirShuffleFiles(env),
            ShuffleSettings.compressesOutput(settings)
                ? FrameCodec.forSparkCodec(
                    settings.text("spark.io.compression.codec"),
                    settings.number("spark.io.compression.zstd.level").intValue())
                : FrameCodec.NONE);
    slots = settings.taskSlots();
    stock = new StockShuffleBehavior(env, settings);
    limits = FetchLimits.of(settings, slots);
    fetchMemory = new FetchMemory(limits.sharedBytes());
    server = new FetchServer(executor.transport(), executor.transferPool(), store, limits);
    cores = settings.executorCores();
    limitBytes = settings.storeBytes() + settings.transferBytes();
    copies =
        ShuffleSettings.copiesOutput(settings)
            ? CopyAgent.start(
                executor,
                store,
                ShuffleSettings.copyPolicy(settings),
                ShuffleSettings.COPIES_LIMIT.in(settings.conf()))
            : null;
    memoryMonitor.scheduleWithFixedDelay(
        this::enforceMemoryBudget, MONITOR_INTERVAL_MS, MONITOR_INTERVAL_MS, TimeUnit.MILLISECONDS);
  }

  public static ShuffleRuntime current() {
    return BusbarExecutorPlugin.runtime().component(ShuffleRuntime.class);
  }

  public static Optional<ShuffleRuntime> ifStarted() {
    return BusbarExecutorPlugin.runtimeIfStarted()
        .map(executor -> executor.component(ShuffleRuntime.class));
  }

  public ShuffleStore store() {
    return store;
  }

  public FetchLimits limits() {
    return limits;
  }

  /** Frees all that this executor holds of a shuffle. */
  public void remove(int shuffleId) {
    if (copies != null) {
      copies.forget(shuffleId);
    }
    store.remove(shuffleId);
  }

  /** See {@link CopyAgent#holdTaskIfExiting}. */
  void holdTaskIfExiting() {
    if (copies != null) {
      copies.holdTaskIfExiting();
    }
  }

  public ShuffleWriter<?, ?> writer(
      BusbarHandle handle, long mapId, TaskContext task, ShuffleWriteMetricsReporter metrics) {
    var id = new MapOutputId(handle.shuffleId(), mapId);
    int partitions = handle.dependency().partitioner().numPartitions();
    var output =
        new MapOutputWriter(
            id,
            partitions,
            handle.durable(),
            store,
            chunks,
            Runtime.getRuntime().maxMemory() / 6 / concurrentTasks(task),
            encryption(),
            stock.sizeEstimator(handle.rows()));
    return new BusbarShuffleWriter(
        handle,
        mapId,
        output,
        handle.movable() && copies != null
            ? copies.observerFor(task)
            : MapOutputWriter.Observer.NONE,
        task,
        metrics,
        env.blockManager().shuffleServerId(),
        stock.bypassThreshold());
  }

  public ShuffleReader<?, ?> reader(
      BusbarHandle handle,
      BlockSelection selection,
      TaskContext task,
      ShuffleReadMetricsReporter metrics) {
    int tasks = concurrentTasks(task);
    return new BusbarShuffleReader(
        handle,
        task,
        metrics,
        tasks,
        () -> {
          ReadPlan plan = ReadPlan.of(env.mapOutputTracker(), handle.dependency(), selection);
          ReadMetrics counts =
              stock.readMetrics(metrics, handle.dependency().serializer(), selection, plan, task);
          task.addTaskCompletionListener(
              (TaskCompletionListener)
                  ended ->
                      store
                          .shuffleMetrics()
                          .add(
                              handle.shuffleId(), ShuffleMetrics.WAIT_NANOS, counts.waitedNanos()));
          var context =
              new FetchContext(
                  handle.shuffleId(),
                  env.executorId(),
                  store,
                  executor.transport(),
                  executor.transferPool(),
                  executor.peers(),
                  handle.movable() && copies != null
                      ? copies.locatorFor(handle.shuffleId())
                      : OutputLocator.FIXED,
                  tasks == slots ? limits : FetchLimits.of(executor.settings(), tasks),
                  fetchMemory,
                  codecSelector,
                  executor.fallbacks(),
                  counts,
                  task::killTaskIfInterrupted);
          var sparkClient =
              handle.durable()
                  ? new SparkClientFetcher(
                      env, executor.settings(), task, counts, handle.shuffleId())
                  : null;
          return new FrameReader(new Fetcher(context, plan, sparkClient), encryption());
        });
  }

  @Override
  public void measure(Map<String, Long> metrics, List<Report.Rank> ranks) {
    metrics.put(
        "memory.heldBytes", store.reservedBytes() + executor.transferPool().reservedBytes());
    metrics.put("memory.limitBytes", limitBytes);
    metrics.put("memory.storedBytes", store.memoryBytes());
    metrics.put("spilledBytes", store.spilledBytes());
  }

  @Override
  public void drainInto(ShuffleMetrics shuffleMetrics) {
    store.shuffleMetrics().drainInto(shuffleMetrics);
  }

  @Override
  public void close() {
    memoryMonitor.shutdownNow();
    if (copies != null) {
      copies.close();
    }
    server.close();
    store.close();
  }

  private void enforceMemoryBudget() {
    try {
      if (budget.enforceOn(store)) {
        executor.transferPool().trim();
        executor.collectivesPool().trim();
      }
    } catch (IOException | RuntimeException e) {
      LOG.debug("Output could not be moved to disk.", e);
      executor
          .fallbacks()
          .warnOnce(
              LOG,
              "Busbar cannot move shuffle output to disk, though its container is nearly full.");
    }
  }

  /** Returns how many tasks may run at once. A stage's resource profile can ask for fewer cores. */
  private int concurrentTasks(TaskContext task) {
    return Math.max(slots, cores / Math.max(1, task.cpus()));
  }

  private @Nullable Encryption encryption() {
    SerializerManager serializers = env.serializerManager();
    return serializers.encryptionEnabled()
        ? new Encryption(serializers::wrapForEncryption, serializers::wrapForEncryption)
        : null;
  }
}
