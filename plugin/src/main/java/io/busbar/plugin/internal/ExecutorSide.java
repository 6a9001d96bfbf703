package io.busbar.plugin.internal;

import static java.util.Objects.requireNonNull;

import io.busbar.memory.internal.Gpu;
import io.busbar.plugin.internal.status.Gauges;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Function;
import org.apache.spark.SparkEnv;
import org.apache.spark.api.plugin.ExecutorPlugin;
import org.apache.spark.api.plugin.PluginContext;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Starts and stops the executor's {@link ExecutorRuntime}. */
public final class ExecutorSide implements ExecutorPlugin {
  private static final Logger LOG = LoggerFactory.getLogger(ExecutorSide.class);
  private static final long START_SECONDS = 300;

  /** The runtime of the running executor. In local mode a JVM has one executor after another. */
  private static final AtomicReference<@Nullable Future<ExecutorRuntime>> CURRENT =
      new AtomicReference<>();

  /** Returns this executor's runtime, and waits if it is still starting. */
  public static ExecutorRuntime runtime() {
    Future<ExecutorRuntime> runtime = CURRENT.get();
    if (runtime == null) {
      throw new IllegalStateException(
          "Busbar's plugin is not running on this executor. Add: spark.plugins"
              + " io.busbar.BusbarPlugin");
    }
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

  /** Returns the runtime if it has started; never on a driver that is no executor. */
  public static Optional<ExecutorRuntime> runtimeIfStarted() {
    Future<ExecutorRuntime> runtime = CURRENT.get();
    try {
      return runtime != null && runtime.isDone() ? Optional.of(runtime()) : Optional.empty();
    } catch (IllegalStateException failedToStart) {
      return Optional.empty();
    }
  }

  /**
   * Starts in the background. A failure then fails the tasks that need Busbar, with its reason,
   * where throwing here would only make the cluster restart the executor again and again.
   */
  @Override
  public void init(PluginContext context, Map<String, String> extraConf) {
    SparkEnv env = SparkEnv.get();
    var gauges =
        new Gauges(
            context.metricRegistry(),
            "",
            figure -> runtimeIfStarted().map(runtime -> runtime.figure(figure)).orElse(0L));
    var start = new FutureTask<>(() -> new ExecutorRuntime(context, env, gauges));
    CURRENT.set(start);
    if (context.resources().containsKey("gpu")) {
      gauge(context, "gpu.kernelNanos", gpu -> gpu.kernelTimer().nanos());
      gauge(context, "gpu.copyNanos", gpu -> gpu.copyTimer().nanos());
      gauge(context, "gpu.deviceBytes", gpu -> gpu.devicePool().reservedBytes());
      gauge(context, "gpu.pinnedBytes", gpu -> gpu.pinnedPool().reservedBytes());
    }
    Thread thread = new Thread(start, "busbar-start");
    thread.setDaemon(true);
    thread.start();
  }

  @Override
  public void shutdown() {
    try {
      runtime().close();
    } catch (IllegalStateException e) {
      LOG.debug("Busbar was not running.", e);
    } finally {
      CURRENT.set(null);
    }
  }

  private static void gauge(PluginContext context, String name, Function<Gpu, Long> value) {
    com.codahale.metrics.Gauge<Long> gauge =
        () -> runtimeIfStarted().map(runtime -> runtime.gpu().gpu()).map(value).orElse(0L);
    context.metricRegistry().register(name, gauge);
  }
}
