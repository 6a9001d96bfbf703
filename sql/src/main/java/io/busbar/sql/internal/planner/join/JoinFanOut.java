package io.busbar.sql.internal.planner.join;

import static io.busbar.sql.internal.planner.analysis.KnownClasses.roleOf;
import static io.busbar.sql.internal.planner.compat.ScalaConversions.list;

import io.busbar.sql.internal.join.JoinKind;
import io.busbar.sql.internal.planner.analysis.Role;
import io.busbar.sql.internal.planner.tree.Plans;
import io.busbar.sql.internal.sketch.JoinSizeSketch;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import org.apache.spark.sql.execution.GenerateExec;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.adaptive.BroadcastQueryStageExec;
import org.apache.spark.sql.execution.adaptive.ShuffleQueryStageExec;
import org.apache.spark.sql.execution.aggregate.BaseAggregateExec;
import org.apache.spark.sql.execution.joins.SortMergeJoinExec;

/**
 * Decides whether a join's fan-out, the pairs with equal keys for each row read, is low enough for
 * a hash join. A hash join saves the sorts, but pays more for each pair than a sort-merge join: the
 * rows of a key are scattered in memory, and its loop is not compiled together with the operators
 * above it.
 */
final class JoinFanOut {

  /**
   * A join on a foreign key has at most 1. At 2.5, the hash join has been measured to be the
   * slower.
   */
  private static final double MAX_PAIRS_PER_ROW = 1.5;

  private JoinFanOut() {}

  /** Returns whether the fan-out is low for any data, so that nothing has to be measured. */
  static boolean isAlwaysLow(SortMergeJoinExec join) {
    boolean stopsAtFirstPair =
        !JoinKind.of(join.joinType()).orElseThrow().outputsPairs() && join.condition().isEmpty();
    return stopsAtFirstPair
        || list(join.children()).stream()
            .anyMatch(side -> hasOneRowPerKey(side, join.leftKeys().size()));
  }

  /**
   * Returns whether the fan-out is low, by the sketches of the join's finished shuffles. Without a
   * sketch it counts as high.
   */
  static boolean isLow(SortMergeJoinExec join) {
    if (isAlwaysLow(join)) {
      return true;
    }
    List<Optional<JoinSizeSketch>> left = sketchesOf(join.left());
    List<Optional<JoinSizeSketch>> right = sketchesOf(join.right());
    return Stream.concat(left.stream(), right.stream()).allMatch(Optional::isPresent)
        && Plans.stageNodes(join).noneMatch(GenerateExec.class::isInstance)
        && left.stream()
            .allMatch(
                one ->
                    right.stream()
                        .allMatch(
                            other -> one.get().pairsPerRow(other.get()) <= MAX_PAIRS_PER_ROW));
  }

  /**
   * An aggregate that is already partitioned as the join needs is grouped by at least the join's
   * keys. If it has no more grouping keys than that, its rows are unique by the join's keys.
   */
  private static boolean hasOneRowPerKey(SparkPlan side, int keys) {
    if (roleOf(side) == Role.AGGREGATE) {
      return ((BaseAggregateExec) side).groupingExpressions().size() <= keys;
    }
    return side.children().size() == 1
        && !Plans.isExchange(side)
        && !(side instanceof GenerateExec)
        && hasOneRowPerKey(Plans.child(side), keys);
  }

  private static List<Optional<JoinSizeSketch>> sketchesOf(SparkPlan side) {
    return Plans.stageInputs(side)
        .filter(input -> !(input instanceof BroadcastQueryStageExec))
        .map(
            input ->
                input instanceof ShuffleQueryStageExec stage
                    ? Plans.belowExchange(stage, SketchKeysExec.class).map(SketchKeysExec::sketch)
                    : Optional.<JoinSizeSketch>empty())
        .toList();
  }
}
