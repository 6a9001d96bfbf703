package io.busbar.sql.internal.rules.plan;

import static io.busbar.sql.internal.rules.plan.Scala.list;
import static io.busbar.sql.internal.rules.plan.Scala.seq;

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
 * Plans nothing, but notes who reads the queries that Spark goes on to plan without their reader:
 * those that a command writes to a table, and those that prune partitions.
 */
public final class QueryRoots extends SparkStrategy {
  private static final TreeNodeTag<Demand> DEMAND = new TreeNodeTag<>("busbar.demand");

  static Demand demandOn(SparkPlan root) {
    if (root instanceof BroadcastExchangeExec) {
      return Demand.EVERYTHING; // A copy of another plan's broadcast, which prunes partitions.
    }
    Option<Demand> noted = root.logicalLink().flatMap(logical -> logical.getTagValue(DEMAND));
    return noted.isDefined() ? noted.get() : Demand.RESULT;
  }

  @Override
  public Seq<SparkPlan> apply(LogicalPlan plan) {
    if (plan instanceof V2WriteCommand write) {
      note(write.query(), Demand.WRITE);
    } else if (plan instanceof DataWritingCommand write) {
      note(write.query(), Demand.WRITE);
    } else if (plan instanceof ReturnAnswer) {
      notePruning(plan);
    }
    return seq(List.of());
  }

  /** Spark may find a projection or a sort at the root redundant, and drop it. */
  private static void note(LogicalPlan root, Demand demand) {
    root.setTagValue(DEMAND, demand);
    if (root instanceof Project || root instanceof Sort) {
      note(root.children().apply(0), demand);
    }
  }

  private static void notePruning(LogicalPlan plan) {
    list(plan.expressions()).forEach(QueryRoots::notePruning);
    list(plan.children()).forEach(QueryRoots::notePruning);
  }

  private static void notePruning(Expression expression) {
    if (expression instanceof DynamicPruningSubquery pruning) {
      note(pruning.buildQuery(), Demand.EVERYTHING);
    }
    list(expression.children()).forEach(QueryRoots::notePruning);
  }
}
