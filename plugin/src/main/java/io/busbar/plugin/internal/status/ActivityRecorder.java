package io.busbar.plugin.internal.status;

import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Properties;
import java.util.TreeMap;
import org.apache.commons.lang3.math.NumberUtils;
import org.apache.spark.scheduler.AccumulableInfo;
import org.apache.spark.scheduler.StageInfo;
import org.jspecify.annotations.Nullable;

/** Turns Spark's stages and the executors' counts into {@link Activity}, on the driver. */
final class ActivityRecorder {
  private static final int MAX_JOB_LENGTH = 200;
  private static final int MAX_STAGES = 2000;

  private final ActivityHistory history = new ActivityHistory();
  private ActivityHistory unlogged = new ActivityHistory();
  private final TrafficMatrix traffic = new TrafficMatrix();
  private boolean trafficChanged;
  private final TreeMap<Integer, String> jobs = new TreeMap<>();
  private final TreeMap<Long, String> queries = new TreeMap<>();
  private Activity.@Nullable Sample last;
  private boolean lastIsRecorded;

  /**
   * Remembers a query's description. Spark names a query's stages after the call site in one of its
   * own threads, so they are shown under this description instead.
   */
  void onQuery(long id, String description) {
    queries.put(id, truncate(description));
    if (queries.size() > MAX_STAGES) {
      queries.pollFirstEntry();
    }
  }

  void onSubmitted(StageInfo stage, @Nullable Properties given) {
    Properties properties = Objects.requireNonNullElseGet(given, Properties::new);
    String job = truncate(properties.getProperty("spark.job.description", stage.name()));
    long query = NumberUtils.toLong(properties.getProperty("spark.sql.execution.id"), -1);
    jobs.put(stage.stageId(), queries.getOrDefault(query, job));
    if (jobs.size() > MAX_STAGES) {
      jobs.pollFirstEntry();
    }
    addStageMetrics(stage, Map.of());
  }

  void onCompleted(StageInfo stage) {
    Map<String, Long> metrics = new TreeMap<>();
    for (var values = stage.accumulables().valuesIterator(); values.hasNext(); ) {
      AccumulableInfo metric = values.next();
      String name = metric.name().isDefined() ? metric.name().get() : "";
      boolean written = name.equals("internal.metrics.shuffle.write.bytesWritten");
      if ((written || name.equals("rows dropped"))
          && metric.value().isDefined()
          && metric.value().get() instanceof Long value) {
        metrics.merge(written ? Activity.WRITTEN : Activity.DROPPED, value, Long::sum);
      }
    }
    addStageMetrics(stage, metrics);
  }

  /** Returns the description of a stage's job, or else the stage's call site. */
  String jobOf(int stage) {
    return jobs.getOrDefault(stage, "");
  }

  void add(String source, ShuffleMetrics shuffleMetrics) {
    shuffleMetrics.metrics.forEach(
        (metric, amount) -> put(plus(shuffle(metric.shuffle()), Map.of(metric.name(), amount))));
    int sender = TrafficMatrix.executorIdIn(source);
    shuffleMetrics.sent.forEach((receiver, bytes) -> traffic.add(sender, receiver, bytes));
    trafficChanged |= !shuffleMetrics.sent.isEmpty();
  }

  /**
   * Records a sample of the totals. Of a run of equal samples it keeps only the first and the last,
   * so an idle application adds none.
   */
  void sample(long millis, Report total) {
    var now =
        new Activity.Sample(
            millis,
            total.bytesOf("shuffle") + total.bytesOf("tables"),
            total.bytesOf("collectives"),
            total.metric("memory.heldBytes"),
            total.metric("memory.storedBytes"));
    boolean changed = last == null || !last.at(millis).equals(now);
    if (changed) {
      record(
          new Activity(
              List.of(), last == null || lastIsRecorded ? List.of(now) : List.of(last, now), null));
    }
    last = now;
    lastIsRecorded = changed;
  }

  Activity all() {
    Activity kept = history.all();
    return new Activity(kept.shuffles(), kept.samples(), traffic.grid());
  }

  /** Returns what has changed since the last call. */
  Activity takeUnlogged() {
    Activity changed = unlogged.all();
    Activity.Grid grid = trafficChanged ? traffic.grid() : null;
    unlogged = new ActivityHistory();
    trafficChanged = false;
    return new Activity(changed.shuffles(), changed.samples(), grid);
  }

  private void addStageMetrics(StageInfo stage, Map<String, Long> metrics) {
    if (stage.shuffleDepId().isDefined()) {
      int id = (Integer) stage.shuffleDepId().get();
      var named =
          new Activity.Shuffle(
              id,
              stage.stageId(),
              stage.attemptNumber(),
              jobOf(stage.stageId()),
              shuffle(id).metrics());
      put(plus(named, metrics));
    }
  }

  private Activity.Shuffle shuffle(int id) {
    return Objects.requireNonNullElse(
        history.shuffle(id), new Activity.Shuffle(id, -1, 0, "", Map.of()));
  }

  private static Activity.Shuffle plus(Activity.Shuffle shuffle, Map<String, Long> more) {
    Map<String, Long> metrics = new TreeMap<>(shuffle.metrics());
    more.forEach((name, amount) -> metrics.merge(name, amount, Long::sum));
    return new Activity.Shuffle(
        shuffle.id(), shuffle.stage(), shuffle.attempt(), shuffle.job(), metrics);
  }

  private static String truncate(String text) {
    return text.substring(0, Math.min(MAX_JOB_LENGTH, text.length()));
  }

  private void put(Activity.Shuffle shuffle) {
    record(new Activity(List.of(shuffle), List.of(), null));
  }

  private void record(Activity more) {
    history.add(more);
    unlogged.add(more);
  }
}
