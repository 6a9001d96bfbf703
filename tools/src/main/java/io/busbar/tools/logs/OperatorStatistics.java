package io.busbar.tools.logs;

import com.google.gson.JsonElement;
import com.google.gson.JsonObject;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.EnumSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * Finds the stages that ran a {@link StockOperator}, and adds up their task time by query. A stage
 * ran an operator if it reports one of the operator's metrics. Spark does not time an operator
 * apart from the rest of its stage, so the whole stage counts.
 */
final class OperatorStatistics {
  private static final int TOP_QUERIES = 3;

  private static final class Query {
    final String label;
    final Set<StockOperator> operators = EnumSet.noneOf(StockOperator.class);
    double taskSeconds;

    Query(String label) {
      this.label = label;
    }
  }

  private final Map<Long, Set<StockOperator>> byAccumulator = new BoundedMap<>(200_000);
  private final Map<String, Query> queries = new BoundedMap<>(1000);
  private final List<Query> top = new ArrayList<>();
  private double taskSeconds;

  /** Each application numbers its accumulators and its queries from zero. */
  void onApplicationStart() {
    byAccumulator.clear();
    queries.clear();
  }

  void onPlan(JsonObject event) {
    if (event.get("sparkPlanInfo") instanceof JsonObject plan) {
      collect(plan);
    }
  }

  /** Counts a completed stage, and returns whether it ran any of the operators. */
  boolean onStage(JsonObject info, StageSummary stage) {
    Set<StockOperator> ran = EnumSet.noneOf(StockOperator.class);
    for (JsonElement metric : info.getAsJsonArray("Accumulables")) {
      ran.addAll(
          byAccumulator.getOrDefault(metric.getAsJsonObject().get("ID").getAsLong(), Set.of()));
    }
    if (ran.isEmpty()) {
      return false;
    }
    Query query = queries.computeIfAbsent(stage.label(), Query::new);
    query.operators.addAll(ran);
    query.taskSeconds += stage.taskSeconds();
    taskSeconds += stage.taskSeconds();
    if (!top.contains(query)) {
      top.add(query);
    }
    top.sort(Comparator.comparingDouble(each -> -each.taskSeconds));
    if (top.size() > TOP_QUERIES) {
      top.remove(TOP_QUERIES);
    }
    return true;
  }

  double taskSeconds() {
    return taskSeconds;
  }

  /** Returns the few queries with the most task time in such stages, the longest first. */
  List<OperatorUse> topQueries() {
    return top.stream()
        .map(
            query ->
                new OperatorUse(
                    query.label,
                    query.operators.stream().map(operator -> operator.label).toList(),
                    query.taskSeconds))
        .toList();
  }

  private void collect(JsonObject node) {
    List<JsonObject> children = objects(node, "children");
    StockOperator.describedBy(EventLogReader.text(node, "simpleString"))
        .ifPresent(
            operator -> {
              mark(node, operator);
              if (operator == StockOperator.RANGE_PARTITIONING) {
                // The sample is a stage that runs the exchange's child, but not the exchange.
                children.forEach(child -> mark(child, operator));
              }
            });
    children.forEach(this::collect);
  }

  private void mark(JsonObject node, StockOperator operator) {
    for (JsonObject metric : objects(node, "metrics")) {
      byAccumulator
          .computeIfAbsent(
              metric.get("accumulatorId").getAsLong(), id -> EnumSet.noneOf(StockOperator.class))
          .add(operator);
    }
  }

  private static List<JsonObject> objects(JsonObject node, String field) {
    return node.getAsJsonArray(field).asList().stream().map(JsonElement::getAsJsonObject).toList();
  }
}
