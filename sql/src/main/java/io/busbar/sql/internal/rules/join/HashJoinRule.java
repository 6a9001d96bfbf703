package io.busbar.sql.internal.rules.join;

import static io.busbar.sql.internal.rules.plan.Scala.list;

import io.busbar.sql.internal.rules.plan.KeyCodes;
import io.busbar.sql.internal.rules.plan.Operator;
import io.busbar.sql.internal.rules.plan.Plans;
import java.util.ArrayList;
import java.util.List;
import org.apache.spark.sql.catalyst.expressions.SortOrder;
import org.apache.spark.sql.catalyst.plans.logical.HintInfo;
import org.apache.spark.sql.catalyst.plans.logical.Join;
import org.apache.spark.sql.catalyst.plans.logical.SHUFFLE_MERGE$;
import org.apache.spark.sql.catalyst.plans.logical.Sort;
import org.apache.spark.sql.execution.CollectLimitExec;
import org.apache.spark.sql.execution.LimitExec;
import org.apache.spark.sql.execution.ProjectExec;
import org.apache.spark.sql.execution.SampleExec;
import org.apache.spark.sql.execution.SortExec;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.TakeOrderedAndProjectExec;
import org.apache.spark.sql.execution.exchange.Exchange;
import org.apache.spark.sql.execution.joins.SortMergeJoinExec;
import scala.Option;
import scala.collection.immutable.Seq;

/** Replaces each sort-merge join whose order nobody needs with a {@link HashJoinExec}. */
public final class HashJoinRule {
  private final boolean aboutToRun;

  /**
   * What lies above a node, up to the next shuffle or sort.
   *
   * @param needsOrder whether something there is known to depend on the order of the node's rows
   * @param orders the orders that those nodes promise
   */
  private record Above(boolean needsOrder, List<Seq<SortOrder>> orders, boolean isProjection) {
    static final Above NOTHING = new Above(false, List.of(), false);
  }

  private HashJoinRule(boolean aboutToRun) {
    this.aboutToRun = aboutToRun;
  }

  /** Skew joins wait until they are about to run, since Spark's cost model counts them by class. */
  public static SparkPlan apply(SparkPlan plan, boolean aboutToRun) {
    return Plans.any(plan, SortMergeJoinExec.class::isInstance)
        ? new HashJoinRule(aboutToRun).rewrite(plan, Above.NOTHING)
        : plan;
  }

  private SparkPlan rewrite(SparkPlan original, Above above) {
    List<Seq<SortOrder>> orders = new ArrayList<>(above.orders);
    orders.add(original.outputOrdering());
    SparkPlan node = original;
    if (node instanceof SortMergeJoinExec join && !above.needsOrder && mayHash(join, orders)) {
      node =
          HashJoinExec.inPlaceOf(
              join, unsorted(join.left()), unsorted(join.right()), above.isProjection);
    }
    List<SparkPlan> children = new ArrayList<>(list(node.children()));
    for (int i = 0; i < children.size(); i++) {
      boolean needsOrder =
          above.needsOrder || showsOrder(node) || !node.requiredChildOrdering().apply(i).isEmpty();
      children.set(
          i,
          rewrite(
              children.get(i),
              node instanceof Exchange
                      || node instanceof SortExec
                      || node instanceof TakeOrderedAndProjectExec
                  ? Above.NOTHING
                  : new Above(needsOrder, orders, node instanceof ProjectExec)));
    }
    return Plans.withChildren(node, children);
  }

  private boolean mayHash(SortMergeJoinExec join, List<Seq<SortOrder>> orders) {
    return (aboutToRun || !join.isSkewJoin())
        && KeyCodes.supports(list(join.leftKeys()))
        && JoinKind.of(join.joinType()).isPresent()
        && Plans.isDeterministic(join)
        && (join.left() instanceof SortExec || join.right() instanceof SortExec)
        // Scans cannot take turns in one task: they share the name of the current file.
        && Plans.stageInputs(join).allMatch(Plans::isExchange)
        && join.logicalLink().isDefined()
        && join.logicalLink().get() instanceof Join logical
        && !asksForMerge(logical.hint().leftHint())
        && !asksForMerge(logical.hint().rightHint())
        && SortsAbove.of(logical).stream().noneMatch(sort -> mayStandIn(join, orders, sort));
  }

  /** A global sort has a shuffle of its own, unless there is just one partition. */
  private static boolean mayStandIn(
      SortMergeJoinExec join, List<Seq<SortOrder>> orders, Sort sort) {
    return (!sort.global() || join.outputPartitioning().numPartitions() == 1)
        && orders.stream().anyMatch(order -> SortOrder.orderingSatisfies(order, sort.order()));
  }

  private static boolean asksForMerge(Option<HintInfo> hint) {
    return hint.isDefined() && hint.get().strategy().contains(SHUFFLE_MERGE$.MODULE$);
  }

  /** Returns whether rows in another order could give other values, in a retry too. */
  private static boolean showsOrder(SparkPlan node) {
    String name = node.getClass().getName();
    return node instanceof SampleExec
        || (node instanceof LimitExec && !(node instanceof CollectLimitExec))
        || !Plans.isDeterministic(node)
        || !(name.startsWith("org.apache.spark.") || node instanceof Operator);
  }

  private static SparkPlan unsorted(SparkPlan side) {
    return side instanceof SortExec sort && !sort.global() ? sort.child() : side;
  }
}
