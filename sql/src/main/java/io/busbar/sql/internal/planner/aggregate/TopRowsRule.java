package io.busbar.sql.internal.planner.aggregate;

import static io.busbar.sql.internal.planner.analysis.KnownClasses.roleOf;
import static io.busbar.sql.internal.planner.compat.ScalaConversions.list;
import static java.util.Objects.requireNonNull;

import io.busbar.sql.internal.QuerySettings;
import io.busbar.sql.internal.aggregate.TopRows;
import io.busbar.sql.internal.planner.analysis.Role;
import io.busbar.sql.internal.planner.operator.ReplacementExec;
import io.busbar.sql.internal.planner.operator.SortKeys;
import io.busbar.sql.internal.planner.tree.Plans;
import java.util.Map;
import org.apache.spark.sql.catalyst.expressions.DenseRank;
import org.apache.spark.sql.catalyst.expressions.Rank;
import org.apache.spark.sql.catalyst.expressions.RowNumber;
import org.apache.spark.sql.execution.SortExec;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.window.WindowGroupLimitExec;

/**
 * Replaces the sort and the limit by which Spark computes {@code row_number() <= k}, and the same
 * for {@code rank} and {@code dense_rank}, on either side of the shuffle.
 */
public final class TopRowsRule {
  private static final Map<Class<?>, TopRows.Ranking> RANKINGS =
      Map.of(
          RowNumber.class,
          TopRows.Ranking.ROW_NUMBER,
          Rank.class,
          TopRows.Ranking.RANK,
          DenseRank.class,
          TopRows.Ranking.DENSE_RANK);

  private TopRowsRule() {}

  public static SparkPlan apply(SparkPlan plan, QuerySettings settings) {
    SparkPlan node = Plans.mapChildren(plan, child -> apply(child, settings));
    if (roleOf(node) != Role.WINDOW
        || !(node instanceof WindowGroupLimitExec limit)
        || !supports(limit)) {
      return node;
    }
    int keyColumns = limit.partitionSpec().size() + limit.orderSpec().size();
    return SortKeys.asReplaceableSort(limit.child())
        .filter(sort -> sort.sortOrder().size() == keyColumns && !sort.global())
        .map(sort -> replacement(limit, sort, settings))
        .orElse(node);
  }

  private static boolean supports(WindowGroupLimitExec limit) {
    return RANKINGS.containsKey(limit.rankLikeFunction().getClass())
        && limit.limit() > 0
        && !limit.partitionSpec().isEmpty()
        && !limit.orderSpec().isEmpty()
        && ReplacementExec.canReplace(limit)
        && list(limit.partitionSpec()).stream()
            .allMatch(key -> SortKeys.groupsAsItSorts(key.dataType()));
  }

  private static SparkPlan replacement(
      WindowGroupLimitExec limit, SortExec sort, QuerySettings settings) {
    int reducers = SkipPartialAggregateRule.bypassReducers(limit);
    var operator =
        new TopRows.Factory(
            SortKeys.of(sort, settings.conf()),
            limit.partitionSpec().size(),
            limit.output().size(),
            requireNonNull(RANKINGS.get(limit.rankLikeFunction().getClass())),
            limit.limit(),
            reducers);
    String details =
        "%s, %s, %s <= %s, %s"
            .formatted(
                SortKeys.describe(list(limit.partitionSpec()), settings.conf()),
                SortKeys.describe(list(limit.orderSpec()), settings.conf()),
                limit.rankLikeFunction().prettyName(),
                limit.limit(),
                limit.mode());
    return ReplacementExec.of(
        "BusbarTopRows", details, limit, sort.child(), operator, reducers == 0, settings);
  }
}
