package io.busbar.sql.internal.planner.compare;

import io.busbar.sql.internal.compare.ComparedRun;
import io.busbar.sql.internal.compare.RowHasher;
import io.busbar.sql.internal.compare.RowsHash;
import io.busbar.sql.internal.planner.compat.PassThroughExec;
import io.busbar.sql.internal.rows.RowListener;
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

/** Hashes a query's rows as they pass, whether the driver collects them or tasks read them. */
public final class HashRowsExec extends PassThroughExec {
  private static final long serialVersionUID = 1;

  public HashRowsExec(SparkPlan child) {
    super(child);
  }

  @Override
  public String nodeName() {
    return "BusbarHashRows";
  }

  @Override
  public SparkPlan withNewChildInternal(SparkPlan child) {
    return new HashRowsExec(child);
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
    CollectionAccumulator<PartitionHash> parts = sparkContext().collectionAccumulator();
    RowsHash none = new RowHasher(schema()).result();
    int partitions = rows.getNumPartitions();
    long limit = limit();
    ComparedRun.current()
        .add(() -> total(none, parts.value(), partitions).filter(hash -> hash.rows() < limit));
    return withListeners(rows, new Hashing(schema(), parts));
  }

  /**
   * Returns the number of rows from which the result is not compared. An unordered limit that is
   * reached, as in {@code show()}, may return any of the rows.
   */
  private long limit() {
    return child() instanceof CollectLimitExec first && first.limit() >= 0
        ? first.limit() - first.offset()
        : Long.MAX_VALUE;
  }

  /**
   * Adds up the partitions, each once however often it was computed. Returns nothing unless all of
   * them were read to their end.
   */
  private static Optional<RowsHash> total(
      RowsHash none, List<PartitionHash> parts, int partitions) {
    Map<Integer, RowsHash> byIndex = new HashMap<>();
    parts.forEach(part -> byIndex.put(part.index(), part.hash()));
    return byIndex.size() == partitions
        ? Optional.of(byIndex.values().stream().reduce(none, RowsHash::plus))
        : Optional.empty();
  }

  private record PartitionHash(int index, RowsHash hash) implements Serializable {}

  private record Hashing(StructType schema, CollectionAccumulator<PartitionHash> parts)
      implements ListenerFactory {
    @Override
    public List<RowListener> forPartition(int partition) {
      var hasher = new RowHasher(schema);
      return List.of(
          new RowListener() {
            @Override
            public void onRow(InternalRow row) {
              hasher.add(row);
            }

            @Override
            public void onEnd() {
              parts.add(new PartitionHash(partition, hasher.result()));
            }
          });
    }
  }
}
