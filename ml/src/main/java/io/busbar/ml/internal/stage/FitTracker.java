package io.busbar.ml.internal.stage;

import io.busbar.plugin.internal.BusbarDriverPlugin;
import io.busbar.plugin.internal.status.FitStatus;
import java.util.Comparator;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;
import org.apache.spark.SparkContext;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Shows one call of {@code fit} in the tab, the log and the event log while it runs. Thread-safe.
 */
public final class FitTracker implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(FitTracker.class);
  private static final long LOG_INTERVAL_MS = 10_000;
  private static final AtomicLong IDS = new AtomicLong();
  private static final Map<Thread, FitTracker> RUNNING = new ConcurrentHashMap<>();

  private final long id = IDS.getAndIncrement();
  private final long startMillis = System.currentTimeMillis();
  private final SparkContext spark;
  private final String estimator;
  private String trainer = "Busbar";
  private String state = "running";
  private FitStep step = new FitStep(0, 0);
  private long loggedMillis = startMillis;

  private FitTracker(SparkContext spark, String estimator) {
    this.spark = spark;
    this.estimator = estimator;
  }

  /** Starts to track the fit that the calling thread runs. {@code estimator} is its uid. */
  public static FitTracker start(SparkContext spark, String estimator) {
    var tracker = new FitTracker(spark, estimator);
    RUNNING.put(Thread.currentThread(), tracker);
    tracker.post();
    return tracker;
  }

  static Optional<FitTracker> ofThisThread() {
    return Optional.ofNullable(RUNNING.get(Thread.currentThread()));
  }

  /** Returns the oldest running fit of an estimator, or null. Python's progress bar calls this. */
  public static @Nullable FitStatus running(String estimator) {
    return RUNNING.values().stream()
        .filter(tracker -> tracker.estimator.equals(estimator))
        .min(Comparator.comparingLong(tracker -> tracker.id))
        .map(FitTracker::status)
        .orElse(null);
  }

  /** The tab gets every step, and the logs one in ten seconds. */
  synchronized void onStep(FitStep latest) {
    step = latest;
    FitStatus status = status();
    BusbarDriverPlugin.of(spark).ifPresent(driver -> driver.status().show(status));
    if (status.millis() - loggedMillis >= LOG_INTERVAL_MS) {
      loggedMillis = status.millis();
      LOG.info("{} is at {}.", estimator, status.progress());
      post();
    }
  }

  public synchronized void leaveToMllib(String reason) {
    trainer = "MLlib: " + reason;
    step = new FitStep(0, 0);
    post();
  }

  /** Returns its argument. A fit that is closed without this call has failed. */
  public synchronized <M> M finish(M model) {
    state = "finished";
    return model;
  }

  @Override
  public synchronized void close() {
    RUNNING.remove(Thread.currentThread());
    state = state.equals("finished") ? state : "failed";
    post();
  }

  private synchronized FitStatus status() {
    Double loss = Double.isFinite(step.loss()) ? step.loss() : null;
    return new FitStatus(
        id,
        estimator,
        trainer,
        state,
        startMillis,
        System.currentTimeMillis(),
        step.done(),
        step.most(),
        loss);
  }

  private void post() {
    FitStatus status = status();
    BusbarDriverPlugin.of(spark).ifPresent(driver -> driver.status().post(status));
  }
}
