package io.busbar.sql.internal.planner.window;

import static io.busbar.sql.internal.planner.compat.ScalaConversions.classTag;
import static io.busbar.sql.internal.planner.compat.ScalaConversions.list;
import static io.busbar.sql.internal.planner.compat.ScalaConversions.seq;

import io.busbar.sql.internal.QuerySettings;
import io.busbar.sql.internal.planner.compat.ScalaConversions;
import io.busbar.sql.internal.planner.compat.UnaryExec;
import io.busbar.sql.internal.planner.operator.PlaceholderExec;
import io.busbar.sql.internal.planner.operator.ReplacementExec;
import io.busbar.sql.internal.planner.operator.SortKeys;
import io.busbar.sql.internal.planner.tree.Projections;
import io.busbar.sql.internal.rows.OperatorIterator;
import io.busbar.sql.internal.rows.ProjectionFactory;
import io.busbar.sql.internal.rows.RowOperator;
import io.busbar.sql.internal.sort.SortOperator;
import io.busbar.sql.internal.sort.SorterContext;
import io.busbar.sql.internal.sort.TaskSorterContext;
import io.busbar.sql.internal.window.OffsetWindow;
import io.busbar.sql.internal.window.PieceSummarizer;
import io.busbar.sql.internal.window.RunningWindow;
import io.busbar.sql.internal.window.WindowPiece;
import java.io.Serializable;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.spark.HashPartitioner;
import org.apache.spark.rdd.RDD;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.NamedExpression;
import org.apache.spark.sql.catalyst.expressions.SortOrder;
import org.apache.spark.sql.execution.ProjectExec;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.metric.SQLMetric;
import org.apache.spark.sql.execution.window.WindowExec;
import org.jspecify.annotations.Nullable;
import scala.Function2;
import scala.Tuple2;
import scala.collection.Iterator;
import scala.collection.immutable.Seq;

/**
 * A window whose partitions may span many tasks, each of which has a range of the sort key.
 *
 * <p>It reads its input twice. One stage summarizes each piece, from only the columns that the
 * window reads, and sends the summary to all pieces. The next computes the pieces. The driver sees
 * neither.
 */
public final class WindowPiecesExec extends UnaryExec {
  private static final long serialVersionUID = 1;

  private final Seq<NamedExpression> columns;
  private final Seq<Expression> partitionSpec;
  private final Seq<SortOrder> orderSpec;

  /** What each piece is sorted by first. It is empty if the child is sorted. */
  private final Seq<SortOrder> sortOrder;

  /** The columns must come group by group, as {@link #of} arranges them. */
  public WindowPiecesExec(
      Seq<NamedExpression> columns,
      Seq<Expression> partitionSpec,
      Seq<SortOrder> orderSpec,
      Seq<SortOrder> sortOrder,
      SparkPlan child) {
    super(child);
    this.columns = columns;
    this.partitionSpec = partitionSpec;
    this.orderSpec = orderSpec;
    this.sortOrder = sortOrder;
  }

  /** Takes a window that has passed {@link WindowGroups#check}. */
  public static SparkPlan of(WindowExec window, List<SortOrder> sortOrder, SparkPlan pieces) {
    List<NamedExpression> grouped =
        WindowGroups.of(window).values().stream().flatMap(List::stream).toList();
    var node =
        new WindowPiecesExec(
            seq(grouped), window.partitionSpec(), window.orderSpec(), seq(sortOrder), pieces);
    return grouped.equals(list(window.windowExpression()))
        ? node
        : new ProjectExec(seq(list(window.output())), node);
  }

  @Override
  public String nodeName() {
    return "BusbarWindowPieces";
  }

  @Override
  protected List<Object> arguments() {
    return List.of(columns, partitionSpec, orderSpec, sortOrder, child());
  }

  @Override
  protected List<Object> explainArguments() {
    return List.of(columns);
  }

  @Override
  public SparkPlan withNewChildInternal(SparkPlan child) {
    return new WindowPiecesExec(columns, partitionSpec, orderSpec, sortOrder, child);
  }

  @Override
  public Seq<Attribute> output() {
    return seq(
        Stream.concat(
                list(child().output()).stream(),
                list(columns).stream().map(NamedExpression::toAttribute))
            .toList());
  }

  @Override
  public Seq<SortOrder> outputOrdering() {
    return sortOrder.isEmpty() ? child().outputOrdering() : sortOrder;
  }

  @Override
  protected Map<String, SQLMetric> createMetrics() {
    return ReplacementExec.operatorMetrics(sparkContext());
  }

  @Override
  public RDD<InternalRow> doExecute() {
    var window =
        new WindowExec(columns, partitionSpec, orderSpec, new PlaceholderExec(child().output()));
    var metrics =
        new TaskSorterContext.Metrics(
            longMetric("sortTime"), longMetric("peakMemory"), longMetric("spillSize"));
    var sorting =
        new Sorting(metrics, new QuerySettings(sparkContext(), conf()).operatorLimitBytes());
    RDD<InternalRow> rows = child().execute();
    int pieces = rows.getNumPartitions();
    RDD<Tuple2<Integer, byte[]>> summaries =
        rows.mapPartitionsWithIndex(
                summarize(window, sorting), false, ScalaConversions.<byte[]>classTag(byte[].class))
            .toJavaRDD()
            .flatMapToPair(
                summary ->
                    IntStream.range(0, pieces)
                        .mapToObj(piece -> new Tuple2<>(piece, summary))
                        .iterator())
            .partitionBy(new HashPartitioner(pieces))
            .rdd();
    var compute =
        new Compute(
            sort(list(child().output())), operators(window), sorting, longMetric("numOutputRows"));
    return rows.zipPartitions(
        summaries, compute, classTag(Tuple2.class), classTag(InternalRow.class));
  }

  private Summarize summarize(WindowExec window, Sorting sorting) {
    List<Attribute> input = list(child().output());
    List<Attribute> read = input.stream().filter(references()::contains).toList();
    List<RunningWindow.FunctionsFactory> running = new ArrayList<>();
    OffsetWindow.Spec offsets = null;
    for (var group : WindowGroups.of(window).entrySet()) {
      WindowExec narrow = WindowGroups.with(window, group.getValue(), seq(read));
      if (group.getKey().isEmpty()) {
        offsets = WindowGroups.offsets(narrow);
      } else {
        running.add(WindowStates.of(narrow).orElseThrow().partialFunctions());
      }
    }
    return new Summarize(
        Projections.of(read, input),
        WindowGroups.needsSortedSummary(window) ? sort(read) : null,
        new PieceSummarizer.Spec(
            WindowGroups.partitionKey(WindowGroups.with(window, List.of(), seq(read))),
            running,
            offsets),
        sorting);
  }

  /** Returns an operator for each group, which appends its columns to those of the one before. */
  private static List<PieceOperator> operators(WindowExec window) {
    List<PieceOperator> operators = new ArrayList<>();
    Seq<Attribute> input = window.child().output();
    int runningGroups = 0;
    for (var group : WindowGroups.of(window).entrySet()) {
      WindowExec own = WindowGroups.with(window, group.getValue(), input);
      if (group.getKey().isEmpty()) {
        OffsetWindow.Spec spec = WindowGroups.offsets(own);
        operators.add((piece, context) -> piece.offsets(spec));
      } else {
        RunningWindow.Factory spec = WindowStates.of(own).orElseThrow().operator();
        int index = runningGroups++;
        operators.add((piece, context) -> piece.running(spec, index, context));
      }
      input = own.output();
    }
    return operators;
  }

  private SortOperator.@Nullable Factory sort(List<Attribute> input) {
    return sortOrder.isEmpty()
        ? null
        : new SortOperator.Factory(SortKeys.of(list(sortOrder), input, false), input.size());
  }

  private interface PieceOperator extends Serializable {
    RowOperator create(WindowPiece piece, SorterContext context);
  }

  private record Sorting(TaskSorterContext.Metrics metrics, long memoryLimitBytes)
      implements Serializable {
    SorterContext newContext() {
      return new TaskSorterContext(metrics, memoryLimitBytes);
    }

    Iterator<InternalRow> sorted(Iterator<InternalRow> rows, SortOperator.@Nullable Factory sort) {
      return sort == null ? rows : new OperatorIterator(rows, sort.create(newContext()), null);
    }
  }

  private record Summarize(
      ProjectionFactory narrow,
      SortOperator.@Nullable Factory sort,
      PieceSummarizer.Spec spec,
      Sorting sorting)
      implements Function2<Object, Iterator<InternalRow>, Iterator<byte[]>>, Serializable {
    @Override
    public Iterator<byte[]> apply(Object piece, Iterator<InternalRow> rows) {
      Iterator<InternalRow> read = sorting.sorted(rows.map(narrow.create()), sort);
      return seq(PieceSummarizer.summarize(spec, (Integer) piece, read).stream().toList())
          .iterator();
    }
  }

  private record Compute(
      SortOperator.@Nullable Factory sort,
      List<PieceOperator> operators,
      Sorting sorting,
      SQLMetric outputRows)
      implements Function2<
              Iterator<InternalRow>, Iterator<Tuple2<Integer, byte[]>>, Iterator<InternalRow>>,
          Serializable {
    @Override
    public Iterator<InternalRow> apply(
        Iterator<InternalRow> input, Iterator<Tuple2<Integer, byte[]>> summaries) {
      var piece = new WindowPiece(summaries);
      Iterator<InternalRow> rows = sorting.sorted(input, sort);
      for (int i = 0; i < operators.size(); i++) {
        rows =
            new OperatorIterator(
                rows,
                operators.get(i).create(piece, sorting.newContext()),
                i + 1 == operators.size() ? outputRows : null);
      }
      return rows;
    }
  }
}
