package io.busbar.tools.logs;

import com.google.gson.JsonElement;
import com.google.gson.JsonObject;
import com.google.gson.JsonParseException;
import java.io.IOException;
import java.io.InputStream;
import java.util.HashMap;
import java.util.Map;
import java.util.function.Consumer;

/**
 * Sums up an application's event logs as they stream past. Its memory use does not grow with the
 * number of tasks, stages or queries.
 */
public final class ApplicationProfile {
  private final Consumer<StageSummary> onStage;
  private final StageLabels labels = new StageLabels();
  private final TaskMetricSums tasks = new TaskMetricSums();
  private final JoinStatistics joins = new JoinStatistics();
  private final OperatorStatistics operators = new OperatorStatistics();
  private final SavingsModel savings = new SavingsModel();
  private final Map<String, Long> shuffleBytesBySource = new HashMap<>();
  final SkewStatistics skew = new SkewStatistics();
  final ExecutorCosts costs = new ExecutorCosts();
  String id = "";
  String name = "";
  private long earlierMillis;
  private long startMillis;
  private long lastMillis;
  private boolean ended;

  public ApplicationProfile(Consumer<StageSummary> onStage) {
    this.onStage = onStage;
  }

  /** Reads the next file, which is of the same application or of one that ran after it. */
  public void read(InputStream log) throws IOException {
    try {
      EventLogReader.read(
          log,
          Map.ofEntries(
              on("SparkListenerEnvironmentUpdate", costs::onEnvironment),
              on("SparkListenerApplicationStart", this::onStart),
              on("SparkListenerApplicationEnd", this::onEnd),
              on("SparkListenerExecutorRemoved", costs::onExecutorRemoved),
              on("SparkListenerStageSubmitted", labels::onSubmitted, costs::onStageSubmitted),
              on("SparkListenerTaskStart", costs::onTaskStart),
              on("SparkListenerTaskEnd", this::onTaskEnd),
              on(
                  "SparkListenerStageCompleted",
                  event -> onCompleted(event.getAsJsonObject("Stage Info"))),
              on("SparkListenerSQLExecutionStart", labels::onQuery, this::onPlan),
              on("SparkListenerSQLAdaptiveExecutionUpdate", this::onPlan),
              on("SparkListenerSQLExecutionEnd", joins::onEnd),
              on("Report", this::onReport)));
    } catch (IllegalStateException | JsonParseException e) {
      throw new IOException(e.getMessage(), e);
    }
  }

  public boolean hasStarted() {
    return startMillis != 0;
  }

  public boolean hasEnded() {
    return ended;
  }

  /** Returns the time from each application's start to its end, or to its last stage's. */
  public double seconds() {
    return (earlierMillis + lastMillis - startMillis) / 1e3;
  }

  /** Returns what Busbar's shuffle has carried, by its executors' last reports. */
  public long busbarBytes() {
    return shuffleBytesBySource.values().stream().mapToLong(bytes -> bytes).sum();
  }

  public Advice advice(String log, String note) {
    return savings.advice(this, joins, operators, log, note);
  }

  boolean hasBusbar() {
    return !shuffleBytesBySource.isEmpty();
  }

  private static Map.Entry<String, Consumer<JsonObject>> on(
      String event, Consumer<JsonObject> handler) {
    return Map.entry(event, handler);
  }

  private static Map.Entry<String, Consumer<JsonObject>> on(
      String event, Consumer<JsonObject> first, Consumer<JsonObject> second) {
    return on(event, first.andThen(second));
  }

  private void onStart(JsonObject event) {
    id = EventLogReader.text(event, "App ID");
    name = EventLogReader.text(event, "App Name");
    earlierMillis += lastMillis - startMillis;
    startMillis = event.get("Timestamp").getAsLong();
    lastMillis = startMillis;
    ended = false;
    operators.onApplicationStart();
  }

  private void onTaskEnd(JsonObject event) {
    tasks.onTaskEnd(event);
    costs.onTaskEnd(event);
    skew.onTaskEnd(event);
  }

  private void onPlan(JsonObject event) {
    joins.onPlan(event);
    operators.onPlan(event);
  }

  private void onEnd(JsonObject event) {
    lastMillis = event.get("Timestamp").getAsLong();
    ended = true;
    costs.onApplicationEnd(lastMillis);
  }

  private void onCompleted(JsonObject info) {
    if (info.has("Submission Time") && info.has("Completion Time")) {
      StageSummary stage = StageSummary.of(info, labels.of(info), tasks.remove(info));
      lastMillis = Math.max(lastMillis, stage.endMillis());
      joins.onStage(info);
      skew.onStage(info, stage);
      savings.add(stage, EventLogReader.text(info, "Details"), operators.onStage(info, stage));
      onStage.accept(stage);
    }
  }

  private void onReport(JsonObject report) {
    if (report.get("figures") instanceof JsonObject metrics) {
      shuffleBytesBySource.put(
          id + " " + EventLogReader.text(report, "source"),
          metrics.asMap().values().stream().mapToLong(JsonElement::getAsLong).sum());
    }
  }
}
