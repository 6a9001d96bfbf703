package io.busbar.sql.internal.planner.filter;

import static io.busbar.sql.internal.planner.analysis.KnownClasses.roleOf;
import static io.busbar.sql.internal.planner.compat.ScalaConversions.seq;

import io.busbar.sql.internal.planner.analysis.Role;
import io.busbar.sql.internal.planner.tree.JoinSides;
import io.busbar.sql.internal.planner.tree.Plans;
import java.util.List;
import java.util.Optional;
import org.apache.spark.sql.catalyst.plans.logical.HintInfo;
import org.apache.spark.sql.catalyst.plans.logical.Join;
import org.apache.spark.sql.catalyst.plans.logical.JoinHint;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.NO_BROADCAST_HASH$;
import org.apache.spark.sql.catalyst.trees.TreeNodeTag;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.SparkStrategy;
import scala.Option;
import scala.collection.immutable.Seq;

/**
 * Keeps the kind of join that stock Spark would choose, where the join's order is observable, as it
 * is in written files. It adds hints against broadcasts to the joins that have been pinned.
 *
 * <p>Without that, a runtime filter would change the join in two ways. Adaptive execution would
 * broadcast a side that only the filter has made small. And while a scan waits for its filter, it
 * would broadcast the other side, and so write one file for each of the scan's tasks.
 */
public final class JoinPinningStrategy extends SparkStrategy {
  private static final TreeNodeTag<Pin> PIN = new TreeNodeTag<>("busbar.pin");

  /**
   * The tag on a pinned logical join.
   *
   * @param isLeft whether the filtered side, which is never broadcast, is the left one
   * @param startsImmediately whether stock Spark would already be shuffling that side when it plans
   *     again
   */
  private record Pin(boolean isLeft, boolean startsImmediately) {}

  /** Returns whether the left side is the filtered one, or nothing if the join is not pinned. */
  static Optional<Boolean> filtersLeft(SparkPlan join) {
    Option<Pin> pin = join.logicalLink().get().getTagValue(PIN);
    return pin.isDefined() ? Optional.of(pin.get().isLeft) : Optional.empty();
  }

  static void pin(SparkPlan join, boolean isLeft) {
    if (filtersLeft(join).isEmpty()) {
      List<SparkPlan> side = Plans.nodes(join.children().apply(isLeft ? 0 : 1));
      long shuffles = side.stream().filter(node -> roleOf(node) == Role.SHUFFLE).count();
      join.logicalLink().get().setTagValue(PIN, new Pin(isLeft, shuffles == 1));
    }
  }

  @Override
  public Seq<SparkPlan> apply(LogicalPlan plan) {
    if (!(plan instanceof Join join) || join.getTagValue(PIN).isEmpty()) {
      return seq(List.of());
    }
    Pin pin = join.getTagValue(PIN).get();
    boolean waits =
        pin.startsImmediately && !JoinSides.hasStarted(pin.isLeft ? join.left() : join.right());
    var hint =
        new JoinHint(
            withoutBroadcast(join.hint().leftHint(), pin.isLeft || waits),
            withoutBroadcast(join.hint().rightHint(), !pin.isLeft || waits));
    return JoinSides.planWithHint(join, hint);
  }

  private static Option<HintInfo> withoutBroadcast(Option<HintInfo> own, boolean forbidden) {
    return forbidden && (own.isEmpty() || own.get().strategy().isEmpty())
        ? Option.apply(new HintInfo(Option.apply(NO_BROADCAST_HASH$.MODULE$)))
        : own;
  }
}
