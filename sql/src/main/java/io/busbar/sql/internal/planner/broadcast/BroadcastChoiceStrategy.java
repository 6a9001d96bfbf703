package io.busbar.sql.internal.planner.broadcast;

import static io.busbar.sql.internal.planner.compat.ScalaConversions.seq;

import io.busbar.sql.internal.planner.tree.JoinSides;
import java.util.List;
import java.util.stream.Stream;
import org.apache.spark.sql.catalyst.plans.logical.BROADCAST$;
import org.apache.spark.sql.catalyst.plans.logical.HintInfo;
import org.apache.spark.sql.catalyst.plans.logical.Join;
import org.apache.spark.sql.catalyst.plans.logical.JoinHint;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.Statistics;
import org.apache.spark.sql.catalyst.trees.TreeNodeTag;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.SparkStrategy;
import org.apache.spark.sql.execution.adaptive.LogicalQueryStage;
import org.apache.spark.sql.execution.adaptive.ShuffleQueryStageExec;
import org.apache.spark.sql.execution.joins.BroadcastHashJoinExec;
import scala.Option;
import scala.collection.immutable.Seq;

/**
 * Broadcasts a side of a join that has proved small enough. Adaptive execution consults it when it
 * plans again, for the joins that {@link BroadcastChoice} has given a limit.
 */
public final class BroadcastChoiceStrategy extends SparkStrategy {
  private static final TreeNodeTag<Limit> LIMIT = new TreeNodeTag<>("busbar.broadcastLimit");
  private static final TreeNodeTag<Boolean> CHOSEN = new TreeNodeTag<>("busbar.broadcastChosen");

  /** The tag on a logical join: which side to broadcast, if its hash table is no larger. */
  private record Limit(boolean buildsLeft, double tableBytes) {}

  static void setLimit(Join join, boolean buildsLeft, double tableBytes) {
    join.setTagValue(LIMIT, new Limit(buildsLeft, tableBytes));
  }

  /** Returns whether a node is a broadcast join that this strategy has chosen. */
  public static boolean hasChosen(SparkPlan node) {
    return node instanceof BroadcastHashJoinExec
        && node.logicalLink().isDefined()
        && node.logicalLink().get().getTagValue(CHOSEN).isDefined();
  }

  static boolean hasHint(Join join) {
    return Stream.of(join.hint().leftHint(), join.hint().rightHint())
        .anyMatch(hint -> hint.isDefined() && hint.get().strategy().isDefined());
  }

  @Override
  public Seq<SparkPlan> apply(LogicalPlan plan) {
    if (!(plan instanceof Join join) || join.getTagValue(LIMIT).isEmpty() || hasHint(join)) {
      return seq(List.of());
    }
    Limit limit = join.getTagValue(LIMIT).get();
    if (!fits(limit.buildsLeft ? join.left() : join.right(), limit)
        || JoinSides.hasStarted(limit.buildsLeft ? join.right() : join.left())) {
      return seq(List.of());
    }
    join.setTagValue(CHOSEN, true);
    Option<HintInfo> broadcast = Option.apply(new HintInfo(Option.apply(BROADCAST$.MODULE$)));
    var hint =
        limit.buildsLeft
            ? new JoinHint(broadcast, Option.empty())
            : new JoinHint(Option.empty(), broadcast);
    return JoinSides.planWithHint(join, hint);
  }

  private static boolean fits(LogicalPlan side, Limit limit) {
    if (!(side instanceof LogicalQueryStage logical
        && logical.physicalPlan() instanceof ShuffleQueryStageExec stage
        && stage.isMaterialized())) {
      return false;
    }
    Statistics size = stage.getRuntimeStatistics();
    return ExecutorBroadcastExec.tableBytes(
            size.rowCount().get().longValue(), size.sizeInBytes().longValue())
        <= limit.tableBytes;
  }
}
