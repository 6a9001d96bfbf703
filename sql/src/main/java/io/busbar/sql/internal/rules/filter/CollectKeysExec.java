package io.busbar.sql.internal.rules.filter;

import static io.busbar.sql.internal.rules.plan.Scala.list;

import io.busbar.sql.internal.rules.plan.Expressions;
import io.busbar.sql.internal.rules.plan.Passage;
import io.busbar.sql.internal.rules.plan.Plans;
import io.busbar.sql.internal.rules.plan.Scala;
import java.io.Serializable;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;
import org.apache.spark.rdd.RDD;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.adaptive.ExchangeQueryStageExec;
import org.jspecify.annotations.Nullable;
import scala.Function2;
import scala.collection.AbstractIterator;
import scala.collection.Iterator;
import scala.collection.immutable.Seq;

/** Stands just below an exchange, and collects keys of the rows that it writes. */
public final class CollectKeysExec extends Passage {
  private static final long serialVersionUID = 1;

  private final Seq<Seq<Expression>> keys;
  private final long limitBytes;

  /** Made on first use, since most copies of a plan never run. */
  private transient @Nullable List<KeySource> sources;

  public CollectKeysExec(Seq<Seq<Expression>> keys, long limitBytes, SparkPlan child) {
    super(child);
    this.keys = keys;
    this.limitBytes = limitBytes;
  }

  /**
   * Returns the collector of a stage, which may be a reused one, with other names for its columns.
   */
  static Optional<CollectKeysExec> of(ExchangeQueryStageExec stage) {
    return Plans.belowExchange(stage, CollectKeysExec.class);
  }

  Optional<KeySource> sourceOf(Key wanted, ExchangeQueryStageExec stage) {
    Key own = wanted.moved(list(stage.output()), list(output()));
    List<Seq<Expression>> all = list(keys);
    return IntStream.range(0, all.size())
        .filter(i -> new Key(list(all.get(i))).isSameAs(own))
        .mapToObj(sources()::get)
        .findFirst();
  }

  synchronized List<KeySource> sources() {
    if (sources == null) {
      sources =
          list(keys).stream()
              .map(parts -> new Key(list(parts)))
              .map(
                  key ->
                      new KeySource(
                          sparkContext(),
                          Expressions.bind(key.code(), list(output())),
                          key.toString(),
                          limitBytes))
              .toList();
    }
    return sources;
  }

  @Override
  protected List<Object> arguments() {
    return List.of(keys, limitBytes, child());
  }

  @Override
  public Iterator<Object> stringArgs() {
    return Scala.<Object>seq(list(keys)).iterator();
  }

  @Override
  public SparkPlan withNewChildInternal(SparkPlan child) {
    return new CollectKeysExec(keys, limitBytes, child);
  }

  /** It changes no row, so it must not keep an exchange from being reused. */
  @Override
  public SparkPlan doCanonicalize() {
    return (SparkPlan) child().canonicalized();
  }

  @Override
  public RDD<InternalRow> doExecute() {
    RDD<InternalRow> rows = child().execute();
    sources().forEach(source -> source.expect(rows.getNumPartitions()));
    return rows.mapPartitionsWithIndex(
        new Recording(sources()), true, Scala.tag(InternalRow.class));
  }

  private record Recording(List<KeySource> sources)
      implements Function2<Object, Iterator<InternalRow>, Iterator<InternalRow>>, Serializable {
    @Override
    public Iterator<InternalRow> apply(Object partition, Iterator<InternalRow> rows) {
      KeyRecorder[] recorders =
          sources.stream()
              .map(source -> source.recorder((Integer) partition))
              .toArray(KeyRecorder[]::new);
      return new AbstractIterator<>() {
        private boolean finished;

        @Override
        public boolean hasNext() {
          if (!finished && !rows.hasNext()) {
            finished = true;
            Arrays.stream(recorders).forEach(KeyRecorder::finish);
          }
          return !finished;
        }

        @Override
        public InternalRow next() {
          InternalRow row = rows.next();
          for (KeyRecorder recorder : recorders) {
            recorder.record(row);
          }
          return row;
        }
      };
    }
  }
}
