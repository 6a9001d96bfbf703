package io.busbar.plugin.internal.compat;

import com.codahale.metrics.MetricRegistry;
import java.lang.reflect.Method;
import java.util.Optional;
import org.apache.spark.SparkEnv;
import org.apache.spark.metrics.MetricsSystem;
import org.jspecify.annotations.Nullable;

/**
 * Attaches objects to a {@link SparkEnv}, so that Busbar needs no static state. A shuffle manager
 * or a task can reach only the {@code SparkEnv}, and its metrics system is the only registry there
 * that accepts new entries. So each object is registered as a metrics source that has no metrics.
 */
public final class SparkEnvAttachments {
  private SparkEnvAttachments() {}

  /** Attaches an object under its class, and returns an action that detaches it. */
  public static Runnable attach(SparkEnv env, Object value) {
    var source = new Attachment(value, new MetricRegistry());
    env.metricsSystem().registerSource(source);
    return () -> env.metricsSystem().removeSource(source);
  }

  public static <T> Optional<T> find(@Nullable SparkEnv env, Class<T> type) {
    if (env == null) {
      return Optional.empty();
    }
    try {
      // By reflection, because its return type depends on the release of Scala.
      Method byName = MetricsSystem.class.getMethod("getSourcesByName", String.class);
      var sources = (scala.collection.Seq<?>) byName.invoke(env.metricsSystem(), type.getName());
      return sources.isEmpty()
          ? Optional.empty()
          : Optional.of(type.cast(((Attachment) sources.last()).value));
    } catch (ReflectiveOperationException e) {
      throw new LinkageError("This Spark's metrics system differs from those that Busbar knows", e);
    }
  }

  private record Attachment(Object value, MetricRegistry metricRegistry)
      implements org.apache.spark.metrics.source.Source {
    @Override
    public String sourceName() {
      return value.getClass().getName();
    }
  }
}
