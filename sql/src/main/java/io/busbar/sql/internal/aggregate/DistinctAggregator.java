package io.busbar.sql.internal.aggregate;

import io.busbar.sql.internal.rows.ProjectionFactory;
import io.busbar.sql.internal.rows.RowOperator;
import io.busbar.sql.internal.rows.RowSource;
import io.busbar.sql.internal.sort.OperatorFactory;
import io.busbar.sql.internal.sort.SorterContext;
import java.io.Serializable;
import java.util.List;
import org.apache.spark.sql.catalyst.expressions.UnsafeProjection;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;
import org.jspecify.annotations.Nullable;

/**
 * The partial aggregate of a query with several distinct aggregates, such as {@code count(DISTINCT
 * a), count(DISTINCT b), sum(c)}.
 *
 * <p>Spark makes a copy of each row for each distinct argument and one for the other aggregates,
 * and puts all copies into one hash table. Here each kind of copy has a {@link HashAggregator} of
 * its own, which reads the original row and hashes only its own columns. So an argument with few
 * values has a small table, and one whose values do not repeat needs none.
 */
public final class DistinctAggregator implements RowOperator {
  /**
   * One kind of copy. {@code input} computes it; it is null if the aggregator reads the original
   * row.
   */
  public record Branch(@Nullable ProjectionFactory input, HashAggregator.Factory aggregator)
      implements Serializable {}

  public record Factory(List<Branch> branches) implements OperatorFactory {
    @Override
    public RowOperator create(SorterContext context) {
      return new DistinctAggregator(branches, context);
    }
  }

  private final @Nullable UnsafeProjection[] inputs;
  private final RowOperator[] aggregators;
  private final @Nullable UnsafeRow[] bypassed;
  private final RowSource bypassedRows = this::nextBypassed;
  private int bypassedCount;

  private DistinctAggregator(List<Branch> branches, SorterContext context) {
    inputs = new UnsafeProjection[branches.size()];
    aggregators = new RowOperator[branches.size()];
    bypassed = new UnsafeRow[branches.size()];
    for (int i = 0; i < branches.size(); i++) {
      Branch branch = branches.get(i);
      inputs[i] = branch.input == null ? null : branch.input.create();
      aggregators[i] = branch.aggregator.create(context);
    }
  }

  @Override
  public @Nullable RowSource add(UnsafeRow row) {
    for (int i = 0; i < aggregators.length; i++) {
      UnsafeProjection input = inputs[i];
      RowSource single = aggregators[i].add(input == null ? row : input.apply(row));
      if (single != null) {
        bypassed[bypassedCount++] = single.next();
      }
    }
    return bypassedCount > 0 ? bypassedRows : null;
  }

  @Override
  public RowSource finish() {
    return new RowSource() {
      private int branch;
      private RowSource groups = aggregators[0].finish();

      @Override
      public @Nullable UnsafeRow next() {
        UnsafeRow row = groups.next();
        while (row == null && branch + 1 < aggregators.length) {
          groups = aggregators[++branch].finish();
          row = groups.next();
        }
        return row;
      }
    };
  }

  private @Nullable UnsafeRow nextBypassed() {
    return bypassedCount == 0 ? null : bypassed[--bypassedCount];
  }
}
