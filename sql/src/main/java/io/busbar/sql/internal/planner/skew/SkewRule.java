package io.busbar.sql.internal.planner.skew;

import static io.busbar.sql.internal.planner.analysis.KnownClasses.roleOf;
import static io.busbar.sql.internal.planner.compat.ScalaConversions.list;
import static io.busbar.sql.internal.planner.compat.ScalaConversions.seq;

import io.busbar.sql.internal.QuerySettings;
import io.busbar.sql.internal.planner.analysis.FreeLayout;
import io.busbar.sql.internal.planner.analysis.Hazard;
import io.busbar.sql.internal.planner.analysis.Role;
import io.busbar.sql.internal.planner.operator.LeftAlone;
import io.busbar.sql.internal.planner.partition.KeyedOperators;
import io.busbar.sql.internal.planner.partition.PartitionRange;
import io.busbar.sql.internal.planner.partition.ShuffleRead;
import io.busbar.sql.internal.planner.partition.SplitSkewExec;
import io.busbar.sql.internal.planner.partition.TaskMemoryRule;
import io.busbar.sql.internal.planner.tree.Exchanges;
import io.busbar.sql.internal.planner.tree.Expressions;
import io.busbar.sql.internal.planner.tree.Plans;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.NavigableSet;
import java.util.Objects;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.Collectors;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.Literal;
import org.apache.spark.sql.catalyst.plans.physical.HashPartitioning;
import org.apache.spark.sql.catalyst.plans.physical.Partitioning;
import org.apache.spark.sql.catalyst.plans.physical.SinglePartition$;
import org.apache.spark.sql.execution.FilterExec;
import org.apache.spark.sql.execution.ProjectExec;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.aggregate.HashAggregateExec;
import org.apache.spark.sql.execution.joins.BaseJoinExec;
import org.apache.spark.sql.internal.SQLConf;
import org.apache.spark.util.Utils;

/**
 * Splits the hot partitions of a stage's joins and windows over many tasks. It runs when the stage
 * starts, and so knows the size of each partition. A stage without a hot one stays as it is.
 *
 * <p>The stage's operators are copied. One copy reads the ordinary partitions, and {@link HotPlan}
 * turns the others into plans that need not see a key's rows in one task.
 */
public final class SkewRule {
  /** On few cores, a split stage still gets this many tasks. The cluster may grow while it runs. */
  private static final int MIN_TASKS = 16;

  /** A partition is split only if that gives more tasks than this. */
  private static final int MIN_SPLITS = 4;

  private static final int TASKS_PER_THRESHOLD = 8;

  private static final String SPARKS_THRESHOLD =
      "spark.sql.adaptive.skewJoin.skewedPartitionThresholdInBytes";

  private static final Set<Class<?>> CONSUMERS =
      Set.of(ProjectExec.class, FilterExec.class, HashAggregateExec.class);

  /** Hot partitions that are split alike. */
  private record Branch(int side, boolean hasNullKeys) {}

  private final SparkPlan part;
  private final List<ShuffleRead> reads;
  private final QuerySettings settings;
  private final List<HotPartition> partitions;
  private final long[] bytes;
  private final double taskBytes;

  private SkewRule(SparkPlan part, List<ShuffleRead> reads, QuerySettings settings) {
    this.part = part;
    this.reads = reads;
    this.settings = settings;
    bytes = ShuffleRead.totalBytes(reads);
    partitions = HotPartition.weigh(reads, Plans.stageNodes(part).anyMatch(SkewRule::makesPairs));
    double share =
        partitions.stream().mapToDouble(HotPartition::weight).sum()
            / Math.max(MIN_TASKS, settings.spark().defaultParallelism());
    taskBytes =
        Math.max(
            Math.min(share, TaskMemoryRule.advisoryBytes(settings.conf())),
            (double) thresholdBytes() / TASKS_PER_THRESHOLD);
  }

  public static SparkPlan apply(SparkPlan stage, QuerySettings settings) {
    SparkPlan split =
        KeyedOperators.rewrite(
            stage,
            (part, needsOrder) ->
                ShuffleRead.below(part)
                    .filter(reads -> reads.stream().allMatch(SkewRule::isHashedOrSingle))
                    .map(reads -> new SkewRule(part, reads, settings).split())
                    .orElse(part));
    return withConsumersInBranches(split);
  }

  /**
   * Copies the projections, predicates and partial aggregates above a split into each of its
   * branches. Spark then generates one loop for them and a join, which need not write out each
   * pair.
   */
  private static SparkPlan withConsumersInBranches(SparkPlan original) {
    SparkPlan node = Plans.mapChildren(original, SkewRule::withConsumersInBranches);
    if (CONSUMERS.contains(node.getClass())
        && Plans.child(node) instanceof SplitSkewExec split
        && !Exchanges.needsShuffle(node)
        && node.subqueries().isEmpty()
        && !Hazard.of(node).contains(Hazard.OPAQUE)
        && list(split.children()).stream().allMatch(each -> each.output().equals(split.output()))) {
      return SplitSkewExec.inPlaceOf(
          node,
          list(split.children()).stream()
              .map(branch -> Plans.withChildren(node, List.of(branch)))
              .toList());
    }
    return node;
  }

  private static boolean isHashedOrSingle(ShuffleRead read) {
    Partitioning partitioning = read.stage().outputPartitioning();
    return partitioning.getClass() == HashPartitioning.class
        || partitioning instanceof SinglePartition$;
  }

  private static boolean makesPairs(SparkPlan node) {
    return roleOf(node) == Role.EQUI_JOIN
        && Exchanges.needsShuffle(node)
        && !HotPlan.isFullJoin(node)
        && node instanceof BaseJoinExec join
        && (join.condition().isDefined() || join.right().outputSet().subsetOf(node.outputSet()));
  }

  private SparkPlan split() {
    List<SparkPlan> branches = new ArrayList<>();
    TreeSet<Integer> split = new TreeSet<>();
    hotPartitions()
        .forEach(
            (branch, hot) -> {
              try {
                checkMayChange();
                var plan = new HotPlan(part, reads, hot, branch.hasNullKeys, taskBytes, settings);
                branches.add(plan.build());
                hot.forEach(partition -> split.add(partition.index()));
                settings.explain(describe(branch, hot) + " split over " + plan.tasks() + " tasks.");
              } catch (LeftAlone reason) {
                settings.explain(
                    describe(branch, hot) + " not split: " + reason.getMessage() + ".");
              }
            });
    if (branches.isEmpty()) {
      return part;
    }
    List<PartitionRange> ordinary = tasksWithout(split);
    if (!ordinary.isEmpty()) {
      branches.add(0, ShuffleRead.reading(part, ordinary));
    }
    return SplitSkewExec.inPlaceOf(part, branches);
  }

  private Map<Branch, List<HotPartition>> hotPartitions() {
    double factor = (Double) settings.conf().getConf(SQLConf.SKEW_JOIN_SKEWED_PARTITION_FACTOR());
    double ordinary = bytes.length == 1 ? 0 : factor * HotPartition.median(bytes);
    double least = Math.max(Math.max((double) thresholdBytes(), ordinary), MIN_SPLITS * taskBytes);
    boolean isFullJoin = Plans.stageNodes(part).anyMatch(HotPlan::isFullJoin);
    return partitions.stream()
        .filter(partition -> partition.weight() > least)
        .collect(
            Collectors.groupingBy(
                hot -> new Branch(hot.side(), isFullJoin && mayHaveNullKeys(hot)),
                LinkedHashMap::new,
                Collectors.toList()));
  }

  private long thresholdBytes() {
    return settings.conf().contains(SPARKS_THRESHOLD) && bytes.length > 1
        ? (Long) settings.conf().getConf(SQLConf.SKEW_JOIN_SKEWED_PARTITION_THRESHOLD())
        : settings.skewThresholdBytes();
  }

  private void checkMayChange() throws LeftAlone {
    LeftAlone.unless(
        reads.stream().allMatch(ShuffleRead::isPlanned) && !FreeLayout.servesRemovedRequest(part),
        "the query asks for this partitioning or order");
    LeftAlone.unless(
        FreeLayout.isMarked(part),
        "what reads the rows next can observe their order or their partitions, as `collect`,"
            + " `cache`, `first` and `sample` can");
    LeftAlone.unless(
        KeyedOperators.keepsPartitionsApart(part),
        "the stage has an operator or a function that can observe its partitions");
  }

  /** A key of one column is null in one known partition. A longer one may have a null in any. */
  private boolean mayHaveNullKeys(HotPartition hot) {
    if (!(reads.get(hot.side()).stage().outputPartitioning() instanceof HashPartitioning hashed)) {
      return false;
    }
    List<Expression> key = list(hashed.expressions());
    var ofNull =
        new HashPartitioning(seq(List.of(new Literal(null, key.get(0).dataType()))), bytes.length);
    return key.stream().anyMatch(Expression::nullable)
        && (key.size() > 1 || ofNull.partitionIdExpression().eval(null).equals(hot.index()));
  }

  /**
   * Returns the tasks for the other partitions, which are no larger than those for the hot ones.
   */
  private List<PartitionRange> tasksWithout(NavigableSet<Integer> split) {
    List<PartitionRange> tasks = new ArrayList<>();
    for (int start = 0; start < bytes.length; ) {
      int end = Objects.requireNonNullElse(split.ceiling(start), bytes.length);
      tasks.addAll(new PartitionRange(start, end).cut(bytes, taskBytes));
      start = end + 1;
    }
    tasks.removeIf(task -> task.sum(bytes) == 0);
    return tasks;
  }

  /** Returns the start of a sentence, up to its last verb. */
  private String describe(Branch branch, List<HotPartition> hot) {
    ShuffleRead read = reads.get(branch.side);
    if (!(read.stage().outputPartitioning() instanceof HashPartitioning hashed)) {
      return "All "
          + Utils.bytesToString(bytes[0])
          + " of a stage were in one partition, which was";
    }
    long[] sizes = read.partitionBytes();
    double share =
        (double) hot.stream().mapToLong(each -> sizes[each.index()]).sum()
            / Arrays.stream(sizes).sum();
    return String.format(
        Locale.ROOT,
        "%s by %s held %.0f%% of a shuffle's bytes, and %s",
        hot.size() == 1 ? "One partition" : hot.size() + " partitions",
        Expressions.columnNames(list(hashed.expressions())),
        100 * share,
        hot.size() == 1 ? "was" : "were");
  }
}
