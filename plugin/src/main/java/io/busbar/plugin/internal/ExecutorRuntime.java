package io.busbar.plugin.internal;

import io.busbar.memory.internal.cuda.NativeCudaDriver;
import io.busbar.memory.internal.pool.BufferPool;
import io.busbar.memory.internal.pool.SharedSlabs;
import io.busbar.memory.internal.pool.SlabSource;
import io.busbar.plugin.internal.compat.SparkNetwork;
import io.busbar.plugin.internal.status.Fallbacks;
import io.busbar.plugin.internal.status.MetricGauges;
import io.busbar.plugin.internal.status.MetricSource;
import io.busbar.plugin.internal.status.Report;
import io.busbar.plugin.internal.status.ShuffleMetrics;
import io.busbar.plugin.internal.status.StatusReporter;
import io.busbar.transport.internal.TrafficCounters;
import io.busbar.transport.internal.Transport;
import io.busbar.transport.internal.link.ProcessLocation;
import io.busbar.transport.internal.link.ucx.UcxLink;
import java.io.IOException;
import java.io.Serializable;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.stream.Stream;
import org.apache.spark.SparkEnv;
import org.apache.spark.api.plugin.PluginContext;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The state that all of Busbar's modules share on one executor: the settings, the transport, the
 * peer directory, the buffer pools and the GPUs. {@link BusbarExecutorPlugin} creates it.
 * Thread-safe.
 */
public final class ExecutorRuntime implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(ExecutorRuntime.class);
  private static final long MIN_SLAB_BYTES = 4 << 20;

  private final PluginContext context;
  private final SparkEnv env;
  private final Settings settings;
  private final ContainerMemory container;
  private final AssignedGpus gpus;
  private final Transport transport;
  private final PeerDirectory peers = new PeerDirectory(ids -> ask(new PeerRegistry.Lookup(ids)));
  private final Fallbacks fallbacks = new Fallbacks();
  private final BufferPool transferPool;
  private final @Nullable UcxLink ucx;
  private final boolean sharesMemory;
  private final @Nullable String warning;
  private final StatusReporter reporter;
  private volatile Map<String, Long> reported = Map.of();
  private final BufferPool collectivesPool;
  private final Map<Class<?>, AutoCloseable> services = new ConcurrentHashMap<>();
  private final List<AutoCloseable> components = new ArrayList<>();
  private final List<AutoCloseable> lastActions = new ArrayList<>();

  ExecutorRuntime(PluginContext context, SparkEnv env, MetricGauges gauges) throws IOException {
    this.context = context;
    this.env = env;
    settings = new Settings(context.conf(), SparkNetwork.cores(env));
    container =
        new ContainerMemory(
            new MemoryLimits(settings).containerBytes(Runtime.getRuntime().maxMemory()));
    gpus =
        new AssignedGpus(
            context.resources(), settings, NativeCudaDriver::visible, NativeCudaDriver::open);
    TransportFactory.Started started =
        TransportFactory.start(settings, env, gpus.usable(), fallbacks);
    transport = started.transport();
    ucx = started.ucx();
    sharesMemory = started.sharesMemory();
    warning = started.warning();
    reporter =
        new StatusReporter(
            "executor " + env.executorId(),
            env.blockManager().blockTransferService().hostName(),
            new Metrics(),
            fallbacks,
            (report, shuffleMetrics) -> {
              reported = report.metrics();
              gauges.registerNew(report);
              return ask(new PostReport(report, shuffleMetrics));
            });
    long slabBytes = Math.max(MIN_SLAB_BYTES, settings.transferBytes() / 16);
    transferPool = new BufferPool(newHostSlabs(), slabBytes, Long.MAX_VALUE);
    collectivesPool = new BufferPool(newHostSlabs(), MIN_SLAB_BYTES, Long.MAX_VALUE);
    try {
      for (PluginModule module : PluginModule.ALL) {
        module.startExecutor(this).ifPresent(components::add);
      }
      ask(new PeerRegistry.Register(env.executorId(), transport.self(), warning));
      reporter.start();
    } catch (IOException | RuntimeException e) {
      close();
      throw e;
    }
  }

  public Settings settings() {
    return settings;
  }

  public SparkEnv env() {
    return env;
  }

  public Transport transport() {
    return transport;
  }

  public Fallbacks fallbacks() {
    return fallbacks;
  }

  public PeerDirectory peers() {
    return peers;
  }

  public ContainerMemory container() {
    return container;
  }

  public AssignedGpus gpus() {
    return gpus;
  }

  /**
   * Returns the pool of host memory for bytes in transit. It has no limit, because waiting for it
   * could deadlock. Instead, each user keeps to its share of {@link Settings#transferBytes}.
   */
  public BufferPool transferPool() {
    return transferPool;
  }

  /** Returns whether this executor can map the memory of others on its host. */
  public boolean sharesMemory() {
    return sharesMemory;
  }

  /** Returns the path under which bytes in mapped memory are counted. */
  public String mappedPath() {
    return ucx != null ? TrafficCounters.MAPPED : TrafficCounters.MAPPED_BESIDE_NETTY;
  }

  /**
   * Returns a string that is equal for executors that can map each other's memory. It is empty if
   * this executor cannot share memory.
   */
  public String memoryDomain() throws IOException {
    if (!sharesMemory()) {
      return "";
    }
    ProcessLocation location = ProcessLocation.ofThisProcess();
    return String.join(
        ",",
        location.host(),
        location.ipc(),
        location.network(),
        location.pids(),
        System.getProperty("user.name"));
  }

  /** Returns a source of host memory. If {@link #sharesMemory}, peers on this host can map it. */
  public SlabSource newHostSlabs() {
    return sharesMemory() ? new SharedSlabs() : SlabSource.HOST;
  }

  /** Returns why this executor lacks a fast path that it could have, or null. */
  public @Nullable String warning() {
    return warning;
  }

  public Optional<UcxLink> ucx() {
    return Optional.ofNullable(ucx);
  }

  /** Returns a metric of the last report. */
  long metric(String name) {
    return reported.getOrDefault(name, 0L);
  }

  /**
   * Returns the executor's single instance of a service. The first call starts it, and it is closed
   * with the runtime.
   */
  public <S extends AutoCloseable> S service(Class<S> type, Function<ExecutorRuntime, S> start) {
    return type.cast(services.computeIfAbsent(type, t -> start.apply(this)));
  }

  public <S extends AutoCloseable> Optional<S> serviceIfStarted(Class<S> type) {
    return Optional.ofNullable(type.cast(services.get(type)));
  }

  /** Returns the pool of host memory for collectives. */
  public BufferPool collectivesPool() {
    return collectivesPool;
  }

  /** Returns the object of a type that a {@link PluginModule#startExecutor} returned. */
  public <T> T component(Class<T> type) {
    return components.stream()
        .filter(type::isInstance)
        .map(type::cast)
        .findFirst()
        .orElseThrow(
            () ->
                new IllegalStateException(
                    "Busbar's jar has lost its META-INF/services. If you shade it, merge those"
                        + " files."));
  }

  /** Calls the driver, within {@code spark.rpc.askTimeout}. */
  @SuppressWarnings("unchecked")
  public <R extends Serializable> R ask(DriverRpc<R> call) throws IOException {
    try {
      return (R) RpcCodec.decode(askUnencoded(RpcCodec.encode(call)));
    } catch (ClassNotFoundException e) {
      throw new IOException("The driver runs another build of Busbar: " + e, e);
    }
  }

  /**
   * Passes the messages of {@link BusbarDriverPlugin#send} to a handler, one at a time. The handler
   * runs on one of Spark's RPC threads, so it must not wait. An executor can have only one.
   */
  public void listen(Consumer<Object> handler) throws IOException {
    askUnencoded(ExecutorInbox.open(env, handler));
  }

  /** Runs an action when the executor stops, while the transport still works. */
  public void beforeClose(Runnable action) {
    lastActions.add(action::run);
  }

  private Object askUnencoded(Object message) throws IOException {
    try {
      return context.ask(message);
    } catch (Exception e) {
      if (e instanceof InterruptedException) {
        Thread.currentThread().interrupt();
      }
      throw new IOException("The driver did not answer Busbar: " + e, e);
    }
  }

  @Override
  public void close() {
    LOG.info("Busbar sent these bytes: {}", transport.traffic());
    List<AutoCloseable> parts = new ArrayList<>(lastActions);
    parts.addAll(List.of(reporter, transport));
    parts.addAll(services.values());
    parts.addAll(components);
    parts.addAll(List.of(transferPool, collectivesPool, gpus));
    for (AutoCloseable part : parts) {
      try {
        part.close();
      } catch (Exception e) {
        LOG.warn("Busbar could not stop {}", part, e);
      }
    }
  }

  private final class Metrics implements MetricSource {
    @Override
    public void measure(Map<String, Long> metrics, List<Report.Rank> ranks) {
      TrafficCounters traffic = transport.traffic();
      for (String purpose : traffic.purposes()) {
        traffic
            .byPath(purpose)
            .forEach((path, bytes) -> metrics.put(Report.BYTES + purpose + "." + path, bytes));
      }
      if (!gpus.usable().isEmpty()) {
        metrics.put("memory.deviceBytes", gpus.sum(gpu -> gpu.devicePool().reservedBytes()));
      }
      parts().forEach(part -> part.measure(metrics, ranks));
    }

    @Override
    public void drainInto(ShuffleMetrics shuffleMetrics) {
      parts().forEach(part -> part.drainInto(shuffleMetrics));
    }

    private Stream<MetricSource> parts() {
      return Stream.concat(components.stream(), services.values().stream())
          .filter(MetricSource.class::isInstance)
          .map(MetricSource.class::cast);
    }
  }
}
