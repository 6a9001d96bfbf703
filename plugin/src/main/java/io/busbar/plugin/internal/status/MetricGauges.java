package io.busbar.plugin.internal.status;

import com.codahale.metrics.Gauge;
import com.codahale.metrics.MetricRegistry;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.ToLongFunction;

/**
 * Registers a gauge with Spark's metrics system for each metric, when the metric first appears in a
 * report. Thread-safe.
 */
public final class MetricGauges {
  private final MetricRegistry registry;
  private final String prefix;
  private final ToLongFunction<String> values;
  private final Set<String> registered = ConcurrentHashMap.newKeySet();

  public MetricGauges(MetricRegistry registry, String prefix, ToLongFunction<String> values) {
    this.registry = registry;
    this.prefix = prefix;
    this.values = values;
    registerNew("fallbacks"); // Spark ignores a registry that starts empty.
  }

  public void registerNew(Report report) {
    report.metrics().keySet().forEach(this::registerNew);
  }

  static void register(MetricRegistry registry, String name, Gauge<Long> gauge) {
    registry.register(name, gauge);
  }

  private void registerNew(String metric) {
    if (registered.add(metric)) {
      register(
          registry, prefix + metric.replaceAll("[^\\w.]", "_"), () -> values.applyAsLong(metric));
    }
  }
}
