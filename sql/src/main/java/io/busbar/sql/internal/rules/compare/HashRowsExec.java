package io.busbar.sql.internal.rules.compare;

import static io.busbar.sql.internal.rules.plan.Scala.tag;

import io.busbar.sql.internal.compare.ComparedRun;
import io.busbar.sql.internal.compare.RowsHash;
import io.busbar.sql.internal.rules.plan.Passage;
import java.io.Serializable;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.apache.spark.rdd.RDD;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.execution.CollectLimitExec;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.util.CollectionAccumulator;
import scala.Function2;
import scala.collection.AbstractIterator;
import scala.collection.Iterator;

/** Hashes a query's rows as they pass, whether the driver collects them or tasks read them. */
public final class HashRowsExec extends Passage {
  private static final long serialVersionUID = 1;

  public HashRowsExec(SparkPlan child) {
    super(child);
  }

  @Override
  protected List<Object> arguments() {
    return List.of(child());
  }

  @Override
  public SparkPlan withNewChildInternal(SparkPlan child) {
    return new HashRowsExec(child);
  }

  /** So that Spark still finds the exchanges and subqueries that it can reuse. */
  @Override
  public SparkPlan doCanonicalize() {
    return child().canonicalized();
  }

  @Override
  public InternalRow[] executeCollect() {
    InternalRow[] rows = child().executeCollect();
    var hasher = new RowHasher(schema());
    Arrays.stream(rows).forEach(hasher::add);
    Optional<RowsHash> result = Optional.of(hasher.result()).filter(hash -> hash.rows() < limit());
    ComparedRun.current().add(() -> result);
    return rows;
  }

  @Override
  public InternalRow[] executeTake(int n) {
    return child().executeTake(n);
  }

  @Override
  public InternalRow[] executeTail(int n) {
    return child().executeTail(n);
  }

  @Override
  public RDD<InternalRow> doExecute() {
    RDD<InternalRow> rows = child().execute();
    CollectionAccumulator<Part> parts = sparkContext().collectionAccumulator();
    RowsHash none = new RowHasher(schema()).result();
    int partitions = rows.getNumPartitions();
    long limit = limit();
    ComparedRun.current()
        .add(() -> total(none, parts.value(), partitions).filter(hash -> hash.rows() < limit));
    return rows.mapPartitionsWithIndex(new Hashing(schema(), parts), true, tag(InternalRow.class));
  }

  /** A limit without an order that is reached, as in {@code show()}, may give any of the rows. */
  private long limit() {
    return child() instanceof CollectLimitExec first && first.limit() >= 0
        ? first.limit() - first.offset()
        : Long.MAX_VALUE;
  }

  /** A partition counts once, however often it was computed. */
  private static Optional<RowsHash> total(RowsHash none, List<Part> parts, int partitions) {
    Map<Integer, RowsHash> byIndex = new HashMap<>();
    parts.forEach(part -> byIndex.put(part.index(), part.hash()));
    return byIndex.size() == partitions
        ? Optional.of(byIndex.values().stream().reduce(none, RowsHash::plus))
        : Optional.empty();
  }

  private record Part(int index, RowsHash hash) implements Serializable {}

  private record Hashing(StructType schema, CollectionAccumulator<Part> parts)
      implements Function2<Object, Iterator<InternalRow>, Iterator<InternalRow>>, Serializable {
    @Override
    public Iterator<InternalRow> apply(Object index, Iterator<InternalRow> rows) {
      var hasher = new RowHasher(schema);
      return new AbstractIterator<>() {
        private boolean ended;

        @Override
        public boolean hasNext() {
          if (!ended && !rows.hasNext()) {
            ended = true;
            parts.add(new Part((Integer) index, hasher.result()));
          }
          return !ended;
        }

        @Override
        public InternalRow next() {
          InternalRow row = rows.next();
          hasher.add(row);
          return row;
        }
      };
    }
  }
}
