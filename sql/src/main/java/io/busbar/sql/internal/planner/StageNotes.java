package io.busbar.sql.internal.planner;

import static io.busbar.sql.internal.planner.analysis.KnownClasses.roleOf;
import static io.busbar.sql.internal.planner.compat.ScalaConversions.list;

import io.busbar.sql.internal.QuerySettings;
import io.busbar.sql.internal.key.KeyHash;
import io.busbar.sql.internal.planner.analysis.Determinism;
import io.busbar.sql.internal.planner.analysis.FreeLayout;
import io.busbar.sql.internal.planner.analysis.OutputRequirement.Level;
import io.busbar.sql.internal.planner.analysis.Role;
import io.busbar.sql.internal.planner.broadcast.BroadcastChoiceStrategy;
import io.busbar.sql.internal.planner.filter.RuntimeFilterExec;
import io.busbar.sql.internal.planner.join.HashJoinExec;
import io.busbar.sql.internal.planner.join.HashJoinRule;
import io.busbar.sql.internal.planner.tree.Expressions;
import io.busbar.sql.internal.planner.tree.Plans;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.apache.spark.sql.catalyst.plans.FullOuter$;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.adaptive.BroadcastQueryStageExec;
import org.apache.spark.sql.execution.adaptive.ShuffleQueryStageExec;
import org.apache.spark.sql.execution.joins.BaseJoinExec;
import org.apache.spark.sql.execution.joins.SortMergeJoinExec;

/**
 * Says in plain words what the rules have done to a stage's joins, sorts and aggregates, and why a
 * join got no filter or stayed a sort-merge join. The rules that choose a stage's tasks write their
 * own notes.
 */
final class StageNotes {
  private static final Map<String, String> BY_NODE_NAME =
      Map.of(
          "BusbarSort", "Busbar's sorter ran in place of Spark's.",
          "BusbarAggregate", "Busbar's aggregate ran in place of one that Spark sorts for.",
          "BusbarTopRows", "Busbar picked the top rows of each key.",
          "BusbarWindow", "A window ran in one pass.",
          "BusbarSkipAggregate", "Rows went around a partial aggregate until their keys repeated.",
          "BusbarDeal", "A repartition ran without its sort.");

  private StageNotes() {}

  /** Takes a stage that is about to run. */
  static void write(SparkPlan stage, QuerySettings settings) {
    Plans.nodes(stage).stream()
        .flatMap(node -> notesOn(node, settings))
        .distinct()
        .forEach(settings::explain);
  }

  private static Stream<String> notesOn(SparkPlan node, QuerySettings settings) {
    if (node instanceof RuntimeFilterExec) {
      return Stream.of(
          "A join's keys filtered the rows by "
              + Expressions.columnNames(list(node.expressions()))
              + ".");
    }
    SparkPlan sparks = node instanceof HashJoinExec hashed ? hashed.asSortMergeJoin() : node;
    if (roleOf(sparks) != Role.EQUI_JOIN) {
      return Stream.ofNullable(BY_NODE_NAME.get(node.nodeName()));
    }
    var join = (BaseJoinExec) sparks;
    String name = "The join on " + Expressions.columnNames(list(join.leftKeys()));
    List<String> notes = new ArrayList<>();
    if (node instanceof HashJoinExec) {
      notes.add(name + " was hashed, without sorting.");
    } else if (BroadcastChoiceStrategy.hasChosen(node)) {
      notes.add(name + " broadcast its smaller side, which spared the shuffle of the larger.");
    } else if (node instanceof SortMergeJoinExec && settings.hashJoin()) {
      notes.add(name + " stayed a sort-merge join: " + HashJoinRule.whyNotHashed(node) + ".");
    }
    if (settings.filters() && !Plans.anyInput(node, RuntimeFilterExec.class::isInstance)) {
      notes.add(name + " got no filter: " + whyNoFilter(node, join) + ".");
    }
    return notes.stream();
  }

  private static String whyNoFilter(SparkPlan node, BaseJoinExec join) {
    if (join.joinType().equals(FullOuter$.MODULE$)) {
      return "a full outer join keeps every row";
    } else if (FreeLayout.levelOf(node) == Level.PARTITIONS) {
      return "what reads its rows can observe their partitions, as `collect`, `cache` and `sample`"
          + " can";
    } else if (!KeyHash.supports(list(join.leftKeys()))) {
      return "its key has a collation, or a type that Busbar does not hash";
    }
    for (SparkPlan side : List.of(join.right(), join.left())) {
      String which = "the " + (side == join.right() ? "right" : "left") + " side ";
      if (!(side instanceof BroadcastQueryStageExec)
          && Plans.anyInput(
              side, each -> roleOf(each) == Role.LIMIT || roleOf(each) == Role.TOP_K)) {
        return which + "has a LIMIT";
      } else if (Plans.stageInputs(side)
          .anyMatch(
              input ->
                  input instanceof ShuffleQueryStageExec
                      && !Determinism.hasRepeatableKeys(input))) {
        return which + "might have other keys in a retry, as after a function of yours or `first`";
      }
    }
    return "no side was likely to drop enough rows of the other to be worth the wait";
  }
}
