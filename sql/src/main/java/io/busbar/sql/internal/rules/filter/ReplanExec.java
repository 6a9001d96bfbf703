package io.busbar.sql.internal.rules.filter;

import static io.busbar.sql.internal.rules.plan.Scala.seq;

import io.busbar.sql.internal.rules.plan.Operator;
import io.busbar.sql.internal.rules.plan.Plans;
import io.busbar.sql.internal.rules.plan.Scala;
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
public final class ReplanExec extends Operator {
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
  protected List<Object> arguments() {
    return List.of(identity);
  }

  @Override
  public Iterator<Object> stringArgs() {
    return seq(List.of()).iterator();
  }

  @Override
  public Seq<SparkPlan> children() {
    return seq(List.of());
  }

  @Override
  protected SparkPlan with(List<SparkPlan> children) {
    return this;
  }

  @Override
  public Seq<Attribute> output() {
    return seq(List.of());
  }

  @Override
  public Tuple2<Object, Iterator<InternalRow>> executeCollectIterator() {
    return new Tuple2<>(0L, Scala.<InternalRow>seq(List.of()).iterator());
  }

  @Override
  public RDD<InternalRow> doExecute() {
    return sparkContext().emptyRDD(Scala.tag(InternalRow.class));
  }
}
