package io.busbar.sql.internal.planner.analysis;

import static io.busbar.sql.internal.planner.analysis.KnownClasses.roleOf;
import static io.busbar.sql.internal.planner.compat.ScalaConversions.list;

import io.busbar.sql.internal.planner.analysis.OutputRequirement.Level;
import org.apache.spark.sql.catalyst.trees.TreeNodeTag;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.exchange.Exchange;
import scala.Option;

/**
 * Marks the nodes whose rows may end up in other tasks, and in another order, than on stock Spark.
 *
 * <p>That takes more than a free {@link OutputRequirement}. Spark removes a user's {@code
 * repartition} or sort if its input already has that layout, and the plan then no longer shows that
 * anything depends on it. So such operators are counted before Spark prepares a plan, and again
 * afterwards.
 */
public final class FreeLayout {
  private static final TreeNodeTag<Integer> REQUESTS_ABOVE =
      new TreeNodeTag<>("busbar.requestsAbove");
  private static final TreeNodeTag<Level> LEVEL = new TreeNodeTag<>("busbar.level");
  private static final TreeNodeTag<Boolean> REMOVED = new TreeNodeTag<>("busbar.requestRemoved");

  private FreeLayout() {}

  /** Takes a plan to which Spark has not yet added its own shuffles and sorts. */
  public static SparkPlan countRequests(SparkPlan plan) {
    countRequests(plan, 0);
    return plan;
  }

  private static void countRequests(SparkPlan node, int above) {
    node.setTagValue(REQUESTS_ABOVE, above);
    list(node.children()).forEach(child -> countRequests(child, above + (isRequest(node) ? 1 : 0)));
  }

  public static void mark(RequirementAnalysis requirements) {
    mark(requirements, requirements.plan(), 0, 0, 0);
  }

  /**
   * Marks a subtree.
   *
   * @param kept how many requests are still above the node
   * @param removedAbove how many have been removed above its parent
   * @param removedInLaterStages how many of those were above its stage
   */
  private static void mark(
      RequirementAnalysis requirements,
      SparkPlan node,
      int kept,
      int removedAbove,
      int removedInLaterStages) {
    Option<Integer> requested = node.getTagValue(REQUESTS_ABOVE);
    int removed = requested.isDefined() ? requested.get() - kept : removedAbove;
    node.setTagValue(REMOVED, requested.isEmpty() || removed != removedInLaterStages);
    boolean givesOneRow = roleOf(node) == Role.AGGREGATE && RequirementAnalysis.givesOneRow(node);
    node.setTagValue(LEVEL, givesOneRow ? Level.ROWS : requirements.of(node).thisStage());
    for (SparkPlan child : list(node.children())) {
      mark(
          requirements,
          child,
          kept + (requested.isDefined() && isRequest(node) ? 1 : 0),
          removed,
          node instanceof Exchange ? removed : removedInLaterStages);
    }
  }

  public static boolean isMarked(SparkPlan node) {
    return levelOf(node).compareTo(Level.ORDER) < 0 && !servesRemovedRequest(node);
  }

  /** Returns what must stay of the node's rows in its own stage. */
  public static Level levelOf(SparkPlan node) {
    Option<Level> level = node.getTagValue(LEVEL);
    return level.isDefined() ? level.get() : Level.PARTITIONS;
  }

  /**
   * Returns whether Spark may have removed an operator because of the layout of this node's rows.
   */
  public static boolean servesRemovedRequest(SparkPlan node) {
    return !node.getTagValue(REMOVED).contains(false);
  }

  private static boolean isRequest(SparkPlan node) {
    return roleOf(node) == Role.SORT || roleOf(node) == Role.SHUFFLE;
  }
}
