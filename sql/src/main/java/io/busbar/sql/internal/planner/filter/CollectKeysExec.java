package io.busbar.sql.internal.planner.filter;

import static io.busbar.sql.internal.planner.compat.ScalaConversions.list;

import io.busbar.sql.internal.filter.RuntimeFilterSource;
import io.busbar.sql.internal.planner.compat.PassThroughExec;
import io.busbar.sql.internal.planner.tree.Expressions;
import io.busbar.sql.internal.planner.tree.Plans;
import io.busbar.sql.internal.rows.RowListener;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;
import org.apache.spark.rdd.RDD;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.adaptive.ExchangeQueryStageExec;
import org.jspecify.annotations.Nullable;
import scala.collection.immutable.Seq;

/**
 * Collects keys of the rows that are written to the exchange above it, for one runtime filter on
 * each key.
 */
public final class CollectKeysExec extends PassThroughExec {
  private static final long serialVersionUID = 1;

  private final Seq<Seq<Expression>> keys;
  private final long limitBytes;

  /** One for each key. They are created on first use, since most copies of a plan never run. */
  private transient @Nullable List<RuntimeFilterSource> sources;

  public CollectKeysExec(Seq<Seq<Expression>> keys, long limitBytes, SparkPlan child) {
    super(child);
    this.keys = keys;
    this.limitBytes = limitBytes;
  }

  /** Returns the collector below a stage's exchange, if it has one. */
  static Optional<CollectKeysExec> of(ExchangeQueryStageExec stage) {
    return Plans.belowExchange(stage, CollectKeysExec.class);
  }

  /**
   * Returns the source for a key, given in terms of the stage's columns. If the stage reuses an
   * exchange, those are other attributes than this node's.
   */
  Optional<RuntimeFilterSource> sourceOf(JoinKey wanted, ExchangeQueryStageExec stage) {
    JoinKey own = wanted.remap(list(stage.output()), list(output()));
    List<Seq<Expression>> all = list(keys);
    return IntStream.range(0, all.size())
        .filter(i -> new JoinKey(list(all.get(i))).isSameAs(own))
        .mapToObj(sources()::get)
        .findFirst();
  }

  synchronized List<RuntimeFilterSource> sources() {
    if (sources == null) {
      sources =
          list(keys).stream()
              .map(parts -> new JoinKey(list(parts)))
              .map(
                  key ->
                      new RuntimeFilterSource(
                          sparkContext(),
                          Expressions.bind(key.keyHash(), list(output())),
                          key.toString(),
                          limitBytes))
              .toList();
    }
    return sources;
  }

  @Override
  public String nodeName() {
    return "BusbarCollectKeys";
  }

  @Override
  protected List<Object> arguments() {
    return List.of(keys, limitBytes, child());
  }

  @Override
  protected List<Object> explainArguments() {
    return List.copyOf(list(keys));
  }

  @Override
  public SparkPlan withNewChildInternal(SparkPlan child) {
    return new CollectKeysExec(keys, limitBytes, child);
  }

  @Override
  public RDD<InternalRow> doExecute() {
    RDD<InternalRow> rows = child().execute();
    sources().forEach(source -> source.setPartitionCount(rows.getNumPartitions()));
    return withListeners(rows, new Collecting(sources()));
  }

  private record Collecting(List<RuntimeFilterSource> sources) implements ListenerFactory {
    @Override
    public List<RowListener> forPartition(int partition) {
      return sources.stream().map(source -> source.newListener(partition)).toList();
    }
  }
}
