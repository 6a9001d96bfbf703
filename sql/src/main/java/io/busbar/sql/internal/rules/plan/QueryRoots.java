package io.busbar.sql.internal.rules.deal;

import static io.busbar.sql.internal.rules.plan.Scala.seq;

import java.util.List;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.V2WriteCommand;
import org.apache.spark.sql.catalyst.trees.TreeNodeTag;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.SparkStrategy;
import org.apache.spark.sql.execution.command.DataWritingCommand;
import scala.collection.immutable.Seq;

/**
 * Plans nothing, but notes the queries that a command writes to a table. Adaptive execution often
 * plans such a query without its command.
 */
public final class WrittenQueries extends SparkStrategy {
  private static final TreeNodeTag<Boolean> WRITTEN = new TreeNodeTag<>("busbar.written");

  static boolean has(SparkPlan query) {
    return query.logicalLink().isDefined()
        && query.logicalLink().get().getTagValue(WRITTEN).isDefined();
  }

  @Override
  public Seq<SparkPlan> apply(LogicalPlan plan) {
    if (plan instanceof V2WriteCommand write) {
      write.query().setTagValue(WRITTEN, true);
    } else if (plan instanceof DataWritingCommand write) {
      write.query().setTagValue(WRITTEN, true);
    }
    return seq(List.of());
  }
}
