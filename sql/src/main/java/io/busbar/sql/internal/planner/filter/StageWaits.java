package io.busbar.sql.internal.planner.filter;

import static io.busbar.sql.internal.planner.compat.ScalaConversions.seq;

import io.busbar.sql.internal.planner.analysis.OutputRequirement.Level;
import io.busbar.sql.internal.planner.analysis.RequirementAnalysis;
import io.busbar.sql.internal.planner.tree.Plans;
import java.util.ArrayList;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.adaptive.QueryStageExec;
import org.apache.spark.sql.execution.exchange.Exchange;

/** Records, for one plan, which stages each exchange must wait for before it starts. */
final class StageWaits {
  private final SparkPlan plan;
  private final IdentityHashMap<SparkPlan, List<SparkPlan>> awaited = new IdentityHashMap<>();

  StageWaits(SparkPlan plan) {
    this.plan = plan;
  }

  void add(SparkPlan exchange, SparkPlan source) {
    awaited.computeIfAbsent(exchange, none -> new ArrayList<>()).add(source);
  }

  /**
   * Returns an exchange's input, wrapped in an {@link AwaitKeysExec} if the exchange has anything
   * to wait for.
   */
  SparkPlan hold(SparkPlan exchange, SparkPlan rows) {
    List<SparkPlan> stages = awaited.getOrDefault(exchange, List.of());
    return stages.isEmpty() ? rows : new AwaitKeysExec(rows, seq(stages));
  }

  /**
   * Only a query stage can be awaited. In place of a source that is not yet one, an exchange waits
   * for the next re-planning: an immediate one through {@link ReplanExec} if some exchange starts
   * now, or else the end of a running stage.
   */
  void replaceUnstartedSources() {
    List<SparkPlan> nodes = Plans.nodes(plan);
    Optional<SparkPlan> replanTrigger =
        nodes.stream()
                .anyMatch(
                    node -> startsNow(node) && !awaited.isEmpty() && ReplanExec.mayFollow(node))
            ? Optional.of(ReplanExec.exchange())
            : runningStage(plan);
    awaited.replaceAll(
        (exchange, sources) -> {
          Set<SparkPlan> seen = Plans.identitySet();
          return sources.stream()
              .flatMap(
                  source ->
                      source instanceof QueryStageExec ? Stream.of(source) : replanTrigger.stream())
              .filter(seen::add)
              .toList();
        });
  }

  /**
   * Makes every exchange that would start now wait for a running stage. One stage is enough: when
   * it ends, the next plan waits for another.
   */
  void holdAllUntil(SparkPlan running, RequirementAnalysis requirements) {
    for (SparkPlan node : Plans.nodes(plan)) {
      // A part of the plan that no rule may change also keeps stock Spark's timing.
      if (startsNow(node) && requirements.of(Plans.child(node)).upstream() != Level.PARTITIONS) {
        awaited.put(node, List.of(running));
      }
    }
  }

  static Optional<SparkPlan> runningStage(SparkPlan plan) {
    return Plans.nodes(plan).stream()
        .filter(node -> node instanceof QueryStageExec && !isFinished(node))
        .findFirst();
  }

  private boolean startsNow(SparkPlan node) {
    return node instanceof Exchange
        && !awaited.containsKey(node)
        && Plans.stageInputs(Plans.child(node))
            .noneMatch(
                input ->
                    input instanceof Exchange
                        || (input instanceof QueryStageExec && !isFinished(input)));
  }

  static boolean isFinished(SparkPlan source) {
    return source instanceof QueryStageExec stage && stage.isMaterialized();
  }
}
