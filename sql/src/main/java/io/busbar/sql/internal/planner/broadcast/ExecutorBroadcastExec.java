package io.busbar.sql.internal.planner.broadcast;

import static java.util.Objects.requireNonNull;

import io.busbar.sql.internal.broadcast.BroadcastPieces;
import io.busbar.sql.internal.broadcast.DeferredRelation;
import io.busbar.sql.internal.broadcast.RowChunk;
import io.busbar.sql.internal.broadcast.SmallResult;
import io.busbar.sql.internal.planner.compat.PassThroughExec;
import io.busbar.sql.internal.planner.tree.KeyHashExpressions;
import io.busbar.sql.internal.planner.tree.Plans;
import io.busbar.sql.internal.planner.tree.Projections;
import java.io.Serializable;
import java.util.List;
import java.util.NoSuchElementException;
import java.util.Optional;
import java.util.function.Supplier;
import org.apache.spark.rdd.RDD;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.adaptive.BroadcastQueryStageExec;
import org.apache.spark.sql.execution.joins.HashedRelation;
import org.apache.spark.sql.execution.joins.HashedRelationBroadcastMode;
import org.jspecify.annotations.Nullable;
import scala.Option;
import scala.Tuple2;
import scala.collection.AbstractIterator;
import scala.collection.Iterator;

/**
 * Sits below a broadcast exchange, and answers its request to collect the rows. Few rows are
 * collected as on stock Spark. Many stay on the executors as {@link BroadcastPieces}, and the
 * exchange broadcasts only a {@link DeferredRelation}.
 */
public final class ExecutorBroadcastExec extends PassThroughExec {
  private static final long serialVersionUID = 1;

  /** Spark's hash table takes about this much for each row, beyond the row and its length. */
  private static final int TABLE_BYTES_PER_ROW = 32;

  /** Spark's exchange refuses more rows than this, unless their key is an integer. */
  private static final long MAX_ROWS = 340_000_000;

  /** A broadcast that has stayed on the executors. */
  record Kept(BroadcastPieces pieces, BroadcastPieces.Size size) implements Serializable {
    long tableBytes() {
      return ExecutorBroadcastExec.tableBytes(size.rows(), size.bytes());
    }
  }

  /**
   * How to broadcast.
   *
   * @param tableKey the key of the hash table, bound to the rows. It packs several integers into
   *     one.
   * @param joinKey the key as the join has it, bound to the rows
   * @param estimatedBytes decides the number of pieces
   * @param maxCollectedBytes the most that the driver should collect
   * @param ceilingBytes the most that it collects if the rows lie in more tasks than expected
   * @param maxTableBytes the size at which Spark's exchange refuses a table
   */
  public record Plan(
      List<Expression> tableKey,
      List<Expression> joinKey,
      double estimatedBytes,
      long maxCollectedBytes,
      long ceilingBytes,
      long maxTableBytes)
      implements Serializable {}

  private final Plan plan;
  private transient volatile @Nullable Kept kept;
  private final transient Supplier<Iterator<InternalRow>> keys = this::collectKeys;

  public ExecutorBroadcastExec(Plan plan, SparkPlan child) {
    super(child);
    this.plan = plan;
  }

  static long tableBytes(long rows, long rowBytes) {
    return rowBytes + TABLE_BYTES_PER_ROW * rows;
  }

  /** Returns the broadcast of a finished stage, if the driver has not collected it. */
  static Optional<Kept> keptBy(SparkPlan node) {
    return node instanceof BroadcastQueryStageExec stage
        ? Plans.belowExchange(stage, ExecutorBroadcastExec.class).map(own -> own.kept)
        : Optional.empty();
  }

  @Override
  public String nodeName() {
    return "BusbarBroadcast";
  }

  @Override
  protected List<Object> arguments() {
    return List.of(plan, child());
  }

  @Override
  protected List<Object> explainArguments() {
    return kept == null ? List.of() : List.of("built by the executors");
  }

  @Override
  public SparkPlan withNewChildInternal(SparkPlan child) {
    return new ExecutorBroadcastExec(plan, child);
  }

  @Override
  public Tuple2<Object, Iterator<InternalRow>> executeCollectIterator() {
    RDD<InternalRow> rows = child().execute();
    Optional<List<byte[]>> few =
        SmallResult.collect(rows, plan.maxCollectedBytes, plan.ceilingBytes);
    if (few.isPresent()) {
      return collected(few.get());
    }
    var pieces =
        new BroadcastPieces(
            rows, output().size(), Projections.of(plan.tableKey), plan.estimatedBytes);
    BroadcastPieces.Computed computed = pieces.compute(plan.maxCollectedBytes);
    if (computed.collected() != null) {
      return collected(computed.collected());
    }
    BroadcastPieces.Size size = computed.size();
    var large = new Kept(pieces, size);
    kept = large;
    long bytes = Math.min(large.tableBytes(), plan.maxTableBytes - 1);
    return new Tuple2<>(
        Math.min(size.rows(), MAX_ROWS),
        new NoRows(DeferredRelation.of(pieces.id(), bytes, size.hasUniqueKeys(), keys)));
  }

  private Tuple2<Object, Iterator<InternalRow>> collected(List<byte[]> chunks) {
    return new Tuple2<>(
        RowChunk.countRows(chunks), RowChunk.rows(chunks.iterator(), output().size()));
  }

  private Iterator<InternalRow> collectKeys() {
    // Joins that share the exchange may read an integer at different widths. Each finds its low
    // bytes.
    List<Expression> columns = plan.joinKey.stream().map(KeyHashExpressions::widened).toList();
    List<byte[]> chunks = requireNonNull(kept).pieces.collectDistinct(Projections.of(columns));
    return RowChunk.rows(chunks.iterator(), plan.joinKey.size());
  }

  /**
   * Carries the relation through Spark's exchange to its {@link Mode}. Nothing may read it as rows.
   */
  private static final class NoRows extends AbstractIterator<InternalRow> {
    private final DeferredRelation relation;

    NoRows(DeferredRelation relation) {
      this.relation = relation;
    }

    @Override
    public boolean hasNext() {
      throw new IllegalStateException(
          "This build of Spark reads a broadcast in an unknown way. Set"
              + " spark.busbar.sql.broadcast.enabled=false.");
    }

    @Override
    public InternalRow next() {
      throw new NoSuchElementException();
    }
  }

  /** Equals Spark's own mode, so that the exchange is still found for reuse and for pruning. */
  static final class Mode extends HashedRelationBroadcastMode {
    private static final long serialVersionUID = 1;

    Mode(HashedRelationBroadcastMode sparks) {
      super(sparks.key(), false);
    }

    @Override
    public HashedRelation transform(Iterator<InternalRow> rows, Option<Object> count) {
      return rows instanceof NoRows kept ? kept.relation : super.transform(rows, count);
    }
  }
}
