package io.busbar.sql.internal.rules.filter;

import static io.busbar.sql.internal.rules.plan.KnownClasses.roleOf;

import io.busbar.sql.internal.rules.plan.Demand.Level;
import io.busbar.sql.internal.rules.plan.Demands;
import io.busbar.sql.internal.rules.plan.Plans;
import io.busbar.sql.internal.rules.plan.Role;
import java.util.List;
import org.apache.spark.sql.catalyst.plans.physical.HashPartitioning;
import org.apache.spark.sql.catalyst.trees.TreeNodeTag;
import org.apache.spark.sql.execution.SparkPlan;
import scala.Option;

/** When the stages of a query start. Its first plan decides that, before timing can play a part. */
enum Schedule {
  /** The query has no filters. */
  STOCK,
  /** Each stage starts as soon as its filters are there. */
  EAGER,
  /**
   * No stage starts while another runs. So each is planned with the same knowledge, whichever stage
   * finishes first. That is for queries in which filters would else decide how large a shuffle is
   * whose partitions somebody can tell, since Spark coalesces them by their sizes.
   */
  IN_ROUNDS;

  private static final TreeNodeTag<Schedule> TAG = new TreeNodeTag<>("busbar.schedule");

  static Schedule choose(List<Transfer> transfers, WaitOrder order, Demands demands) {
    boolean showsSizes =
        transfers.stream()
            .flatMap(transfer -> order.pathToRoot(transfer.join()).stream())
            .anyMatch(
                node ->
                    roleOf(node) == Role.SHUFFLE
                        && node.outputPartitioning() instanceof HashPartitioning
                        && demands.on(node).includes(Level.PARTITIONS));
    return showsSizes ? IN_ROUNDS : transfers.isEmpty() ? STOCK : EAGER;
  }

  /** Returns what the query's first plan has noted. */
  static Schedule of(SparkPlan plan) {
    return joinsOf(plan).stream()
        .map(join -> join.logicalLink().get().getTagValue(TAG))
        .filter(Option::isDefined)
        .map(Option::get)
        .findFirst()
        .orElse(STOCK);
  }

  /** Spark makes each later plan from the same logical joins. */
  void noteOn(SparkPlan plan) {
    joinsOf(plan).forEach(join -> join.logicalLink().get().setTagValue(TAG, this));
  }

  private static List<SparkPlan> joinsOf(SparkPlan plan) {
    return Plans.nodes(plan).stream()
        .filter(node -> roleOf(node) == Role.EQUI_JOIN && node.logicalLink().isDefined())
        .toList();
  }
}
