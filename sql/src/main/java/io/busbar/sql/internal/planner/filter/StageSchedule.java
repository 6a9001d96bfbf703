package io.busbar.sql.internal.planner.filter;

import static io.busbar.sql.internal.planner.analysis.KnownClasses.roleOf;

import io.busbar.sql.internal.planner.analysis.OutputRequirement.Level;
import io.busbar.sql.internal.planner.analysis.RequirementAnalysis;
import io.busbar.sql.internal.planner.analysis.Role;
import io.busbar.sql.internal.planner.tree.Plans;
import java.util.List;
import org.apache.spark.sql.catalyst.plans.physical.HashPartitioning;
import org.apache.spark.sql.catalyst.trees.TreeNodeTag;
import org.apache.spark.sql.execution.SparkPlan;
import scala.Option;

/**
 * When the stages of a query start. The query's first plan decides that, so the decision does not
 * depend on timing.
 */
enum StageSchedule {

  /**
   * No stage of the query waits for a join's other side, and its stages start as on stock Spark.
   */
  STOCK,

  /** Each stage starts as soon as its filters are ready. */
  EAGER,

  /**
   * No stage starts while another runs. So each is planned with the same knowledge, whichever stage
   * finishes first. This is for queries in which filters change the size of a shuffle whose
   * partitions are observable: Spark coalesces partitions by size, so timing would otherwise decide
   * them.
   */
  IN_ROUNDS;

  private static final TreeNodeTag<StageSchedule> TAG = new TreeNodeTag<>("busbar.schedule");

  /** Takes the joins that get a filter, or whose sides wait for another reason. */
  static StageSchedule choose(
      List<SparkPlan> joins, FilterSelector selector, RequirementAnalysis requirements) {
    boolean affectsVisiblePartitions =
        joins.stream()
            .flatMap(join -> selector.pathToRoot(join).stream())
            .anyMatch(
                node ->
                    roleOf(node) == Role.SHUFFLE
                        && node.outputPartitioning() instanceof HashPartitioning
                        && requirements.of(node).includes(Level.PARTITIONS));
    return affectsVisiblePartitions ? IN_ROUNDS : joins.isEmpty() ? STOCK : EAGER;
  }

  /** Returns the schedule that the query's first plan has recorded. */
  static StageSchedule of(SparkPlan plan) {
    return joinsOf(plan).stream()
        .map(join -> join.logicalLink().get().getTagValue(TAG))
        .filter(Option::isDefined)
        .map(Option::get)
        .findFirst()
        .orElse(STOCK);
  }

  /** Records the schedule on the logical joins, from which Spark derives each later plan. */
  void recordOn(SparkPlan plan) {
    joinsOf(plan).forEach(join -> join.logicalLink().get().setTagValue(TAG, this));
  }

  private static List<SparkPlan> joinsOf(SparkPlan plan) {
    return Plans.nodes(plan).stream()
        .filter(node -> roleOf(node) == Role.EQUI_JOIN && node.logicalLink().isDefined())
        .toList();
  }
}
