package io.busbar.sql.internal.planner.broadcast;

import static io.busbar.sql.internal.planner.analysis.KnownClasses.roleOf;
import static io.busbar.sql.internal.planner.compat.ScalaConversions.list;

import io.busbar.plugin.internal.Settings;
import io.busbar.sql.internal.QuerySettings;
import io.busbar.sql.internal.SqlSettings;
import io.busbar.sql.internal.key.KeyHash;
import io.busbar.sql.internal.planner.analysis.Determinism;
import io.busbar.sql.internal.planner.analysis.FreeLayout;
import io.busbar.sql.internal.planner.analysis.Hazard;
import io.busbar.sql.internal.planner.analysis.InputEstimates;
import io.busbar.sql.internal.planner.analysis.JoinWait;
import io.busbar.sql.internal.planner.analysis.OutputRequirement;
import io.busbar.sql.internal.planner.analysis.RequirementAnalysis;
import io.busbar.sql.internal.planner.analysis.Role;
import io.busbar.sql.internal.planner.analysis.Selectivity;
import io.busbar.sql.internal.planner.tree.Exchanges;
import io.busbar.sql.internal.planner.tree.JoinSides;
import io.busbar.sql.internal.planner.tree.Plans;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import org.apache.spark.sql.catalyst.plans.InnerLike;
import org.apache.spark.sql.catalyst.plans.LeftSemi$;
import org.apache.spark.sql.catalyst.plans.logical.Join;
import org.apache.spark.sql.execution.CoalesceExec;
import org.apache.spark.sql.execution.FilterExec;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.adaptive.BroadcastQueryStageExec;
import org.apache.spark.sql.execution.exchange.ENSURE_REQUIREMENTS$;
import org.apache.spark.sql.execution.exchange.Exchange;
import org.apache.spark.sql.execution.exchange.ShuffleExchangeExec;
import org.apache.spark.sql.execution.joins.SortMergeJoinExec;

/**
 * Finds the sort-merge joins in which broadcasting one side may cost less than shuffling the other.
 * The larger side waits until the smaller one has been shuffled, and so measured. {@link
 * BroadcastChoiceStrategy} then compares that size with the limit that is set here.
 *
 * <p>The slots of an executor are idle while it builds a hash table, and share the work of a
 * shuffle. So the limit is the bytes that the larger side scans for each core.
 */
public final class BroadcastChoice {
  /** The limit is this many times lower where a predicate may leave little to shuffle. */
  private static final int SELECTIVE_DISCOUNT = 8;

  /** The tables of a query's joins together take at most this part of an executor's heap. */
  private static final int HEAP_PER_TABLES = 4;

  private static final double MAX_TABLE_BYTES = 1 << 30;

  private final RequirementAnalysis requirements;
  private final QuerySettings settings;
  private final InputEstimates estimates = new InputEstimates();
  private final List<JoinWait> waits = new ArrayList<>();

  private BroadcastChoice(RequirementAnalysis requirements, QuerySettings settings) {
    this.requirements = requirements;
    this.settings = settings;
  }

  /** Takes a whole plan that {@link FreeLayout} has marked, and sets the limits of its joins. */
  public static List<JoinWait> waitsOf(RequirementAnalysis requirements, QuerySettings settings) {
    var choice = new BroadcastChoice(requirements, settings);
    if (isAllowed(settings)
        && BroadcastRule.mayStayOffDriver(requirements.plan(), settings)
        && !Plans.prunesPartitions(requirements.plan())) {
      choice.visit(requirements.plan(), false);
    }
    return choice.waits;
  }

  private static boolean isAllowed(QuerySettings settings) {
    return settings.isOn(SqlSettings.BROADCAST)
        && switch (settings.broadcastChoice()) {
          case AUTO ->
              !settings.conf().contains("spark.sql.autoBroadcastJoinThreshold")
                  && !settings.conf().contains("spark.sql.adaptive.autoBroadcastJoinThreshold");
          case ALWAYS -> true;
          case NEVER -> false;
        };
  }

  /** {@code isKeyed} says whether an operator above, in the same stage, needs a shuffle anyway. */
  private void visit(SparkPlan node, boolean isKeyed) {
    if (!isKeyed
        && node.getClass() == SortMergeJoinExec.class
        && !requirements.of(node).includes(OutputRequirement.Level.SORTED_RUNS)
        && FreeLayout.isMarked(node)
        && node.logicalLink().isDefined()
        && node.logicalLink().get() instanceof Join logical
        && !BroadcastChoiceStrategy.hasHint(logical)) {
      consider((SortMergeJoinExec) node, logical);
    }
    boolean keysChildren = !(node instanceof Exchange) && (isKeyed || Exchanges.needsShuffle(node));
    list(node.children()).forEach(child -> visit(child, keysChildren));
  }

  private void consider(SortMergeJoinExec join, Join logical) {
    SparkPlan left = Plans.unsorted(join.left());
    SparkPlan right = Plans.unsorted(join.right());
    boolean buildsLeft = estimates.inputBytes(left) < estimates.inputBytes(right);
    SparkPlan build = buildsLeft ? left : right;
    SparkPlan streamed = buildsLeft ? right : left;
    if (!JoinSides.mayStream(join.joinType(), buildsLeft ? 1 : 0)
        || !KeyHash.supports(list(join.leftKeys()))
        || !Hazard.isRepeatable(Hazard.of(join))
        || !maySpare(streamed)
        || !Plans.isExchange(build)
        || !Determinism.hasRepeatableKeys(build)) {
      return;
    }
    boolean dropsUnmatched =
        join.joinType() instanceof InnerLike || join.joinType().equals(LeftSemi$.MODULE$);
    boolean isSelective = hasPredicate(streamed) || (dropsUnmatched && hasPredicate(build));
    double limit = memoryForTable();
    if (settings.broadcastChoice() == SqlSettings.Choice.AUTO) {
      limit = Math.min(limit, bytesPerCore(streamed) / (isSelective ? SELECTIVE_DISCOUNT : 1));
    }
    if (limit > settings.conf().autoBroadcastJoinThreshold()
        && estimates.inputBytes(build) <= limit) {
      BroadcastChoiceStrategy.setLimit(logical, buildsLeft, limit);
      waits.add(new JoinWait(join, streamed, build));
    }
  }

  /** Returns whether a node is a shuffle of scanned rows that only its join needs. */
  private boolean maySpare(SparkPlan node) {
    return roleOf(node) == Role.SHUFFLE
        && ((ShuffleExchangeExec) node).shuffleOrigin().equals(ENSURE_REQUIREMENTS$.MODULE$)
        && Plans.stageNodes(Plans.child(node)).allMatch(BroadcastChoice::mayFeedJoin)
        && Plans.nodes(requirements.plan()).stream()
            .noneMatch(
                other -> other != node && other.canonicalized().equals(node.canonicalized()));
  }

  /**
   * Generated code computes a column only when it is needed. Below a broadcast join, that would
   * hide the error of a row that finds no match.
   */
  private static boolean mayFeedJoin(SparkPlan node) {
    Role role = roleOf(node);
    boolean isKnown =
        role == Role.SCAN
            || Determinism.isOrderedSource(node)
            || role == Role.BROADCAST
            || node instanceof BroadcastQueryStageExec
            || (role == Role.EQUI_JOIN && !Exchanges.needsShuffle(node))
            || (role == Role.ROW_WISE && !(node instanceof CoalesceExec));
    boolean computesColumns = role == Role.ROW_WISE && !(node instanceof FilterExec);
    Set<Hazard> hazards = Hazard.of(node);
    return isKnown && (computesColumns ? hazards.isEmpty() : Hazard.isRepeatable(hazards));
  }

  private static boolean hasPredicate(SparkPlan side) {
    return Plans.anyInput(
        side, node -> node instanceof FilterExec && Selectivity.isSelective(node));
  }

  private double memoryForTable() {
    double share = (double) settings.executorHeapBytes() / HEAP_PER_TABLES;
    return Math.min(MAX_TABLE_BYTES, share / Math.max(2, countJoins(requirements.plan())));
  }

  private static int countJoins(SparkPlan node) {
    return (roleOf(node).isJoin() ? 1 : 0)
        + Plans.inputs(node).stream().mapToInt(BroadcastChoice::countJoins).sum();
  }

  /** Under dynamic allocation the cluster may grow until each core has one task. */
  private double bytesPerCore(SparkPlan exchange) {
    double bytes =
        Plans.stageInputs(Plans.child(exchange))
            .filter(input -> !Plans.isExchange(input))
            .mapToDouble(estimates::inputBytes)
            .sum();
    double present = bytes / settings.spark().defaultParallelism();
    var spark = new Settings(settings.spark().conf());
    if (!spark.isOn("spark.dynamicAllocation.enabled")) {
      return present;
    }
    double mostCores =
        spark.number("spark.dynamicAllocation.maxExecutors").doubleValue()
            * spark.number("spark.executor.cores").doubleValue();
    return Math.min(
        present, Math.max(bytes / mostCores, (double) settings.conf().filesMaxPartitionBytes()));
  }
}
