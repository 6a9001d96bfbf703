package io.busbar.sql.internal.planner.filter;

import static io.busbar.sql.internal.planner.compat.ScalaConversions.classTag;
import static io.busbar.sql.internal.planner.compat.ScalaConversions.seq;

import io.busbar.sql.internal.planner.compat.LeafExec;
import io.busbar.sql.internal.planner.compat.ScalaConversions;
import io.busbar.sql.internal.planner.tree.Plans;
import java.util.List;
import org.apache.spark.rdd.RDD;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.NamedExpression;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.OneRowRelation;
import org.apache.spark.sql.catalyst.plans.physical.IdentityBroadcastMode$;
import org.apache.spark.sql.catalyst.trees.TreeNodeTag;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.exchange.BroadcastExchangeExec;
import scala.Option;
import scala.Tuple2;
import scala.collection.Iterator;
import scala.collection.immutable.Seq;

/**
 * The empty input of a broadcast stage that runs no job and finishes at once, which makes adaptive
 * execution plan again. An exchange waits for this stage in place of a source that is not yet a
 * stage. In the next plan the source is one, and can be awaited itself.
 */
public final class ReplanExec extends LeafExec {
  private static final long serialVersionUID = 1;
  private static final TreeNodeTag<Integer> USES = new TreeNodeTag<>("busbar.replans");
  private static final int MAX_USES = 8;

  /** Makes each node unique, so that Spark does not reuse a stage that has already finished. */
  private final long identity;

  public ReplanExec(long identity) {
    this.identity = identity;
  }

  /**
   * Returns whether an exchange that is about to start may be the reason to plan again, and counts
   * that use. If Spark failed to record that the exchange has started, it would recur in every
   * plan. The limit prevents an endless loop.
   */
  static boolean mayFollow(SparkPlan exchange) {
    return Plans.nodes(exchange).stream()
        .map(SparkPlan::logicalLink)
        .filter(Option::isDefined)
        .findFirst()
        .filter(link -> countUse(link.get()) <= MAX_USES)
        .isPresent();
  }

  private static int countUse(LogicalPlan logical) {
    Option<Integer> before = logical.getTagValue(USES);
    int uses = before.isDefined() ? before.get() + 1 : 1;
    logical.setTagValue(USES, uses);
    return uses;
  }

  static SparkPlan exchange() {
    var leaf = new ReplanExec(NamedExpression.newExprId().id());
    leaf.setLogicalLink(new OneRowRelation());
    return new BroadcastExchangeExec(IdentityBroadcastMode$.MODULE$, leaf);
  }

  @Override
  public String nodeName() {
    return "BusbarReplan";
  }

  @Override
  protected List<Object> arguments() {
    return List.of(identity);
  }

  @Override
  protected List<Object> explainArguments() {
    return List.of();
  }

  @Override
  public Seq<Attribute> output() {
    return seq(List.of());
  }

  @Override
  public Tuple2<Object, Iterator<InternalRow>> executeCollectIterator() {
    return new Tuple2<>(0L, ScalaConversions.<InternalRow>seq(List.of()).iterator());
  }

  @Override
  public RDD<InternalRow> doExecute() {
    return sparkContext().emptyRDD(classTag(InternalRow.class));
  }
}
