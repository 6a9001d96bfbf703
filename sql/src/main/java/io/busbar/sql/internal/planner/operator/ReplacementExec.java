package io.busbar.sql.internal.planner.operator;

import static io.busbar.sql.internal.planner.compat.ScalaConversions.classTag;
import static io.busbar.sql.internal.planner.compat.ScalaConversions.list;
import static io.busbar.sql.internal.planner.compat.ScalaConversions.seq;

import io.busbar.sql.internal.QuerySettings;
import io.busbar.sql.internal.planner.compat.UnaryExec;
import io.busbar.sql.internal.planner.tree.Expressions;
import io.busbar.sql.internal.planner.tree.Plans;
import io.busbar.sql.internal.rows.OperatorIterator;
import io.busbar.sql.internal.rows.RowOperator;
import io.busbar.sql.internal.sort.OperatorFactory;
import io.busbar.sql.internal.sort.TaskSorterContext;
import java.io.Serializable;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;
import org.apache.spark.SparkContext;
import org.apache.spark.rdd.RDD;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.AttributeSet;
import org.apache.spark.sql.catalyst.expressions.AttributeSet$;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.PlanExpression;
import org.apache.spark.sql.catalyst.expressions.SortOrder;
import org.apache.spark.sql.catalyst.plans.physical.Distribution;
import org.apache.spark.sql.catalyst.plans.physical.Partitioning;
import org.apache.spark.sql.execution.CodegenSupport;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.WholeStageCodegenExec;
import org.apache.spark.sql.execution.metric.SQLMetric;
import org.apache.spark.sql.execution.metric.SQLMetrics;
import org.apache.spark.sql.execution.window.WindowExec;
import org.jspecify.annotations.Nullable;
import scala.Function1;
import scala.collection.Iterator;
import scala.collection.immutable.Seq;

/**
 * Runs a {@link RowOperator} in place of one or two of Spark's operators. It has their columns and
 * their partitioning, and Spark takes it for them when it looks for an exchange to reuse.
 */
public final class ReplacementExec extends UnaryExec {
  private static final long serialVersionUID = 1;

  /**
   * What is replaced, and by what.
   *
   * @param name the node's name in EXPLAIN
   * @param details what EXPLAIN prints after that
   * @param replaced Spark's operators, above a placeholder for their input
   * @param keepsOrder whether the rows come out in the order that Spark's operators promise
   * @param memoryLimitBytes the most that each sorter of the operator takes before it spills
   */
  public record Replacement(
      String name,
      String details,
      SparkPlan replaced,
      OperatorFactory operator,
      boolean keepsOrder,
      long memoryLimitBytes)
      implements Serializable {}

  /**
   * What Spark's operator does with its input even if nothing reads its output. An error or an
   * observed metric below it shows that.
   */
  private enum Opening {
    READS_NOTHING,
    OPENS_INPUT,
    READS_INPUT
  }

  private final Replacement replacement;
  private final Seq<Expression> replacedExpressions;
  private final Running running = new Running();
  private transient @Nullable SparkPlan original;

  /** {@code replacedExpressions} is there so that the analysis of hazards finds them. */
  public ReplacementExec(
      Replacement replacement, Seq<Expression> replacedExpressions, SparkPlan child) {
    super(child);
    this.replacement = replacement;
    this.replacedExpressions = replacedExpressions;
  }

  /**
   * Returns the node that replaces a chain of operators.
   *
   * @param top the uppermost of them
   * @param input the node below the lowest
   */
  public static ReplacementExec of(
      String name,
      String details,
      SparkPlan top,
      SparkPlan input,
      OperatorFactory operator,
      boolean keepsOrder,
      QuerySettings settings) {
    SparkPlan replaced =
        substitute(top, node -> node == input, new PlaceholderExec(input.output()));
    var node =
        new ReplacementExec(
            new Replacement(
                name, details, replaced, operator, keepsOrder, settings.operatorLimitBytes()),
            seq(
                Plans.nodes(replaced).stream()
                    .flatMap(each -> list(each.expressions()).stream())
                    .toList()),
            input);
    node.copyTagsFrom(top);
    return node;
  }

  /**
   * Returns whether an operator's expressions can be bound once, on the driver. A subquery's
   * cannot.
   */
  public static boolean canReplace(SparkPlan node) {
    return list(node.expressions()).stream()
        .noneMatch(root -> Expressions.any(root, PlanExpression.class::isInstance));
  }

  /** Returns Spark's operators, above this node's child. */
  public synchronized SparkPlan original() {
    if (original == null) {
      original = substitute(replacement.replaced, PlaceholderExec.class::isInstance, child());
    }
    return original;
  }

  private static SparkPlan substitute(
      SparkPlan node, Predicate<SparkPlan> isInput, SparkPlan input) {
    return isInput.test(node)
        ? input
        : Plans.mapChildren(node, child -> substitute(child, isInput, input));
  }

  @Override
  public String nodeName() {
    return replacement.name;
  }

  @Override
  protected List<Object> arguments() {
    return List.of(replacement, replacedExpressions, child());
  }

  @Override
  protected List<Object> explainArguments() {
    return List.of(replacement.details);
  }

  @Override
  public SparkPlan withNewChildInternal(SparkPlan child) {
    return new ReplacementExec(replacement, replacedExpressions, child);
  }

  @Override
  public SparkPlan doCanonicalize() {
    var same = (SparkPlan) original().canonicalized();
    return replacement.keepsOrder ? same : new Reordered(same);
  }

  @Override
  public Seq<Attribute> output() {
    return replacement.replaced.output();
  }

  @Override
  public AttributeSet producedAttributes() {
    return AttributeSet$.MODULE$.apply(replacedExpressions);
  }

  @Override
  public Partitioning outputPartitioning() {
    return original().outputPartitioning();
  }

  @Override
  public Seq<SortOrder> outputOrdering() {
    return replacement.keepsOrder ? original().outputOrdering() : seq(List.of());
  }

  @Override
  public Seq<Distribution> requiredChildDistribution() {
    return replacement.replaced.requiredChildDistribution();
  }

  @Override
  protected Map<String, SQLMetric> createMetrics() {
    return operatorMetrics(sparkContext());
  }

  /** Returns the metrics of an operator that sorts or holds rows. */
  public static Map<String, SQLMetric> operatorMetrics(SparkContext spark) {
    return Map.of(
        "numOutputRows", SQLMetrics.createMetric(spark, "number of output rows"),
        "sortTime", SQLMetrics.createTimingMetric(spark, "sort time", -1),
        "peakMemory", SQLMetrics.createSizeMetric(spark, "peak memory", -1),
        "spillSize", SQLMetrics.createSizeMetric(spark, "spill size", -1));
  }

  @Override
  public RDD<InternalRow> doExecute() {
    var metrics =
        new TaskSorterContext.Metrics(
            longMetric("sortTime"), longMetric("peakMemory"), longMetric("spillSize"));
    var start =
        new Start(
            replacement.operator,
            replacement.memoryLimitBytes,
            metrics,
            longMetric("numOutputRows"),
            running,
            opening());
    return child().execute().mapPartitions(start, false, classTag(InternalRow.class));
  }

  private Opening opening() {
    if (replacement.replaced instanceof WindowExec) {
      return Opening.OPENS_INPUT;
    }
    boolean isGenerated =
        replacement.replaced instanceof CodegenSupport generated
            && generated.supportCodegen()
            && conf().wholeStageEnabled()
            && !WholeStageCodegenExec.isTooManyFields(conf(), schema());
    return isGenerated ? Opening.READS_NOTHING : Opening.READS_INPUT;
  }

  /** A sort-merge join calls this in a task, once it needs no more rows of its inputs. */
  @Override
  public void cleanupResources() {
    if (running.sorters != null) {
      running.sorters.closeSorters();
    }
    super.cleanupResources();
  }

  /** In a task, the copies of this node and of its function share one of these. */
  private static final class Running implements Serializable {
    private static final long serialVersionUID = 1;
    private transient @Nullable TaskSorterContext sorters;
  }

  /** In a canonical plan, it keeps Spark from reusing these rows where their order matters. */
  public static final class Reordered extends UnaryExec {
    private static final long serialVersionUID = 1;

    public Reordered(SparkPlan child) {
      super(child);
    }

    @Override
    public String nodeName() {
      return "BusbarReordered";
    }

    @Override
    public SparkPlan withNewChildInternal(SparkPlan child) {
      return new Reordered(child);
    }
  }

  private record Start(
      OperatorFactory operator,
      long memoryLimitBytes,
      TaskSorterContext.Metrics metrics,
      SQLMetric outputRows,
      Running running,
      Opening opening)
      implements Function1<Iterator<InternalRow>, Iterator<InternalRow>>, Serializable {
    @Override
    public Iterator<InternalRow> apply(Iterator<InternalRow> rows) {
      var sorters = new TaskSorterContext(metrics, memoryLimitBytes);
      running.sorters = sorters;
      var output = new OperatorIterator(rows, operator.create(sorters), outputRows);
      if (opening == Opening.READS_INPUT) {
        output.start();
      } else if (opening == Opening.OPENS_INPUT) {
        rows.hasNext();
      }
      return output;
    }
  }
}
