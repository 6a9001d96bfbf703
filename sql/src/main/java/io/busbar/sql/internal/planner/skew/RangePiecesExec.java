package io.busbar.sql.internal.planner.skew;

import static io.busbar.sql.internal.planner.compat.ScalaConversions.list;
import static io.busbar.sql.internal.planner.compat.ScalaConversions.seq;

import io.busbar.sql.internal.planner.compat.SqlShims;
import io.busbar.sql.internal.planner.compat.UnaryExec;
import io.busbar.sql.internal.planner.operator.ExecutedExec;
import io.busbar.sql.internal.planner.operator.SortKeys;
import io.busbar.sql.internal.planner.partition.PartitionAtATimeExec;
import io.busbar.sql.internal.sort.KeyRanges;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.stream.IntStream;
import org.apache.spark.rdd.RDD;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.SortOrder;
import org.apache.spark.sql.catalyst.plans.physical.HashPartitioning;
import org.apache.spark.sql.catalyst.plans.physical.Partitioning;
import org.apache.spark.sql.catalyst.plans.physical.UnknownPartitioning;
import org.apache.spark.sql.execution.PartialReducerPartitionSpec;
import org.apache.spark.sql.execution.ShufflePartitionSpec;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.exchange.ShuffleExchangeExec;
import scala.Option;
import scala.collection.immutable.Seq;

/**
 * Shuffles rows into ranges of a sort key, which it chooses from a sample. Unlike Spark's range
 * shuffle, it gives each task its rows in the order of the input. A stable sort of each range then
 * orders ties as one sort of all rows would.
 */
public final class RangePiecesExec extends UnaryExec {
  private static final long serialVersionUID = 1;

  private final Seq<SortOrder> order;
  private final boolean keepsTies;
  private final int pieces;

  private final transient Option<SparkSession> session = SparkSession.getActiveSession();

  /** Keeps the shuffles' metrics alive, since Spark holds accumulators only weakly. */
  private final transient List<SparkPlan> exchanges = new CopyOnWriteArrayList<>();

  /** {@code keepsTies} says whether rows with equal keys must stay in one range. */
  public RangePiecesExec(Seq<SortOrder> order, boolean keepsTies, int pieces, SparkPlan child) {
    super(child);
    this.order = order;
    this.keepsTies = keepsTies;
    this.pieces = pieces;
  }

  @Override
  public String nodeName() {
    return "BusbarRangePieces";
  }

  @Override
  protected List<Object> arguments() {
    return List.of(order, keepsTies, pieces, child());
  }

  @Override
  protected List<Object> explainArguments() {
    return List.of(order, pieces);
  }

  @Override
  public SparkPlan withNewChildInternal(SparkPlan child) {
    return new RangePiecesExec(order, keepsTies, pieces, child);
  }

  @Override
  public Partitioning outputPartitioning() {
    return new UnknownPartitioning(pieces);
  }

  @Override
  public Seq<SortOrder> outputOrdering() {
    return seq(List.of());
  }

  @Override
  public RDD<InternalRow> doExecute() {
    return session.get().withActive(this::shuffled);
  }

  private RDD<InternalRow> shuffled() {
    RDD<InternalRow> rows = child().execute();
    KeyRanges ranges =
        KeyRanges.sample(rows, SortKeys.of(list(order), list(output()), false), keepsTies, pieces);
    var exchange =
        (ShuffleExchangeExec)
            SqlShims.newExchange(
                new ExecutedExec(output(), rows),
                new HashPartitioning(seq(List.of(new PieceKey(ranges, pieces))), pieces));
    exchanges.add(exchange);
    int maps = rows.getNumPartitions();
    var blocks = new ShufflePartitionSpec[pieces * maps];
    Arrays.setAll(
        blocks, i -> new PartialReducerPartitionSpec(i / maps, i % maps, i % maps + 1, 0));
    return PartitionAtATimeExec.inOrder(
            new ExecutedExec(output(), exchange.getShuffleRDD(blocks)),
            IntStream.rangeClosed(0, pieces).mapToObj(piece -> piece * maps).toList())
        .execute();
  }
}
