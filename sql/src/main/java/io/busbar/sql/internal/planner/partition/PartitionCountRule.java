package io.busbar.sql.internal.planner.partition;

import static io.busbar.sql.internal.planner.analysis.KnownClasses.roleOf;

import io.busbar.sql.internal.QuerySettings;
import io.busbar.sql.internal.planner.analysis.InputEstimates;
import io.busbar.sql.internal.planner.analysis.Role;
import io.busbar.sql.internal.planner.compat.SqlShims;
import io.busbar.sql.internal.planner.tree.Plans;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;
import org.apache.spark.sql.catalyst.plans.physical.HashPartitioning;
import org.apache.spark.sql.catalyst.plans.physical.Partitioning;
import org.apache.spark.sql.catalyst.plans.physical.RangePartitioning;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.adaptive.BroadcastQueryStageExec;
import org.apache.spark.sql.execution.exchange.ENSURE_REQUIREMENTS$;
import org.apache.spark.sql.execution.exchange.Exchange;
import org.apache.spark.sql.execution.exchange.ShuffleExchangeExec;
import org.apache.spark.sql.execution.exchange.ValidateRequirements;
import org.apache.spark.sql.internal.SQLConf;

/**
 * Gives the shuffles of a large query more than Spark's 200 partitions, unless the user has set a
 * count. Adaptive execution then merges them, and {@link TaskMemoryRule} fits them to memory.
 *
 * <p>All shuffles of a query get the same count, since Spark shuffles again to join two that
 * differ. The count follows from the query's scans alone, so it does not depend on which stage ends
 * first.
 */
public final class PartitionCountRule {
  static final int SPARKS_COUNT = 200;

  /** Beyond this, Spark records only the average size of a map task's blocks, which hides skew. */
  private static final int MAX_COUNT = 2000;

  /**
   * Rows take about four times their bytes in Parquet, and should fill a quarter of a task's
   * memory.
   */
  private static final int TASK_MEMORY_PER_SCANNED_BYTE = 16;

  /**
   * The driver keeps a byte for each block. Those of one shuffle may take this part of its heap.
   */
  private static final int HEAP_PER_BLOCK = 32;

  private PartitionCountRule() {}

  static boolean mayChooseCount(SQLConf conf) {
    return conf.coalesceShufflePartitionsEnabled()
        && !conf.contains("spark.sql.shuffle.partitions")
        && !conf.contains("spark.sql.adaptive.coalescePartitions.initialPartitionNum");
  }

  /** Takes a whole plan that {@link FreeLayout} has marked. */
  public static SparkPlan apply(SparkPlan plan, QuerySettings settings) {
    int count = mayChooseCount(settings.conf()) ? countFor(plan, settings) : SPARKS_COUNT;
    if (count == SPARKS_COUNT) {
      return plan;
    }
    Set<SparkPlan> raised = Plans.identitySet();
    Plans.nodes(plan).stream()
        .filter(node -> node == plan || node instanceof Exchange)
        .forEach(
            stage ->
                KeyedOperators.rewrite(
                    stage, (part, needsOrder) -> addInputs(part, needsOrder, raised)));
    // Spark computes the copies of a shuffle once, but only while they stay equal.
    Set<Object> kept =
        Plans.nodes(plan).stream()
            .filter(node -> node instanceof Exchange && !raised.contains(node))
            .map(SparkPlan::canonicalized)
            .collect(Collectors.toSet());
    raised.removeIf(exchange -> kept.contains(exchange.canonicalized()));
    SparkPlan changed = withCount(plan, raised, count);
    return ValidateRequirements.validate(changed) ? changed : plan;
  }

  private static SparkPlan addInputs(SparkPlan part, boolean needsOrder, Set<SparkPlan> raised) {
    List<SparkPlan> inputs =
        Plans.stageInputs(part)
            .filter(
                input ->
                    roleOf(input) != Role.BROADCAST && !(input instanceof BroadcastQueryStageExec))
            .toList();
    if (TaskMemoryRule.mayRunInSteps(part, needsOrder)
        && inputs.stream().allMatch(PartitionCountRule::hasSparksCount)) {
      raised.addAll(inputs);
    }
    return part;
  }

  private static boolean hasSparksCount(SparkPlan node) {
    Partitioning partitioning = node.outputPartitioning();
    return roleOf(node) == Role.SHUFFLE
        && ((ShuffleExchangeExec) node).shuffleOrigin().equals(ENSURE_REQUIREMENTS$.MODULE$)
        && partitioning.numPartitions() == SPARKS_COUNT
        && (partitioning.getClass() == HashPartitioning.class
            || partitioning instanceof RangePartitioning);
  }

  private static SparkPlan withCount(SparkPlan node, Set<SparkPlan> raised, int count) {
    if (!raised.contains(node)) {
      return Plans.mapChildren(node, child -> withCount(child, raised, count));
    }
    return SqlShims.copyOfExchange(
        (ShuffleExchangeExec) node,
        withCount(Plans.child(node), raised, count),
        node.outputPartitioning() instanceof RangePartitioning ranges
            ? new RangePartitioning(ranges.ordering(), count)
            : new HashPartitioning(
                ((HashPartitioning) node.outputPartitioning()).expressions(), count));
  }

  /** Returns a multiple of Spark's count. */
  private static int countFor(SparkPlan plan, QuerySettings settings) {
    double bytes = scannedBytes(plan, 0);
    double partitionBytes =
        Math.min(
            TaskMemoryRule.advisoryBytes(settings.conf()),
            (double) settings.taskMemoryBytes() / TASK_MEMORY_PER_SCANNED_BYTE);
    double maps = Math.max(1, bytes / settings.conf().filesMaxPartitionBytes());
    double affordable = Runtime.getRuntime().maxMemory() / (HEAP_PER_BLOCK * maps);
    double count = Math.min(Math.min(bytes / partitionBytes, affordable), MAX_COUNT);
    return SPARKS_COUNT * Math.max(1, (int) Math.ceil(count / SPARKS_COUNT));
  }

  /**
   * Returns the bytes of all scans below a node. A scan counts for more if its rows become wider on
   * their way to the next shuffle, where they have {@code shuffledWidth} bytes by their types.
   */
  private static double scannedBytes(SparkPlan node, int shuffledWidth) {
    List<SparkPlan> inputs = Plans.inputs(node);
    if (!inputs.isEmpty()) {
      int width = roleOf(node) == Role.SHUFFLE ? node.schema().defaultSize() : shuffledWidth;
      return inputs.stream().mapToDouble(input -> scannedBytes(input, width)).sum();
    }
    double bytes = new InputEstimates().inputBytes(node);
    return bytes * Math.max(1.0, (double) shuffledWidth / Math.max(1, node.schema().defaultSize()));
  }
}
