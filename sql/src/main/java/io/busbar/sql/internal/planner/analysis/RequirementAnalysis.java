package io.busbar.sql.internal.planner.analysis;

import static io.busbar.sql.internal.planner.compat.ScalaConversions.list;
import static io.busbar.sql.internal.rules.plan.KnownClasses.roleOf;

import io.busbar.sql.internal.planner.analysis.OutputRequirement.Level;
import io.busbar.sql.internal.planner.tree.Plans;
import io.busbar.sql.internal.rules.plan.Role;
import java.util.HashMap;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.apache.spark.sql.catalyst.expressions.aggregate.AggregateExpression;
import org.apache.spark.sql.catalyst.expressions.aggregate.Final$;
import org.apache.spark.sql.catalyst.plans.physical.AllTuples$;
import org.apache.spark.sql.catalyst.plans.physical.HashPartitioning;
import org.apache.spark.sql.catalyst.plans.physical.Partitioning;
import org.apache.spark.sql.catalyst.plans.physical.RangePartitioning;
import org.apache.spark.sql.catalyst.plans.physical.SinglePartition$;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.aggregate.BaseAggregateExec;
import org.apache.spark.sql.execution.exchange.Exchange;

/**
 * The {@link OutputRequirement} on each node of a whole plan, worked out from the root down. A rule
 * changes a node only as far as nobody above can tell.
 */
public final class RequirementAnalysis {
  private static final OutputRequirement ORDER = new OutputRequirement(Level.ORDER, Level.ORDER);
  private static final OutputRequirement LIMIT =
      new OutputRequirement(Level.PARTITIONS, Level.ORDER);

  /** Beyond a shuffle, stock itself adds partial sums in the order of their arrival. */
  private static final OutputRequirement RUNNING_TOTAL =
      new OutputRequirement(Level.ORDER, Level.ROWS);

  private final IdentityHashMap<SparkPlan, OutputRequirement> requirements =
      new IdentityHashMap<>();

  /** Copies of an exchange run once only if they stay alike, so their inputs get one demand. */
  private final Map<Object, OutputRequirement> byCanonicalExchange = new HashMap<>();

  private final Set<SparkPlan> sortedNext = Plans.identitySet();
  private final SparkPlan plan;
  private boolean prunesPartitions;

  /** Works nothing out until it is asked. */
  public RequirementAnalysis(SparkPlan plan) {
    this.plan = plan;
  }

  /** Returns the demands of the plan that a rule has made from this one, which may be the same. */
  public RequirementAnalysis after(SparkPlan changed) {
    return changed == plan ? this : new RequirementAnalysis(changed);
  }

  public SparkPlan plan() {
    return plan;
  }

  public OutputRequirement of(SparkPlan node) {
    analyzeOnce();
    return requirements.getOrDefault(node, OutputRequirement.EVERYTHING);
  }

  /**
   * Returns whether a sort above the node reads its rows before any further shuffle. On stock
   * Spark, each of the node's partitions then gets a repeatable order, which written files keep.
   */
  public boolean isSortedNext(SparkPlan node) {
    analyzeOnce();
    return sortedNext.contains(node);
  }

  private void analyzeOnce() {
    if (!requirements.isEmpty()) {
      return;
    }
    prunesPartitions = Plans.prunesPartitions(plan);
    Map<Object, OutputRequirement> before;
    do {
      before = Map.copyOf(byCanonicalExchange);
      visit(plan, RootRequirementStrategy.requirementOf(plan), false);
    } while (!before.equals(byCanonicalExchange));
  }

  private void visit(SparkPlan node, OutputRequirement requirement, boolean isSortedNext) {
    if (isSortedNext) {
      sortedNext.add(node);
    }
    requirements.merge(node, requirement, OutputRequirement::combine);
    if (node.children().isEmpty()) {
      return;
    }
    OutputRequirement own = passedDown(node, requirement).combine(ofExpressions(node));
    OutputRequirement below =
        node instanceof Exchange
            ? byCanonicalExchange.merge(node.canonicalized(), own, OutputRequirement::combine)
            : own;
    Role role = roleOf(node);
    boolean sortsChildren = role == Role.SORT || (isSortedNext && role != Role.SHUFFLE);
    list(node.children()).forEach(child -> visit(child, below, sortsChildren));
  }

  private OutputRequirement passedDown(SparkPlan node, OutputRequirement above) {
    Level upstream = above.upstream();
    Level unsorted = upstream == Level.SORTED_RUNS ? Level.ROWS : upstream;
    // Round robin and broadcasts keep no runs, but what they give follows from their input's order.
    OutputRequirement scattered =
        new OutputRequirement(above.includes(Level.ORDER) ? above.thisStage() : unsorted, unsorted);
    return switch (roleOf(node)) {
      case ROW_WISE, SORT, EQUI_JOIN, LOOP_JOIN, WINDOW, OBSERVER, BUSBAR -> above;
      case AGGREGATE ->
          givesOneRow(node)
              ? OutputRequirement.ROWS
              : new OutputRequirement(above.thisStage(), unsorted);
      case TOP_K -> new OutputRequirement(unsorted, unsorted);
      case LIMIT -> above.combine(LIMIT);
      case WRITE -> OutputRequirement.WRITE;
      case SHUFFLE ->
          partitionsByValue(node.outputPartitioning())
              ? new OutputRequirement(upstream, upstream)
              : scattered;
      // Dynamic partition pruning finds its broadcast by comparing plans.
      case BROADCAST -> prunesPartitions ? OutputRequirement.EVERYTHING : scattered;
      default -> OutputRequirement.EVERYTHING;
    };
  }

  private static OutputRequirement ofExpressions(SparkPlan node) {
    Set<Hazard> hazards = Hazard.of(node);
    if (hazards.contains(Hazard.OPAQUE)) {
      return OutputRequirement.EVERYTHING;
    } else if (mergesPartialAggregates(node)) {
      return OutputRequirement
          .ROWS; // The partial aggregate has the same functions, and speaks for both.
    } else if (hazards.contains(Hazard.DEPENDS_ON_ORDER)) {
      return ORDER;
    }
    return hazards.contains(Hazard.FAILS_BY_ORDER) ? RUNNING_TOTAL : OutputRequirement.ROWS;
  }

  private static boolean givesOneRow(SparkPlan aggregate) {
    return aggregate.requiredChildDistribution().apply(0).equals(AllTuples$.MODULE$);
  }

  private static boolean mergesPartialAggregates(SparkPlan node) {
    List<AggregateExpression> calls =
        node instanceof BaseAggregateExec aggregate
            ? list(aggregate.aggregateExpressions())
            : List.of();
    return !calls.isEmpty() && calls.stream().allMatch(call -> call.mode().equals(Final$.MODULE$));
  }

  private static boolean partitionsByValue(Partitioning partitioning) {
    return partitioning instanceof HashPartitioning
        || partitioning instanceof RangePartitioning
        || partitioning instanceof SinglePartition$;
  }
}
