package io.busbar.sql.internal.rules.plan;

import static io.busbar.sql.internal.rules.plan.KnownClasses.roleOf;
import static io.busbar.sql.internal.rules.plan.Scala.list;

import io.busbar.sql.internal.rules.plan.Demand.Level;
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
 * The {@link Demand} on each node of a whole plan, worked out from the root down. A rule changes a
 * node only as far as nobody above can tell.
 */
public final class Demands {
  private static final Demand ORDER = new Demand(Level.ORDER, Level.ORDER);
  private static final Demand LIMIT = new Demand(Level.PARTITIONS, Level.ORDER);

  /** Beyond a shuffle, stock itself adds partial sums in the order of their arrival. */
  private static final Demand RUNNING_TOTAL = new Demand(Level.ORDER, Level.ROWS);

  private final IdentityHashMap<SparkPlan, Demand> demands = new IdentityHashMap<>();

  /** Copies of an exchange run once only if they stay alike, so their inputs get one demand. */
  private final Map<Object, Demand> byCanonicalExchange = new HashMap<>();

  private final SparkPlan plan;
  private boolean prunesPartitions;

  /** Works nothing out until it is asked. */
  public Demands(SparkPlan plan) {
    this.plan = plan;
  }

  /** Returns the demands of the plan that a rule has made from this one, which may be the same. */
  public Demands after(SparkPlan changed) {
    return changed == plan ? this : new Demands(changed);
  }

  public SparkPlan plan() {
    return plan;
  }

  public Demand on(SparkPlan node) {
    if (demands.isEmpty()) {
      visitAll();
    }
    return demands.getOrDefault(node, Demand.EVERYTHING);
  }

  private void visitAll() {
    prunesPartitions = Plans.prunesPartitions(plan);
    Map<Object, Demand> before;
    do {
      before = Map.copyOf(byCanonicalExchange);
      visit(plan, QueryRoots.demandOn(plan));
    } while (!before.equals(byCanonicalExchange));
  }

  private void visit(SparkPlan node, Demand demand) {
    demands.merge(node, demand, Demand::and);
    if (node.children().isEmpty()) {
      return;
    }
    Demand own = passedDown(node, demand).and(ofExpressions(node));
    Demand below =
        node instanceof Exchange
            ? byCanonicalExchange.merge(node.canonicalized(), own, Demand::and)
            : own;
    list(node.children()).forEach(child -> visit(child, below));
  }

  private Demand passedDown(SparkPlan node, Demand above) {
    Level upstream = above.upstream();
    Level unsorted = upstream == Level.SORTED_RUNS ? Level.ROWS : upstream;
    // Round robin and broadcasts keep no runs, but what they give follows from their input's order.
    Demand scattered = new Demand(above.includes(Level.ORDER) ? above.here() : unsorted, unsorted);
    return switch (roleOf(node)) {
      case ROW_WISE, SORT, EQUI_JOIN, LOOP_JOIN, WINDOW, OBSERVER, BUSBAR -> above;
      case AGGREGATE -> givesOneRow(node) ? Demand.ROWS : new Demand(above.here(), unsorted);
      case TOP_K -> new Demand(unsorted, unsorted);
      case LIMIT -> above.and(LIMIT);
      case WRITE -> Demand.WRITE;
      case SHUFFLE ->
          partitionsByValue(node.outputPartitioning()) ? new Demand(upstream, upstream) : scattered;
      // Dynamic partition pruning finds its broadcast by comparing plans.
      case BROADCAST -> prunesPartitions ? Demand.EVERYTHING : scattered;
      default -> Demand.EVERYTHING;
    };
  }

  private static Demand ofExpressions(SparkPlan node) {
    Set<Hazard> hazards = Hazard.of(node);
    if (hazards.contains(Hazard.OPAQUE)) {
      return Demand.EVERYTHING;
    } else if (mergesPartialAggregates(node)) {
      return Demand.ROWS; // The partial aggregate has the same functions, and speaks for both.
    } else if (hazards.contains(Hazard.DEPENDS_ON_ORDER)) {
      return ORDER;
    }
    return hazards.contains(Hazard.FAILS_BY_ORDER) ? RUNNING_TOTAL : Demand.ROWS;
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
