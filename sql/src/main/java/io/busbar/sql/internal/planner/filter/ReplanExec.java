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
 * Feeds a stage that runs no job and finishes at once. An exchange waits for that in place of a
 * stage that does not exist yet: adaptive execution then plans again, and by that time it does.
 */
public final class ReplanExec extends LeafExec {
  private static final long serialVersionUID = 1;
  private static final TreeNodeTag<Integer> USES = new TreeNodeTag<>("busbar.replans");
  private static final int MAX_USES = 8;

  /** Keeps a stage that has finished from being reused. */
  private final long identity;

  public ReplanExec(long identity) {
    this.identity = identity;
  }

  /**
   * Returns whether to plan again once an exchange has started. Should Spark fail to note that it
   * has, the exchange would come back in every plan, so each may be the reason only a few times.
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
