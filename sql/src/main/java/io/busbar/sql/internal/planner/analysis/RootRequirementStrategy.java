package io.busbar.sql.internal.planner.analysis;

import static io.busbar.sql.internal.planner.compat.ScalaConversions.list;
import static io.busbar.sql.internal.planner.compat.ScalaConversions.seq;

import java.util.List;
import org.apache.spark.sql.catalyst.expressions.DynamicPruningSubquery;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.Project;
import org.apache.spark.sql.catalyst.plans.logical.ReturnAnswer;
import org.apache.spark.sql.catalyst.plans.logical.Sort;
import org.apache.spark.sql.catalyst.plans.logical.V2WriteCommand;
import org.apache.spark.sql.catalyst.trees.TreeNodeTag;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.SparkStrategy;
import org.apache.spark.sql.execution.command.DataWritingCommand;
import org.apache.spark.sql.execution.exchange.BroadcastExchangeExec;
import scala.Option;
import scala.collection.immutable.Seq;

/**
 * Tags logical plans with the requirement on their root. Spark plans some queries apart from their
 * consumer: those that a command writes to a table, and those that prune partitions. This strategy
 * still sees the consumer. It plans nothing itself.
 */
public final class RootRequirementStrategy extends SparkStrategy {
  private static final TreeNodeTag<OutputRequirement> REQUIREMENT =
      new TreeNodeTag<>("busbar.demand");

  /** Returns the requirement on the root of a physical plan. */
  static OutputRequirement requirementOf(SparkPlan root) {
    if (root instanceof BroadcastExchangeExec) {
      // Dynamic partition pruning has made this copy of another plan's broadcast.
      return OutputRequirement.EVERYTHING;
    }
    Option<OutputRequirement> tagged =
        root.logicalLink().flatMap(logical -> logical.getTagValue(REQUIREMENT));
    return tagged.isDefined() ? tagged.get() : OutputRequirement.RESULT;
  }

  @Override
  public Seq<SparkPlan> apply(LogicalPlan plan) {
    if (plan instanceof V2WriteCommand write) {
      tagRoot(write.query(), OutputRequirement.WRITE);
    } else if (plan instanceof DataWritingCommand write) {
      tagRoot(write.query(), OutputRequirement.WRITE);
    } else if (plan instanceof ReturnAnswer) {
      tagPruningQueries(plan);
    }
    return seq(List.of());
  }

  /**
   * Also tags the child of a projection or a sort, since Spark may find those redundant and drop
   * them.
   */
  private static void tagRoot(LogicalPlan root, OutputRequirement requirement) {
    root.setTagValue(REQUIREMENT, requirement);
    if (root instanceof Project || root instanceof Sort) {
      tagRoot(root.children().apply(0), requirement);
    }
  }

  private static void tagPruningQueries(LogicalPlan plan) {
    list(plan.expressions()).forEach(RootRequirementStrategy::tagPruningQueries);
    list(plan.children()).forEach(RootRequirementStrategy::tagPruningQueries);
  }

  private static void tagPruningQueries(Expression expression) {
    if (expression instanceof DynamicPruningSubquery pruning) {
      tagRoot(pruning.buildQuery(), OutputRequirement.EVERYTHING);
    }
    list(expression.children()).forEach(RootRequirementStrategy::tagPruningQueries);
  }
}
