package io.busbar.sql.internal.planner.partition;

import static io.busbar.sql.internal.planner.analysis.KnownClasses.roleOf;
import static io.busbar.sql.internal.planner.compat.ScalaConversions.list;
import static io.busbar.sql.internal.planner.compat.ScalaConversions.seq;

import io.busbar.sql.internal.planner.analysis.Role;
import io.busbar.sql.internal.planner.compat.SqlShims;
import io.busbar.sql.internal.planner.operator.ReplacementExec;
import io.busbar.sql.internal.planner.tree.Expressions;
import io.busbar.sql.internal.planner.tree.Plans;
import java.io.Serializable;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.NamedExpression;
import org.apache.spark.sql.catalyst.plans.physical.HashPartitioning;
import org.apache.spark.sql.execution.CoalesceExec;
import org.apache.spark.sql.execution.ColumnarToRowExec;
import org.apache.spark.sql.execution.FileSourceScanExec;
import org.apache.spark.sql.execution.FilterExec;
import org.apache.spark.sql.execution.InputAdapter;
import org.apache.spark.sql.execution.ProjectExec;
import org.apache.spark.sql.execution.SortExec;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.WholeStageCodegenExec;
import org.apache.spark.sql.execution.adaptive.BroadcastQueryStageExec;
import org.apache.spark.sql.execution.python.ArrowEvalPythonExec;
import org.apache.spark.sql.execution.python.BatchEvalPythonExec;
import org.apache.spark.sql.execution.window.WindowExec;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;

/**
 * Derives the plan that samples the keys of a range shuffle from the plan of the shuffle's input.
 *
 * <p>It leaves out the columns that the keys do not need, with the expressions, Python functions
 * and windows that compute them. If a join or an aggregate over hash shuffles remains, it runs that
 * on every eighth partition only, since a hash partition is a random sample of its keys.
 *
 * @param keyColumns the columns from which the keys are computed
 * @param minThinnedBytes the least input of which partitions are left out
 */
public record SamplePlan(List<Attribute> keyColumns, double minThinnedBytes)
    implements Serializable {
  private static final int STRIDE = 8;
  private static final int MIN_SAMPLED_PARTITIONS = 16;

  /** With a partition over this many times the average, the others are no fair sample. */
  private static final int MAX_SKEW = 3;

  /** They add columns to their rows or sort them, and drop none. */
  private static final Set<Class<?>> KEEP_ROWS =
      Set.of(
          WindowExec.class, SortExec.class, BatchEvalPythonExec.class, ArrowEvalPythonExec.class);

  private static final Set<Class<?>> COLUMNAR_FORMATS =
      Set.of(
          org.apache.spark.sql.execution.datasources.parquet.ParquetFileFormat.class,
          org.apache.spark.sql.execution.datasources.orc.OrcFileFormat.class);

  /**
   * Returns a plan with at least the key columns, unless that would be no cheaper than the input.
   */
  Optional<SparkPlan> over(SparkPlan input) {
    SparkPlan plain =
        Plans.without(
            input, node -> node instanceof WholeStageCodegenExec || node instanceof InputAdapter);
    SparkPlan sample = thinned(pruned(plain, keyColumns));
    return sample.fastEquals(plain) ? Optional.empty() : Optional.of(sample);
  }

  private static SparkPlan pruned(SparkPlan node, List<Attribute> needed) {
    Class<?> type = node.getClass();
    Class<?> sparksType =
        node instanceof ReplacementExec replacement ? replacement.original().getClass() : type;
    if (KEEP_ROWS.contains(sparksType)
        && needed.stream().allMatch(Plans.child(node).outputSet()::contains)) {
      return pruned(Plans.child(node), needed);
    } else if (type == ProjectExec.class) {
      List<NamedExpression> kept =
          list(((ProjectExec) node).projectList()).stream()
              .filter(column -> Expressions.positionOf(column.toAttribute(), needed) >= 0)
              .toList();
      return new ProjectExec(
          seq(kept),
          pruned(
              Plans.child(node),
              with(List.of(), kept.stream().map(Expression.class::cast).toList())));
    } else if (type == FilterExec.class) {
      return Plans.mapChildren(
          node, child -> pruned(child, with(needed, list(node.expressions()))));
    }
    SparkPlan source = type == ColumnarToRowExec.class ? Plans.child(node) : node;
    SparkPlan narrow =
        source.getClass() == FileSourceScanExec.class
            ? prunedScan((FileSourceScanExec) source, needed).orElse(node)
            : node;
    // A narrower scan may give batches, and so may the input of a Python function that is left out.
    return narrow.supportsColumnar() && !narrow.supportsRowBased()
        ? new ColumnarToRowExec(narrow)
        : narrow;
  }

  /** Other formats decide by the columns that are read whether a record is malformed. */
  private static Optional<SparkPlan> prunedScan(FileSourceScanExec scan, List<Attribute> needed) {
    Set<String> stored = Set.of(scan.requiredSchema().fieldNames());
    Set<String> partitions = Set.of(scan.relation().partitionSchema().fieldNames());
    List<Attribute> read = with(needed, list(scan.dataFilters()));
    List<Attribute> output =
        list(scan.output()).stream()
            .filter(
                column ->
                    partitions.contains(column.name()) || Expressions.positionOf(column, read) >= 0)
            .toList();
    if (!COLUMNAR_FORMATS.contains(scan.relation().fileFormat().getClass())
        || scan.output().size() != stored.size() + partitions.size() // It has metadata columns.
        || mayChangeReader(scan)
        || output.size() == scan.output().size()) {
      return Optional.empty();
    }
    Set<String> names = output.stream().map(Attribute::name).collect(Collectors.toSet());
    var schema =
        new StructType(
            Arrays.stream(scan.requiredSchema().fields())
                .filter(field -> names.contains(field.name()))
                .toArray(StructField[]::new));
    return Optional.of(SqlShims.copyOfScan(scan, output, schema));
  }

  /**
   * Without its nested columns, such a scan would get the vectorized reader, which accepts fewer
   * files.
   */
  private static boolean mayChangeReader(FileSourceScanExec scan) {
    return !(scan.conf().parquetVectorizedReaderNestedColumnEnabled()
            && scan.conf().orcVectorizedReaderNestedColumnEnabled())
        && !scan.supportsColumnar();
  }

  private static List<Attribute> with(List<Attribute> columns, List<Expression> expressions) {
    return Stream.concat(
            columns.stream(),
            expressions.stream()
                .flatMap(expression -> list(expression.references().toSeq()).stream()))
        .toList();
  }

  private SparkPlan thinned(SparkPlan plan) {
    List<SparkPlan> inputs =
        ShuffleRead.inputsOf(plan).stream()
            .filter(input -> !(input instanceof BroadcastQueryStageExec))
            .toList();
    SparkPlan whole = Plans.without(plan, PartitionAtATimeExec.class::isInstance);
    if (Plans.stageNodes(whole)
            .anyMatch(
                node ->
                    roleOf(node).isOpaque()
                        || roleOf(node) == Role.LIMIT
                        || roleOf(node) == Role.TOP_K
                        || node instanceof CoalesceExec)
        || Plans.stageNodes(whole)
            .noneMatch(
                node ->
                    roleOf(node).isJoin()
                        || roleOf(node) == Role.AGGREGATE
                        || roleOf(node) == Role.WINDOW
                        || roleOf(node) == Role.BUSBAR)) {
      return plan;
    }
    return ShuffleRead.alike(inputs)
        .filter(
            reads ->
                reads.stream()
                    .allMatch(
                        read -> read.stage().outputPartitioning() instanceof HashPartitioning))
        .map(ShuffleRead::totalBytes)
        .filter(this::isLargeAndEven)
        .map(
            bytes ->
                ShuffleRead.reading(
                    whole,
                    IntStream.range(0, bytes.length / STRIDE)
                        .mapToObj(i -> PartitionRange.of(i * STRIDE))
                        .toList()))
        .orElse(plan);
  }

  private boolean isLargeAndEven(long[] bytes) {
    var sizes = Arrays.stream(bytes).summaryStatistics();
    return bytes.length >= STRIDE * MIN_SAMPLED_PARTITIONS
        && sizes.getSum() >= minThinnedBytes
        && sizes.getMax() <= MAX_SKEW * sizes.getAverage();
  }
}
