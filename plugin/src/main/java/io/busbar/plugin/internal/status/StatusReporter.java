package io.busbar.plugin.internal.status;

import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * A thread that periodically collects the metrics of its process into a {@link Report}, and sends
 * the report if anything has changed.
 */
public final class StatusReporter implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(StatusReporter.class);
  static final long MIN_INTERVAL_MS = 250;
  private static final long LAST_REPORT_MS = 500;

  /** Takes a report, and returns how many milliseconds to wait before the next. */
  public interface Sink {
    long accept(Report report, ShuffleMetrics shuffleMetrics) throws IOException;
  }

  private final String source;
  private final String host;
  private final MetricSource process;
  private final Fallbacks fallbacks;
  private final Sink sink;
  private final CountDownLatch closing = new CountDownLatch(1);
  private final Thread thread = new Thread(this::run, "busbar-status");

  private @Nullable Report last;
  private ShuffleMetrics unsent = new ShuffleMetrics();
  private long intervalMs = MIN_INTERVAL_MS;

  public StatusReporter(
      String source, String host, MetricSource process, Fallbacks fallbacks, Sink sink) {
    this.fallbacks = fallbacks;
    this.source = source;
    this.host = host;
    this.process = process;
    this.sink = sink;
    thread.setDaemon(true);
  }

  public void start() {
    thread.start();
  }

  @Override
  public void close() {
    closing.countDown();
    try {
      thread.join(LAST_REPORT_MS);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
  }

  private void run() {
    try {
      do {
        report();
      } while (!closing.await(intervalMs, TimeUnit.MILLISECONDS));
      report();
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
  }

  private void report() {
    try {
      Map<String, Long> metrics = new TreeMap<>();
      List<Report.Rank> ranks = new ArrayList<>();
      process.measure(metrics, ranks);
      Map<String, Long> reasons = fallbacks.counts();
      metrics.put("fallbacks", reasons.values().stream().mapToLong(times -> times).sum());
      var report = new Report(source, host, metrics, reasons, ranks);
      process.drainInto(unsent);
      if (!report.equals(last) || !unsent.isEmpty()) {
        intervalMs = sink.accept(report, unsent);
        unsent = new ShuffleMetrics();
        last = report;
      }
    } catch (IOException | RuntimeException e) {
      LOG.debug("Busbar could not report its status.", e);
    }
  }
}
