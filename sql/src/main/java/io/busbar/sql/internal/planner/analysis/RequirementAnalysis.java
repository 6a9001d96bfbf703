package io.busbar.sql.internal.planner.analysis;

import static io.busbar.sql.internal.planner.analysis.KnownClasses.roleOf;
import static io.busbar.sql.internal.planner.compat.ScalaConversions.list;

import io.busbar.sql.internal.planner.analysis.OutputRequirement.Level;
import io.busbar.sql.internal.planner.tree.Plans;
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
 * Computes the {@link OutputRequirement} of each node of a whole plan, from the root down. A rule
 * may change a node only in ways that its requirement leaves free.
 *
 * <p>For example, {@code collect()} can observe the order of its rows, so a join directly below it
 * must stay as it is. With {@code max(x)} in between, only the multiset of the join's rows matters.
 */
public final class RequirementAnalysis {
  private static final OutputRequirement ORDER = new OutputRequirement(Level.ORDER, Level.ORDER);
  private static final OutputRequirement LIMIT =
      new OutputRequirement(Level.PARTITIONS, Level.ORDER);

  /**
   * For a sum that may overflow. It ends at a shuffle, since stock Spark itself receives shuffled
   * rows in no fixed order.
   */
  private static final OutputRequirement RUNNING_TOTAL =
      new OutputRequirement(Level.ORDER, Level.ROWS);

  private final IdentityHashMap<SparkPlan, OutputRequirement> requirements =
      new IdentityHashMap<>();

  /**
   * Spark reuses an exchange only while its copies stay equal, so the inputs of all copies get the
   * same requirement.
   */
  private final Map<Object, OutputRequirement> byCanonicalExchange = new HashMap<>();

  private final Set<SparkPlan> sortedNext = Plans.identitySet();
  private final SparkPlan plan;
  private boolean prunesPartitions;

  /** The analysis is lazy: it runs when it is first asked about a node. */
  public RequirementAnalysis(SparkPlan plan) {
    this.plan = plan;
  }

  /** Returns the analysis of a rule's result, which is this one if the rule has changed nothing. */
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

  /**
   * Returns what an operator requires of its children, given what is required of it, and apart from
   * its expressions.
   */
  private OutputRequirement passedDown(SparkPlan node, OutputRequirement above) {
    Level upstream = above.upstream();
    Level unsorted = upstream == Level.SORTED_RUNS ? Level.ROWS : upstream;
    // Round-robin shuffles and broadcasts do not preserve sorted runs, but the order of their
    // output follows from that of their input.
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
      // The partial aggregate below has the same functions, and states the requirement for both.
      return OutputRequirement.ROWS;
    } else if (hazards.contains(Hazard.DEPENDS_ON_ORDER)) {
      return ORDER;
    }
    return hazards.contains(Hazard.FAILS_BY_ORDER) ? RUNNING_TOTAL : OutputRequirement.ROWS;
  }

  static boolean givesOneRow(SparkPlan aggregate) {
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
