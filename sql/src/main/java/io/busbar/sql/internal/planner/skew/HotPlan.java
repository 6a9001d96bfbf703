package io.busbar.sql.internal.planner.skew;

import static io.busbar.sql.internal.planner.analysis.KnownClasses.roleOf;
import static io.busbar.sql.internal.planner.compat.ScalaConversions.list;
import static io.busbar.sql.internal.planner.compat.ScalaConversions.seq;

import io.busbar.sql.internal.QuerySettings;
import io.busbar.sql.internal.planner.analysis.Determinism;
import io.busbar.sql.internal.planner.analysis.Hazard;
import io.busbar.sql.internal.planner.analysis.Role;
import io.busbar.sql.internal.planner.operator.LeftAlone;
import io.busbar.sql.internal.planner.operator.SortKeys;
import io.busbar.sql.internal.planner.partition.PartitionRange;
import io.busbar.sql.internal.planner.partition.ShuffleRead;
import io.busbar.sql.internal.planner.tree.Exchanges;
import io.busbar.sql.internal.planner.tree.JoinSides;
import io.busbar.sql.internal.planner.tree.Plans;
import io.busbar.sql.internal.planner.window.WindowGroups;
import io.busbar.sql.internal.planner.window.WindowPiecesExec;
import java.util.ArrayList;
import java.util.List;
import org.apache.spark.sql.catalyst.expressions.SortOrder;
import org.apache.spark.sql.catalyst.expressions.aggregate.Complete$;
import org.apache.spark.sql.catalyst.plans.FullOuter$;
import org.apache.spark.sql.catalyst.plans.physical.HashPartitioning;
import org.apache.spark.sql.execution.PartialReducerPartitionSpec;
import org.apache.spark.sql.execution.SortExec;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.aggregate.AggUtils;
import org.apache.spark.sql.execution.aggregate.BaseAggregateExec;
import org.apache.spark.sql.execution.joins.BaseJoinExec;
import org.apache.spark.sql.execution.joins.SortMergeJoinExec;
import org.apache.spark.sql.execution.window.WindowExec;
import org.apache.spark.sql.internal.SQLConf;

/**
 * Builds the copy of a stage's operators that computes some hot partitions in many tasks.
 *
 * <p>The larger side is read by ranges of map tasks. The operators above it are then rebuilt from
 * the bottom up:
 *
 * <ul>
 *   <li>A join gets the whole partition of its other side in each task.
 *   <li>A full outer join pads the rows with null keys where they are, and shuffles only the
 *       others.
 *   <li>A window gets its rows by ranges of its order, and runs in {@link WindowPiecesExec pieces}.
 *   <li>A partial aggregate stays where it is. Its few rows are shuffled again, and whatever
 *       follows runs as Spark would plan it.
 * </ul>
 */
final class HotPlan {
  /**
   * Each piece of a window fetches a block from every other, so pieces are larger than other tasks.
   */
  private static final int MAX_PIECES = 256;

  private static final int MIN_PIECES = 16;

  /** A window opens those blocks one by one, which for smaller ones costs more than their rows. */
  private static final int MIN_BLOCK_BYTES = 256 << 10;

  private static final int MAX_TASKS = 10_000;

  /** How the rows of a rebuilt node lie in its tasks. */
  private enum Layout {
    /** Each task has rows of the hot partition of one of the {@link #ranges}. */
    BY_MAPS,
    /** Each task has a range of the node's output ordering. */
    IN_PIECES,
    ANYWHERE,
    /** The rows have been aggregated, so a task can take all of a key again. */
    AGGREGATED
  }

  /**
   * A rebuilt node.
   *
   * @param isInOrder whether its tasks, one after another, give the rows of a key in an order that
   *     stock Spark's task could have
   */
  private record Rows(SparkPlan plan, Layout layout, boolean isInOrder) {}

  private final SparkPlan part;
  private final List<ShuffleRead> reads;
  private final List<HotPartition> hot;
  private final boolean hasNullKeys;
  private final double taskBytes;
  private final QuerySettings settings;
  private final ShuffleRead split;
  private final List<WindowExec> windows;
  private final List<PartialReducerPartitionSpec> ranges = new ArrayList<>();

  /** The tasks of the shuffles that this plan adds. */
  private final int pieces;

  private int wantedRanges;

  /** Whether a retry might compute other values in the operators that have been rebuilt so far. */
  private boolean valuesMayVary;

  /** How many columns the key of the latest {@link RangePiecesExec} has. */
  private int pieceColumns;

  HotPlan(
      SparkPlan part,
      List<ShuffleRead> reads,
      List<HotPartition> hot,
      boolean hasNullKeys,
      double taskBytes,
      QuerySettings settings) {
    this.part = part;
    this.reads = reads;
    this.hot = hot;
    this.hasNullKeys = hasNullKeys;
    this.taskBytes = taskBytes;
    this.settings = settings;
    split = reads.get(hot.get(0).side());
    windows =
        Plans.stageNodes(part)
            .filter(WindowExec.class::isInstance)
            .map(WindowExec.class::cast)
            .toList();
    double weight = hot.stream().mapToDouble(HotPartition::weight).sum();
    double pieceBytes =
        Math.max(taskBytes, Math.min(weight / MIN_PIECES, settings.skewThresholdBytes() / 2.0));
    double mostPieces =
        windows.isEmpty() ? MAX_PIECES : Math.max(MIN_PIECES, Math.sqrt(weight / MIN_BLOCK_BYTES));
    pieces = (int) Math.min(Math.min(MAX_PIECES, mostPieces), Math.ceil(weight / pieceBytes));
    double rangeWeight =
        windows.isEmpty() ? Math.max(taskBytes, weight / MAX_TASKS) : weight / pieces;
    for (HotPartition partition : hot) {
      int count = rangeCount(partition, rangeWeight);
      wantedRanges += count;
      ranges.addAll(MapRanges.of(split, partition.index(), count));
    }
  }

  /** The copies of a join's other sides must not outweigh the partition itself. */
  private int rangeCount(HotPartition partition, double rangeWeight) {
    double copied =
        reads.stream()
            .filter(read -> read.stage().id() != split.stage().id() && !hasNullKeys)
            .mapToDouble(read -> (double) read.partitionBytes()[partition.index()])
            .sum();
    return (int) Math.max(1, Math.round(partition.weight() / Math.max(rangeWeight, copied)));
  }

  static boolean isFullJoin(SparkPlan node) {
    return node instanceof BaseJoinExec join && join.joinType().equals(FullOuter$.MODULE$);
  }

  int tasks() {
    return windows.isEmpty() ? ranges.size() : pieces;
  }

  SparkPlan build() throws LeftAlone {
    SparkPlan plan = rebuild(part).plan;
    LeftAlone.unless(
        wantedRanges > hot.size(), "each task would have to read about as much as the whole");
    LeftAlone.unless(ranges.size() > hot.size(), "one map task wrote nearly all of its rows");
    return plan;
  }

  private Rows rebuild(SparkPlan node) throws LeftAlone {
    if (isSplitRead(node)) {
      SparkPlan read =
          windows.isEmpty() ? MapRanges.read(split, ranges) : MapRanges.readInOrder(split, ranges);
      return new Rows(read, Layout.BY_MAPS, true);
    }
    List<SparkPlan> children = new ArrayList<>(list(node.children()));
    int side = ShuffleRead.inputsOf(children.get(0)).stream().anyMatch(this::isSplitRead) ? 0 : 1;
    if (!Exchanges.needsShuffle(node)) {
      Rows below = rebuild(children.get(side));
      children.set(side, below.plan);
      return withinTasks(node, Plans.withChildren(node, children), below);
    }
    Rows below = rebuild(Plans.unsorted(children.get(side)));
    // The tasks of a further shuffle would otherwise each see a row in another attempt, or in none.
    LeftAlone.unless(
        !valuesMayVary || staysSingle(below),
        "a retried task might compute other values for a later step");
    if (below.layout == Layout.AGGREGATED || roleOf(node) == Role.SORT) {
      return reshuffled(node, side, below);
    } else if (roleOf(node) == Role.EQUI_JOIN) {
      return join((BaseJoinExec) node, side, below);
    } else if (node instanceof WindowExec window) {
      return window(window, below);
    }
    LeftAlone.unless(
        isComplete(node) && !isSplitRead(Plans.unsorted(Plans.child(node))),
        "an aggregate needs all of its rows in one task");
    return rebuild(inTwoSteps((BaseAggregateExec) node));
  }

  /** Spark 4.3 merges a partial and a final aggregate if no shuffle lies between them. */
  private static boolean isComplete(SparkPlan node) {
    return node instanceof BaseAggregateExec aggregate
        && list(aggregate.aggregateExpressions()).stream()
            .allMatch(call -> call.mode().equals(Complete$.MODULE$) && !call.isDistinct());
  }

  private static SparkPlan inTwoSteps(BaseAggregateExec complete) {
    SparkPlan last =
        AggUtils.planAggregateWithoutDistinct(
                complete.groupingExpressions(),
                complete.aggregateExpressions(),
                complete.resultExpressions(),
                complete.child())
            .head();
    SparkPlan partial = Plans.child(last);
    return Plans.withChildren(
        last,
        List.of(Exchanges.overShuffled(partial, List.of(Plans.unsorted(complete.child())), 1)));
  }

  private boolean isSplitRead(SparkPlan node) {
    return ShuffleRead.of(node).filter(read -> read.stage().id() == split.stage().id()).isPresent();
  }

  /** For an operator that does not need all rows of a key. */
  private static Rows withinTasks(SparkPlan node, SparkPlan rebuilt, Rows below) throws LeftAlone {
    Role role = roleOf(node);
    if (role == Role.AGGREGATE || role == Role.WINDOW) {
      checkIgnoresOrder(node);
      LeftAlone.unless(role == Role.AGGREGATE, "a limit on a rank follows");
      LeftAlone.unless(
          !Hazard.of(node).contains(Hazard.FAILS_BY_ORDER)
              || Plans.stageNodes(node).noneMatch(WindowExec.class::isInstance),
          "a sum that may overflow must be added up in its window's order");
      return new Rows(rebuilt, Layout.AGGREGATED, false);
    }
    return role == Role.SORT
        ? new Rows(
            rebuilt, below.layout == Layout.IN_PIECES ? Layout.ANYWHERE : below.layout, false)
        : new Rows(rebuilt, below.layout, below.isInOrder);
  }

  private Rows reshuffled(SparkPlan node, int side, Rows below) throws LeftAlone {
    checkIgnoresOrder(node);
    List<SparkPlan> inputs = new ArrayList<>();
    for (SparkPlan child : list(node.children())) {
      inputs.add(inputs.size() == side ? below.plan : whole(Plans.unsorted(child)));
    }
    if (roleOf(node) == Role.SORT) {
      checkCallsNoUserCode(node);
    }
    valuesMayVary |= Hazard.of(node).contains(Hazard.ROUNDS_BY_ORDER);
    SparkPlan plan = Exchanges.overShuffled(node, inputs, staysSingle(below) ? 1 : pieces);
    return new Rows(
        SortOrder.orderingSatisfies(plan.outputOrdering(), node.outputOrdering())
            ? plan
            : new SortExec(node.outputOrdering(), false, plan, 0),
        below.layout == Layout.AGGREGATED ? Layout.AGGREGATED : Layout.ANYWHERE,
        false);
  }

  /** Above a single partition, Spark takes any sorted rows for globally sorted. */
  private boolean staysSingle(Rows below) {
    return split.partitionBytes().length == 1 && below.layout == Layout.AGGREGATED;
  }

  private Rows join(BaseJoinExec join, int side, Rows below) throws LeftAlone {
    var node = (SparkPlan) join;
    LeftAlone.unless(
        (Boolean) settings.conf().getConf(SQLConf.SKEW_JOIN_ENABLED()),
        "spark.sql.adaptive.skewJoin.enabled is false");
    LeftAlone.unless(
        below.layout == Layout.BY_MAPS && split.partitionBytes().length > 1,
        "a further join needs all of its rows in one task");
    SparkPlan other = node.children().apply(1 - side);
    checkCallsNoUserCode(other);
    LeftAlone.unless(
        Plans.stageNodes(other).allMatch(each -> Hazard.isRepeatable(Hazard.of(each))),
        "the other side of its join might have other values in each task");
    if (isFullJoin(node)) {
      LeftAlone.unless(
          hasNullKeys, "a full outer join needs all rows of a key that is not null in one task");
      checkCallsNoUserCode(node.children().apply(side));
      List<SparkPlan> sides = new ArrayList<>(List.of(byMapsOrWhole(Plans.unsorted(other))));
      sides.add(side, below.plan);
      return new Rows(NullKeys.fullJoin(join, sides, pieces), Layout.ANYWHERE, false);
    }
    LeftAlone.unless(
        JoinSides.mayStream(join.joinType(), side),
        "each row on the other side of its join needs all of them");
    List<SparkPlan> children =
        new ArrayList<>(
            List.of(
                ShuffleRead.reading(
                    other,
                    ranges.stream()
                        .map(range -> PartitionRange.of(range.reducerIndex()))
                        .toList())));
    SparkPlan own = node.children().apply(side);
    children.add(
        side,
        own == Plans.unsorted(own) ? below.plan : Plans.withChildren(own, List.of(below.plan)));
    // A sort-merge join gives the rows of a key in the order of its left side.
    boolean isInOrder =
        below.isInOrder
            && side == 0
            && node instanceof SortMergeJoinExec
            && join.leftKeys().size()
                == ((HashPartitioning) split.stage().outputPartitioning()).expressions().size();
    return new Rows(Plans.withChildren(node, children), Layout.BY_MAPS, isInOrder);
  }

  private Rows window(WindowExec window, Rows below) throws LeftAlone {
    WindowGroups.check(window);
    checkCallsNoUserCode(window.child());
    // A piece is read twice, and must have the same rows even if they are computed again in
    // between.
    LeftAlone.unless(
        reads.stream().allMatch(read -> Determinism.hasRepeatableKeys(read.stage())),
        "a retried task might give its window other rows, as after a function of yours, `first` or"
            + " a floating-point sum");
    if (!below.isInOrder) {
      checkIgnoresOrder(window);
    }
    if (!Hazard.isRepeatable(Hazard.of(window))
        && !(reads.size() == 1 && Determinism.hasRepeatableOrder(split.stage()))) {
      LeftAlone.unless(
          !WindowGroups.readsTiesOfOthers(window),
          "`lag`, `lead`, `first` or `last` reads rows whose ties a retried task might order"
              + " otherwise");
      valuesMayVary = true;
    }
    List<SortOrder> order = list(window.child().outputOrdering());
    boolean isSorted = window.child() == Plans.unsorted(window.child());
    boolean keepsTies = windows.stream().anyMatch(WindowGroups::needsPeers);
    LeftAlone.unless(
        SortKeys.areTotal(order)
            && (!WindowGroups.needsPeers(window)
                || SortKeys.areSame(order, list(window.requiredChildOrdering().apply(0)))),
        "its window is sorted by a key that Busbar cannot cut into ranges");
    if (isSorted
        && below.layout == Layout.IN_PIECES
        && (order.size() == pieceColumns || !WindowGroups.needsPeers(window))) {
      return new Rows(
          WindowPiecesExec.of(window, List.of(), below.plan), Layout.IN_PIECES, below.isInOrder);
    }
    pieceColumns = order.size();
    var ranged = new RangePiecesExec(seq(order), keepsTies, pieces, below.plan);
    return new Rows(WindowPiecesExec.of(window, order, ranged), Layout.IN_PIECES, below.isInOrder);
  }

  /** Returns another side of a join with a task for each hot partition. */
  private SparkPlan whole(SparkPlan side) {
    return ShuffleRead.reading(
        side, hot.stream().map(partition -> PartitionRange.of(partition.index())).toList());
  }

  private SparkPlan byMapsOrWhole(SparkPlan side) {
    return ShuffleRead.of(side)
        .map(
            read ->
                MapRanges.read(
                    read,
                    hot.stream()
                        .map(HotPartition::index)
                        .flatMap(
                            index ->
                                MapRanges.of(
                                    read,
                                    index,
                                    1 + (int) (read.partitionBytes()[index] / taskBytes))
                                    .stream())
                        .toList()))
        .orElseGet(() -> whole(side));
  }

  private static void checkIgnoresOrder(SparkPlan node) throws LeftAlone {
    LeftAlone.unless(
        !Hazard.of(node).contains(Hazard.DEPENDS_ON_ORDER),
        "a function such as `first` or `collect_list` depends on the order of its rows");
  }

  /** For operators that will run more than once on the same rows. */
  private static void checkCallsNoUserCode(SparkPlan node) throws LeftAlone {
    LeftAlone.unless(
        Plans.stageNodes(node).noneMatch(each -> Hazard.of(each).contains(Hazard.USER_CODE)),
        "a function of yours would be called more than once for a row");
  }
}
