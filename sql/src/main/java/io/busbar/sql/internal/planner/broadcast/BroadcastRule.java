package io.busbar.sql.internal.planner.broadcast;

import static io.busbar.sql.internal.planner.analysis.KnownClasses.roleOf;
import static io.busbar.sql.internal.planner.compat.ScalaConversions.list;

import io.busbar.plugin.internal.Settings;
import io.busbar.sql.internal.QuerySettings;
import io.busbar.sql.internal.planner.analysis.Determinism;
import io.busbar.sql.internal.planner.analysis.FreeLayout;
import io.busbar.sql.internal.planner.analysis.Hazard;
import io.busbar.sql.internal.planner.analysis.InputEstimates;
import io.busbar.sql.internal.planner.analysis.Role;
import io.busbar.sql.internal.planner.compat.PassThroughExec;
import io.busbar.sql.internal.planner.operator.ExecutedExec;
import io.busbar.sql.internal.planner.tree.Exchanges;
import io.busbar.sql.internal.planner.tree.Expressions;
import io.busbar.sql.internal.planner.tree.Plans;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.PlanExpression;
import org.apache.spark.sql.catalyst.optimizer.BuildLeft$;
import org.apache.spark.sql.catalyst.trees.TreeNodeTag;
import org.apache.spark.sql.execution.FilterExec;
import org.apache.spark.sql.execution.GenerateExec;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.adaptive.AQEShuffleReadExec;
import org.apache.spark.sql.execution.adaptive.BroadcastQueryStageExec;
import org.apache.spark.sql.execution.adaptive.ShuffleQueryStageExec;
import org.apache.spark.sql.execution.exchange.BroadcastExchangeExec;
import org.apache.spark.sql.execution.exchange.Exchange;
import org.apache.spark.sql.execution.joins.BroadcastHashJoinExec;
import org.apache.spark.sql.execution.joins.HashedRelationBroadcastMode;
import org.apache.spark.sql.execution.joins.SortMergeJoinExec;
import org.apache.spark.sql.internal.SQLConf;
import org.apache.spark.util.Utils;

/**
 * Keeps the rows of a large broadcast hash join off the driver, in four steps.
 *
 * <ol>
 *   <li>{@link #mark} runs on the whole plan, which shows what reads a broadcast.
 *   <li>{@link #replaceExchange} runs when the broadcast starts, and has it measure its rows.
 *   <li>{@link #shuffleLargest} runs when the join's stage starts, for tables that no executor can
 *       hold.
 *   <li>{@link #addLoads} has the tasks of the other joins load their tables.
 * </ol>
 */
public final class BroadcastRule {
  private static final TreeNodeTag<List<Expression>> JOIN_KEY = new TreeNodeTag<>("busbar.joinKey");
  private static final TreeNodeTag<Boolean> IS_CHOSEN = new TreeNodeTag<>("busbar.chosenExchange");

  /**
   * Files of this part of the threshold are taken to be too small for it, however well they are
   * compressed.
   */
  private static final int MAX_EXPANSION = 256;

  /**
   * How many times the threshold the driver may get from files that are split into several tasks.
   */
  private static final int MAX_OVERSHOOT = 4;

  private static final long MAX_ROWS = 512_000_000;

  private static final String MAX_TABLE_SIZE = "spark.sql.maxBroadcastTableSize";

  /** With this, Spark 4.3 prunes partitions by other columns of a broadcast than its keys. */
  private static final String PRUNES_BY_ROWS =
      "spark.sql.optimizer.dynamicPartitionPruning.broadcastProjection.enabled";

  private BroadcastRule() {}

  static boolean mayStayOffDriver(SparkPlan plan, QuerySettings settings) {
    SQLConf conf = settings.conf();
    return !new Settings(settings.spark().conf()).isOn("spark.kryo.registrationRequired")
        && !(conf.isModifiable(PRUNES_BY_ROWS)
            && Boolean.parseBoolean(conf.getConfString(PRUNES_BY_ROWS).strip())
            && Plans.prunesPartitions(plan));
  }

  public static void mark(SparkPlan plan, QuerySettings settings) {
    if (!mayStayOffDriver(plan, settings)) {
      return;
    }
    for (SparkPlan node : Plans.nodes(plan)) {
      if (node.getClass() == BroadcastHashJoinExec.class
          && node instanceof BroadcastHashJoinExec join
          && !join.isNullAwareAntiJoin()) {
        SparkPlan exchange = node.children().apply(buildSide(join));
        if (roleOf(exchange) == Role.BROADCAST) {
          exchange.setTagValue(IS_CHOSEN, BroadcastChoiceStrategy.hasChosen(join));
          exchange.setTagValue(
              JOIN_KEY,
              list(buildSide(join) == 0 ? join.leftKeys() : join.rightKeys()).stream()
                  .map(key -> Expressions.bind(key, list(exchange.output())))
                  .toList());
        }
      }
    }
  }

  /** Takes a stage that is about to run. */
  public static SparkPlan replaceExchange(SparkPlan stage, QuerySettings settings) {
    if (stage.getTagValue(JOIN_KEY).isEmpty()
        || !(stage instanceof BroadcastExchangeExec exchange
            && exchange.mode() instanceof HashedRelationBroadcastMode mode)) {
      return stage;
    }
    long maxResult = settings.spark().conf().getSizeAsBytes("spark.driver.maxResultSize", "1g");
    long safeBytes = maxResult > 0 ? maxResult / 2 : Long.MAX_VALUE;
    long maxBytes = Math.min(settings.broadcastThresholdBytes(), safeBytes);
    if (stage.getTagValue(IS_CHOSEN).contains(true)) {
      // The driver was sized for stock Spark, which would have shuffled these rows.
      maxBytes = Math.min(maxBytes, Math.max(0, settings.conf().autoBroadcastJoinThreshold()));
    }
    double estimate = new InputEstimates().inputBytes(exchange.child());
    boolean isMeasured =
        Plans.stageNodes(exchange.child()).allMatch(BroadcastRule::hasMeasuredSize);
    boolean mayBeLarge =
        estimate * (isMeasured ? 1 : MAX_EXPANSION) > maxBytes
            || Plans.stageNodes(exchange.child()).anyMatch(GenerateExec.class::isInstance);
    List<Expression> key = list(mode.key());
    if (!mayBeLarge || !key.stream().allMatch(BroadcastRule::isPlain)) {
      return stage;
    } else if (!Determinism.hasRepeatableKeys(exchange.child())) {
      if (estimate > maxBytes) {
        settings.explain(
            "The driver collected a large broadcast: a lost piece might be computed with other"
                + " rows, as after a function of yours, `first` or a floating-point sum.");
      }
      return stage;
    }
    var plan =
        new ExecutorBroadcastExec.Plan(
            key,
            stage.getTagValue(JOIN_KEY).get(),
            estimate,
            maxBytes,
            Math.min(MAX_OVERSHOOT * maxBytes, safeBytes),
            maxTableBytes(settings.conf()));
    var replaced =
        new BroadcastExchangeExec(
            new ExecutorBroadcastExec.Mode(mode),
            new ExecutorBroadcastExec(plan, exchange.child()));
    replaced.copyTagsFrom(exchange);
    return replaced;
  }

  /** Returns whether a node has no more bytes than the finished shuffle below it. */
  private static boolean hasMeasuredSize(SparkPlan node) {
    return node instanceof ShuffleQueryStageExec
        || node instanceof AQEShuffleReadExec
        || node instanceof FilterExec
        || node instanceof PassThroughExec;
  }

  private static boolean isPlain(Expression key) {
    return Hazard.isRepeatable(Hazard.of(key))
        && !Expressions.any(key, PlanExpression.class::isInstance);
  }

  /** Takes a stage that is about to run. */
  public static SparkPlan shuffleLargest(SparkPlan stage, QuerySettings settings) {
    return Plans.any(stage, node -> ExecutorBroadcastExec.keptBy(node).isPresent())
        ? shuffleLargest(stage, false, settings)
        : stage;
  }

  /**
   * {@code isReliedOn} says whether an operator above needs the node's partitions or their order.
   */
  private static SparkPlan shuffleLargest(
      SparkPlan node, boolean isReliedOn, QuerySettings settings) {
    boolean relies =
        isReliedOn
            || Exchanges.needsShuffle(node)
            || list(node.requiredChildOrdering()).stream().anyMatch(order -> !order.isEmpty())
            || (!(node instanceof Exchange) && Hazard.of(node).contains(Hazard.OPAQUE));
    SparkPlan changed = Plans.mapChildren(node, child -> shuffleLargest(child, relies, settings));
    if (!(changed instanceof BroadcastHashJoinExec join)) {
      return changed;
    }
    Optional<ExecutorBroadcastExec.Kept> kept =
        ExecutorBroadcastExec.keptBy(join.children().apply(buildSide(join)));
    if (kept.isEmpty()) {
      return changed;
    }
    long bytes = kept.get().tableBytes();
    // Where the layout can be observed, only a join that stock Spark cannot run may change.
    double room = settings.executorHeapBytes() * (FreeLayout.isMarked(node) ? 0.5 : 1);
    boolean shuffles =
        (bytes > room || isBeyondSparksLimits(kept.get(), settings.conf()))
            && !relies
            && !FreeLayout.servesRemovedRequest(node)
            && !join.joinType().toString().equals("LeftSingle");
    settings.explain(
        shuffles
            ? "A broadcast of "
                + Utils.bytesToString(bytes)
                + " was too large, so its join was shuffled."
            : "The executors built a broadcast of "
                + Utils.bytesToString(bytes)
                + ", without the driver.");
    return shuffles ? shuffled(join, kept.get(), settings) : changed;
  }

  private static SparkPlan shuffled(
      BroadcastHashJoinExec join, ExecutorBroadcastExec.Kept kept, QuerySettings settings) {
    List<SparkPlan> sides = new ArrayList<>(list(join.children()));
    sides.set(
        buildSide(join),
        new ExecutedExec(sides.get(buildSide(join)).output(), kept.pieces().rows()));
    var merge =
        new SortMergeJoinExec(
            join.leftKeys(),
            join.rightKeys(),
            join.joinType(),
            join.condition(),
            sides.get(0),
            sides.get(1),
            false);
    return Exchanges.overShuffled(merge, sides, settings.conf().defaultNumShufflePartitions());
  }

  /**
   * Takes a stage that is about to run. It must follow a {@link #replaceExchange} whatever the
   * settings now are.
   */
  public static SparkPlan addLoads(SparkPlan node) {
    List<SparkPlan> children =
        new ArrayList<>(list(node.children()).stream().map(BroadcastRule::addLoads).toList());
    if (node instanceof BroadcastHashJoinExec join) {
      int build = buildSide(join);
      if (ExecutorBroadcastExec.keptBy(children.get(build)).isPresent()) {
        var source = new LoadBroadcastExec.Source((BroadcastQueryStageExec) children.get(build));
        children.set(1 - build, new LoadBroadcastExec(source, children.get(1 - build)));
      }
    }
    return Plans.withChildren(node, children);
  }

  /** Returns whether Spark is sure to refuse a table. It takes at least the bytes of its rows. */
  static boolean isBeyondSparksLimits(ExecutorBroadcastExec.Kept kept, SQLConf conf) {
    return kept.size().bytes() >= maxTableBytes(conf) || kept.size().rows() >= MAX_ROWS;
  }

  /** The limit is a setting from Spark 4.1. */
  private static long maxTableBytes(SQLConf conf) {
    return conf.isModifiable(MAX_TABLE_SIZE)
        ? org.apache.spark.network.util.JavaUtils.byteStringAsBytes(
            conf.getConfString(MAX_TABLE_SIZE))
        : 8L << 30;
  }

  private static int buildSide(BroadcastHashJoinExec join) {
    return join.buildSide().equals(BuildLeft$.MODULE$) ? 0 : 1;
  }
}
