package io.busbar.plugin.internal;

import static java.util.Objects.requireNonNull;

import io.busbar.memory.internal.cuda.Gpu;
import io.busbar.plugin.internal.compat.SparkEnvAttachments;
import io.busbar.plugin.internal.status.MetricGauges;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.ToLongFunction;
import org.apache.spark.SparkEnv;
import org.apache.spark.TaskContext;
import org.apache.spark.api.plugin.ExecutorPlugin;
import org.apache.spark.api.plugin.PluginContext;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Starts and stops the executor's {@link ExecutorRuntime}. */
public final class BusbarExecutorPlugin implements ExecutorPlugin {
  private static final Logger LOG = LoggerFactory.getLogger(BusbarExecutorPlugin.class);
  private static final long START_SECONDS = 300;

  private final CompletableFuture<ExecutorRuntime> runtime = new CompletableFuture<>();
  private final AtomicReference<@Nullable Thread> starter = new AtomicReference<>();
  private Runnable detach = () -> {};

  /**
   * Returns the current executor's runtime, and waits if it is still starting. Call this only at
   * entry points from Spark, and pass the runtime on from there.
   */
  public static ExecutorRuntime runtime() {
    return SparkEnvAttachments.find(SparkEnv.get(), BusbarExecutorPlugin.class)
        .orElseThrow(
            () ->
                new IllegalStateException(
                    "Busbar's plugin is not running on this executor. Add: spark.plugins"
                        + " io.busbar.BusbarPlugin"))
        .await();
  }

  /** Returns the runtime if it has started. A driver has one only in local mode. */
  public static Optional<ExecutorRuntime> runtimeIfStarted() {
    return SparkEnvAttachments.find(SparkEnv.get(), BusbarExecutorPlugin.class)
        .flatMap(BusbarExecutorPlugin::ifStarted);
  }

  /**
   * Starts the runtime on a background thread. If that fails, the tasks that need Busbar fail with
   * the cause; throwing here would only make the cluster manager restart the executor in a loop. If
   * Busbar is disabled, the runtime starts only when something first asks for it.
   */
  @Override
  public void init(PluginContext context, Map<String, String> extraConf) {
    SparkEnv env = SparkEnv.get();
    var gauges =
        new MetricGauges(
            context.metricRegistry(),
            "",
            metric -> ifStarted().map(started -> started.metric(metric)).orElse(0L));
    Runnable start =
        () -> {
          try {
            runtime.complete(new ExecutorRuntime(context, env, gauges));
          } catch (Throwable failure) {
            runtime.completeExceptionally(failure);
          }
        };
    detach = SparkEnvAttachments.attach(env, this);
    if (context.resources().containsKey("gpu")) {
      gauge(context, "gpu.kernelNanos", gpu -> gpu.kernelTimer().nanos());
      gauge(context, "gpu.copyNanos", gpu -> gpu.copyTimer().nanos());
      gauge(context, "gpu.deviceBytes", gpu -> gpu.devicePool().reservedBytes());
      gauge(context, "gpu.pinnedBytes", gpu -> gpu.pinnedPool().reservedBytes());
    }
    Thread thread = new Thread(start, "busbar-start");
    thread.setDaemon(true);
    starter.set(thread);
    if (new Settings(context.conf()).isEnabledAtStart()) {
      start();
    }
  }

  @Override
  public void onTaskStart() {
    PluginModule.ALL.forEach(module -> module.beforeTask(TaskContext.get()));
  }

  @Override
  public void shutdown() {
    try {
      if (starter.get() == null) {
        await().close();
      }
    } catch (IllegalStateException e) {
      LOG.debug("Busbar was not running.", e);
    } finally {
      detach.run();
    }
  }

  private void start() {
    Thread thread = starter.getAndSet(null);
    if (thread != null) {
      thread.start();
    }
  }

  private ExecutorRuntime await() {
    start();
    try {
      return runtime.get(START_SECONDS, TimeUnit.SECONDS);
    } catch (ExecutionException e) {
      throw new IllegalStateException(
          "Busbar did not start: " + requireNonNull(e.getCause()).getMessage(), e.getCause());
    } catch (TimeoutException e) {
      throw new IllegalStateException("Busbar did not start within " + START_SECONDS + " s.", e);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new IllegalStateException("Interrupted while Busbar was starting.", e);
    }
  }

  private Optional<ExecutorRuntime> ifStarted() {
    return runtime.isDone() && !runtime.isCompletedExceptionally()
        ? Optional.of(runtime.join())
        : Optional.empty();
  }

  private void gauge(PluginContext context, String name, ToLongFunction<Gpu> value) {
    com.codahale.metrics.Gauge<Long> gauge =
        () -> ifStarted().map(started -> started.gpus().sum(value)).orElse(0L);
    context.metricRegistry().register(name, gauge);
  }
}
