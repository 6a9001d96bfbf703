package io.busbar.plugin.internal.compat;

import com.codahale.metrics.MetricRegistry;
import java.lang.reflect.Method;
import java.util.Optional;
import org.apache.spark.SparkEnv;
import org.apache.spark.metrics.MetricsSystem;
import org.jspecify.annotations.Nullable;

/**
 * Lets Busbar's objects live as long as a {@link SparkEnv}, which is all that Spark gives a shuffle
 * manager or a task to go by. Its metrics system is its one open registry, so each is a source
 * without metrics there.
 */
public final class SparkEnvAttachments {
  private SparkEnvAttachments() {}

  /** Attaches an object under its class, and returns what detaches it. */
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
