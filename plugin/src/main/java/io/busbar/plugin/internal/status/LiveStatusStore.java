package io.busbar.plugin.internal.status;

import com.codahale.metrics.MetricRegistry;
import io.busbar.plugin.internal.compat.SqlEvents;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.function.ToLongFunction;
import org.apache.spark.SparkContext;
import org.apache.spark.scheduler.SparkListenerApplicationEnd;
import org.apache.spark.scheduler.SparkListenerEvent;
import org.apache.spark.scheduler.SparkListenerJobEnd;
import org.apache.spark.scheduler.SparkListenerStageCompleted;
import org.apache.spark.scheduler.SparkListenerStageSubmitted;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The driver's {@link StatusStore}, which feeds its UI, its metrics and its event log. Thread-safe.
 */
public final class LiveStatusStore extends StatusStore {
  private static final Logger LOG = LoggerFactory.getLogger(LiveStatusStore.class);

  /** Scales the reporting interval so that the driver gets at most about 100 reports a second. */
  private static final long INTERVAL_MS_PER_PROCESS = 10;

  /** The event log gets the latest reports once in this many reporting intervals. */
  private static final long REPORTS_PER_LOG = 40;

  private static final long SAMPLE_MS = 1000;

  private final SparkContext spark;
  private final MetricGauges gauges;
  private final StatusReporter driverReporter;
  private final Map<String, Report> unlogged = new HashMap<>();
  private final ActivityRecorder recorder = new ActivityRecorder();
  private final Savings savings = new Savings();
  private long sampledMillis;
  private long loggedNanos = System.nanoTime();
  private boolean ending;

  public LiveStatusStore(
      SparkContext spark, MetricRegistry registry, MetricSource driver, Fallbacks fallbacks) {
    this.spark = spark;
    gauges =
        new MetricGauges(
            registry,
            "total.",
            name -> reports().stream().mapToLong(report -> report.metric(name)).sum());
    driverReporter =
        new StatusReporter(
            "driver",
            spark.conf().get("spark.driver.host", ""),
            (metrics, ranks) -> {
              driver.measure(metrics, ranks);
              savings.addTo(metrics);
              sampleIfDue();
            },
            fallbacks,
            this::accept);
    MetricGauges.register(
        registry, "awaited.stage", () -> stragglerMetric(straggler -> straggler.rank().stage()));
    MetricGauges.register(
        registry, "awaited.rank", () -> stragglerMetric(straggler -> straggler.rank().rank()));
    MetricGauges.register(registry, "awaited.nanos", () -> stragglerMetric(Straggler::nanos));
  }

  /** Starts the driver's own reports. */
  public void start() {
    driverReporter.start();
  }

  /** Stores a report, and returns how many milliseconds its sender should wait before the next. */
  public long accept(Report sent, ShuffleMetrics shuffleMetrics) {
    gauges.registerNew(sent);
    synchronized (this) {
      List<Report.Rank> ranks = sent.ranks().stream().map(this::withJobName).toList();
      var report = new Report(sent.source(), sent.host(), sent.metrics(), sent.fallbacks(), ranks);
      put(report);
      recorder.add(report.source(), shuffleMetrics);
      unlogged.put(report.source(), report);
      logIfDue();
      return intervalMs();
    }
  }

  /** Adds a fit to the tab and to the event log. */
  public void post(FitStatus fit) {
    ignoringLinkageErrors(() -> spark.listenerBus().post(fit));
  }

  public void stop() {
    driverReporter.close();
    LOG.info("{}", SummaryLine.of(Report.sum("", reports())));
  }

  @Override
  public synchronized Activity activity() {
    return recorder.all();
  }

  @Override
  public synchronized void onStageSubmitted(SparkListenerStageSubmitted submitted) {
    ignoringLinkageErrors(
        () -> recorder.onSubmitted(submitted.stageInfo(), submitted.properties()));
  }

  @Override
  public synchronized void onStageCompleted(SparkListenerStageCompleted completed) {
    ignoringLinkageErrors(
        () -> {
          recorder.onCompleted(completed.stageInfo());
          savings.onCompleted(completed.stageInfo());
        });
  }

  @Override
  public synchronized void onOtherEvent(SparkListenerEvent event) {
    // This store's own reports and activity arrive here too. They may be stale, so they are
    // ignored.
    show(event);
    SqlEvents.startedBy(event)
        .ifPresent(query -> recorder.onQuery(query.getKey(), query.getValue()));
  }

  @Override
  public synchronized void onJobEnd(SparkListenerJobEnd end) {
    logIfDue();
  }

  @Override
  public synchronized void onApplicationEnd(SparkListenerApplicationEnd end) {
    ending = true;
    sampledMillis = 0;
    sampleIfDue();
    logIfDue();
  }

  /**
   * Spark stops the application if a listener throws a {@link LinkageError}, as one may on a
   * vendor's build.
   */
  private static void ignoringLinkageErrors(Runnable work) {
    try {
      work.run();
    } catch (LinkageError e) {
      LOG.debug("Busbar cannot read the stage events of this build of Spark.", e);
    }
  }

  private Report.Rank withJobName(Report.Rank rank) {
    String job = rank.job().isEmpty() ? recorder.jobOf(rank.stage()) : rank.job();
    return new Report.Rank(rank.stage(), rank.attempt(), job, rank.rank(), rank.callNanos());
  }

  private synchronized void sampleIfDue() {
    long now = System.currentTimeMillis();
    if (now - sampledMillis >= Math.max(SAMPLE_MS, intervalMs())) {
      sampledMillis = now;
      recorder.sample(now, Report.sum("", reports()));
    }
  }

  private void logIfDue() {
    long now = System.nanoTime();
    if (ending
        || now - loggedNanos > TimeUnit.MILLISECONDS.toNanos(REPORTS_PER_LOG * intervalMs())) {
      loggedNanos = now;
      try {
        unlogged.values().forEach(report -> spark.listenerBus().post(report));
        Activity activity = recorder.takeUnlogged();
        if (!activity.equals(Activity.NONE)) {
          spark.listenerBus().post(activity);
        }
      } catch (LinkageError e) {
        LOG.debug("Busbar cannot post its events to this build of Spark.", e);
      }
      unlogged.clear();
    }
  }

  private long intervalMs() {
    return Math.max(StatusReporter.MIN_INTERVAL_MS, INTERVAL_MS_PER_PROCESS * liveProcesses());
  }

  private long stragglerMetric(ToLongFunction<Straggler> metric) {
    return Straggler.in(reports()).stream().mapToLong(metric).findFirst().orElse(-1);
  }
}
