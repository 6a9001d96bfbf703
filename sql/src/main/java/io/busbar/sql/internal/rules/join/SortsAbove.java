package io.busbar.sql.internal.rules.join;

import static io.busbar.sql.internal.rules.plan.Scala.list;
import static io.busbar.sql.internal.rules.plan.Scala.seq;

import java.util.ArrayList;
import java.util.List;
import org.apache.spark.sql.catalyst.plans.logical.Join;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.Sort;
import org.apache.spark.sql.catalyst.trees.TreeNodeTag;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.SparkStrategy;
import scala.Option;
import scala.collection.immutable.Seq;

/**
 * Plans nothing, but notes on each join the sorts above it. Spark drops a sort whose order a merge
 * join happens to give, and the physical plan then shows no trace of who relies on that order.
 */
public final class SortsAbove extends SparkStrategy {
  private static final TreeNodeTag<List<Sort>> SORTS = new TreeNodeTag<>("busbar.sortsAbove");

  static List<Sort> of(LogicalPlan join) {
    Option<List<Sort>> sorts = join.getTagValue(SORTS);
    return sorts.isDefined() ? sorts.get() : List.of();
  }

  @Override
  public Seq<SparkPlan> apply(LogicalPlan plan) {
    if (plan instanceof Sort sort) {
      note(sort, sort.child());
    }
    return seq(List.of());
  }

  private static void note(Sort sort, LogicalPlan below) {
    if (below instanceof Join) {
      List<Sort> sorts = new ArrayList<>(of(below));
      // Adaptive execution plans the same nodes again and again.
      if (sorts.stream()
          .noneMatch(
              known -> known.global() == sort.global() && known.order().equals(sort.order()))) {
        sorts.add(sort);
        below.setTagValue(SORTS, sorts);
      }
    }
    list(below.children()).forEach(child -> note(sort, child));
  }
}
