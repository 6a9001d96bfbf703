package io.busbar.sql.internal.planner.join;

import static io.busbar.sql.internal.planner.analysis.KnownClasses.roleOf;
import static io.busbar.sql.internal.planner.compat.ScalaConversions.list;

import io.busbar.sql.internal.join.JoinKind;
import io.busbar.sql.internal.key.KeyHash;
import io.busbar.sql.internal.planner.analysis.FreeLayout;
import io.busbar.sql.internal.planner.analysis.Hazard;
import io.busbar.sql.internal.planner.analysis.OutputRequirement.Level;
import io.busbar.sql.internal.planner.analysis.RequirementAnalysis;
import io.busbar.sql.internal.planner.analysis.Role;
import io.busbar.sql.internal.planner.tree.Plans;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import org.apache.spark.sql.catalyst.plans.logical.HintInfo;
import org.apache.spark.sql.catalyst.plans.logical.Join;
import org.apache.spark.sql.catalyst.plans.logical.SHUFFLE_MERGE$;
import org.apache.spark.sql.catalyst.plans.physical.HashPartitioning;
import org.apache.spark.sql.catalyst.trees.TreeNodeTag;
import org.apache.spark.sql.execution.ProjectExec;
import org.apache.spark.sql.execution.SortExec;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.exchange.Exchange;
import org.apache.spark.sql.execution.joins.SortMergeJoinExec;
import scala.Option;

/**
 * Replaces sort-merge joins with {@link HashJoinExec}, in two steps.
 *
 * <ol>
 *   <li>{@link #mark} runs on the whole plan, since only that shows whether anything depends on a
 *       join's order.
 *   <li>{@link #replace} runs when the join's stage starts, since only its finished shuffles show
 *       whether hashing pays.
 * </ol>
 */
public final class HashJoinRule {
  private static final TreeNodeTag<Boolean> MAY_HASH = new TreeNodeTag<>("busbar.freeOrder");

  private HashJoinRule() {}

  /** Tags the joins that may become hash joins without an observable change, and returns them. */
  public static List<SortMergeJoinExec> mark(SparkPlan plan, RequirementAnalysis requirements) {
    List<SortMergeJoinExec> marked =
        Plans.nodes(plan).stream()
            .filter(node -> node.getClass() == SortMergeJoinExec.class)
            .map(SortMergeJoinExec.class::cast)
            .filter(join -> mayHash(join) && !requirements.of(join).includes(Level.SORTED_RUNS))
            .toList();
    marked.forEach(join -> join.setTagValue(MAY_HASH, true));
    return marked;
  }

  /**
   * Like {@link #mark}, and also adds a {@link SketchKeysExec} to the shuffles of the joins whose
   * fan-out must be measured.
   */
  public static SparkPlan markAndAddSketches(SparkPlan plan, RequirementAnalysis requirements) {
    Set<SparkPlan> inputs = Plans.identitySet();
    mark(plan, requirements).stream()
        .filter(join -> !JoinFanOut.isAlwaysLow(join))
        .flatMap(Plans::stageInputs)
        .forEach(inputs::add);
    return inputs.isEmpty() ? plan : withSketches(plan, inputs);
  }

  private static SparkPlan withSketches(SparkPlan node, Set<SparkPlan> inputs) {
    SparkPlan changed = Plans.mapChildren(node, child -> withSketches(child, inputs));
    return inputs.contains(node)
            && roleOf(node) == Role.SHUFFLE
            && node.outputPartitioning() instanceof HashPartitioning hashed
            && KeyHash.supports(list(hashed.expressions()))
            && Hazard.isRepeatable(Hazard.of(node))
        ? Plans.mapChildren(changed, rows -> new SketchKeysExec(hashed.expressions(), rows))
        : changed;
  }

  /** Replaces the marked joins of a plan that is about to run, where that pays. */
  public static SparkPlan replace(SparkPlan plan) {
    return replace(plan, false, false);
  }

  /**
   * Replaces the marked joins of a subtree.
   *
   * @param needsOrder whether an operator above relies on the node's output ordering
   * @param isProjected whether the node's parent is a projection
   */
  private static SparkPlan replace(SparkPlan original, boolean needsOrder, boolean isProjected) {
    SparkPlan node = original;
    if (!needsOrder
        && node.getTagValue(MAY_HASH).isDefined()
        && node instanceof SortMergeJoinExec join
        && JoinFanOut.isLow(join)) {
      node =
          HashJoinExec.inPlaceOf(
              join, Plans.unsorted(join.left()), Plans.unsorted(join.right()), isProjected);
    }
    boolean passesOrderOn = needsOrder && !(node instanceof Exchange || node instanceof SortExec);
    List<SparkPlan> children = new ArrayList<>(list(node.children()));
    for (int i = 0; i < children.size(); i++) {
      children.set(
          i,
          replace(
              children.get(i),
              passesOrderOn || !node.requiredChildOrdering().apply(i).isEmpty(),
              node.getClass() == ProjectExec.class));
    }
    return Plans.withChildren(node, children);
  }

  /** Returns, as a clause, why a sort-merge join is still one when its stage starts. */
  public static String whyNotHashed(SparkPlan join) {
    if (FreeLayout.levelOf(join) == Level.SORTED_RUNS) {
      return "its rows go to files, where sorted rows compress better";
    } else if (FreeLayout.levelOf(join) != Level.ROWS) {
      return "what reads its rows can observe their order";
    } else if (join.getTagValue(MAY_HASH).isEmpty()) {
      return "it has a MERGE hint, a collated key, or a side without a shuffle";
    }
    return JoinFanOut.isLow((SortMergeJoinExec) join)
        ? "the next operator needs its order"
        : "its rows may have many matches each";
  }

  private static boolean mayHash(SortMergeJoinExec join) {
    return KeyHash.supports(list(join.leftKeys()))
        && JoinKind.of(join.joinType()).isPresent()
        && (join.left() instanceof SortExec || join.right() instanceof SortExec)
        // The join reads both sides in turn. Two scans cannot do that in one task, since they
        // share the thread-local name of the current file.
        && Plans.stageInputs(join).allMatch(Plans::isExchange)
        // The hash join may read less or more of a side than a sort-merge join would.
        && Plans.stageNodes(join)
            .noneMatch(
                node -> roleOf(node) == Role.OBSERVER || Hazard.of(node).contains(Hazard.OPAQUE))
        && join.logicalLink().isDefined()
        && join.logicalLink().get() instanceof Join logical
        && !asksForMerge(logical.hint().leftHint())
        && !asksForMerge(logical.hint().rightHint());
  }

  private static boolean asksForMerge(Option<HintInfo> hint) {
    return hint.isDefined() && hint.get().strategy().contains(SHUFFLE_MERGE$.MODULE$);
  }
}
