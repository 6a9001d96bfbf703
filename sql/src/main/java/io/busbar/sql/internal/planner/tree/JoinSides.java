package io.busbar.sql.internal.planner.tree;

import static io.busbar.sql.internal.planner.compat.ScalaConversions.seq;

import java.util.List;
import org.apache.spark.sql.catalyst.plans.ExistenceJoin;
import org.apache.spark.sql.catalyst.plans.InnerLike;
import org.apache.spark.sql.catalyst.plans.JoinType;
import org.apache.spark.sql.catalyst.plans.LeftAnti$;
import org.apache.spark.sql.catalyst.plans.LeftOuter$;
import org.apache.spark.sql.catalyst.plans.LeftSemi$;
import org.apache.spark.sql.catalyst.plans.RightOuter$;
import org.apache.spark.sql.catalyst.plans.logical.Join;
import org.apache.spark.sql.catalyst.plans.logical.JoinHint;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.execution.PlanLater;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.adaptive.LogicalQueryStage;
import scala.collection.immutable.Seq;

/** What a join allows for each of its sides. Side 0 is the left one. */
public final class JoinSides {
  private JoinSides() {}

  /**
   * Returns whether each row of a side gives its part of the result without that side's other rows.
   * Any task that has all matching rows of the other side can then join it.
   */
  public static boolean mayStream(JoinType type, int side) {
    return type instanceof InnerLike
        || (side == 0
            ? type instanceof ExistenceJoin
                || List.of(LeftOuter$.MODULE$, LeftSemi$.MODULE$, LeftAnti$.MODULE$).contains(type)
            : type.equals(RightOuter$.MODULE$));
  }

  /** Returns a strategy's answer that leaves a join to Spark's own, with a hint for each side. */
  public static Seq<SparkPlan> planWithHint(Join join, JoinHint hint) {
    return seq(
        List.of(
            new PlanLater(
                new Join(join.left(), join.right(), join.joinType(), join.condition(), hint))));
  }

  /** Returns whether a logical side of a join is an exchange that has started. */
  public static boolean hasStarted(LogicalPlan side) {
    return side instanceof LogicalQueryStage stage && Plans.isExchange(stage.physicalPlan());
  }
}
