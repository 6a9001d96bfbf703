package io.busbar.sql.internal.aggregate;

import io.busbar.sql.internal.key.NormalizedKey;
import io.busbar.sql.internal.rows.ProjectionFactory;
import io.busbar.sql.internal.rows.RowOperator;
import io.busbar.sql.internal.rows.RowSource;
import io.busbar.sql.internal.rows.SingleRow;
import io.busbar.sql.internal.sort.ExternalSorter;
import io.busbar.sql.internal.sort.OperatorFactory;
import io.busbar.sql.internal.sort.RecordCursor;
import io.busbar.sql.internal.sort.SortKey;
import io.busbar.sql.internal.sort.SorterContext;
import java.util.List;
import java.util.function.UnaryOperator;
import org.apache.spark.sql.catalyst.expressions.JoinedRow;
import org.apache.spark.sql.catalyst.expressions.UnsafeProjection;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;
import org.apache.spark.unsafe.Platform;
import org.jspecify.annotations.Nullable;

/**
 * Aggregates by hashing, with buffers of any type. Spark's own hash aggregate takes only buffers of
 * a fixed size, and sorts all rows for the others.
 *
 * <p>A group's <i>state</i> is an {@code UnsafeRow} of its key and its buffers, which is also what
 * a partial aggregate outputs. Generated code computes each new state from the old one and a row.
 * The states are kept in a {@link GroupTable}.
 */
public final class HashAggregator implements RowOperator {
  /** What the aggregate must have in common with Spark's. */
  public enum Mode {
    /** The groups must come out by their keys. */
    ORDERED,
    /**
     * Also, no group may be computed before it is read, or before all its rows are in their order.
     */
    SORT_ONLY
  }

  /**
   * What a task needs to know of an aggregate.
   *
   * @param first computes a group's state from its first row; null if the rows are states
   *     themselves
   * @param update computes the next state from a state followed by a row; null if that never
   *     changes
   * @param results are applied to a final state in turn, and give the output
   * @param bypassReducers see {@link Bypass#Bypass}
   */
  public record Factory(
      SortKey key,
      int inputColumns,
      int stateColumns,
      @Nullable ProjectionFactory first,
      @Nullable ProjectionFactory update,
      List<ProjectionFactory> results,
      Mode mode,
      int bypassReducers)
      implements OperatorFactory {
    @Override
    public RowOperator create(SorterContext context) {
      return new HashAggregator(this, context);
    }
  }

  /**
   * The tag in a stored key. A group's state sorts before the rows that came after the table had
   * closed.
   */
  private static final byte STATE = 0;

  private static final byte INPUT = 1;

  private final Factory spec;
  private final UnaryOperator<UnsafeRow> keyColumns;
  private final NormalizedKey key;
  private final Bypass bypass;
  private final ExternalSorter sorter;
  private final GroupTable table;
  private final UnaryOperator<UnsafeRow> first;
  private final UnsafeProjection[] results;
  private final UnsafeRow storedState;
  private final JoinedRow stateAndRow = new JoinedRow();
  private final SingleRow bypassed = new SingleRow();

  /** A projection overwrites its last result, which is the next one's input. So two take turns. */
  private final @Nullable UnsafeProjection[] updates = new UnsafeProjection[2];

  private int turn;

  private HashAggregator(Factory spec, SorterContext context) {
    this.spec = spec;
    keyColumns = spec.key.newReader();
    key = new NormalizedKey(spec.key.columns());
    bypass = new Bypass(spec.bypassReducers);
    sorter = new ExternalSorter(context, spec.key.nullsDisplace());
    table = new GroupTable(sorter, key, spec.mode != Mode.SORT_ONLY);
    first = spec.first == null ? UnaryOperator.identity() : spec.first.create()::apply;
    results = spec.results.stream().map(ProjectionFactory::create).toArray(UnsafeProjection[]::new);
    storedState = new UnsafeRow(spec.stateColumns);
  }

  @Override
  public @Nullable RowSource add(UnsafeRow row) {
    key.encode(keyColumns.apply(row));
    if (bypass.takes(key)) {
      return bypassed.of(result(first.apply(row)));
    }
    int groupBytes = key.length();
    key.append(STATE, 1);
    table.endKey(groupBytes);
    if (!table.seek() || !addToTable(row)) {
      if (spec.update == null) {
        sorter.insert(
            key, first.apply(row)); // Any row gives the final state, which is the smaller.
      } else {
        key.bytes()[groupBytes] = INPUT;
        sorter.insert(key, row);
      }
    }
    return null;
  }

  @Override
  public RowSource finish() {
    if (!table.isOpen()) {
      return new SortedGroups(new GroupCursor(sorter.sorted()));
    }
    table.close();
    RecordCursor states = sorter.sorted();
    return () -> states.next() ? result(states.row(storedState)) : null;
  }

  private boolean addToTable(UnsafeRow row) {
    long address = table.next();
    if (address == 0) {
      return table.add(first.apply(row));
    }
    return spec.update == null
        || table.replaceOnly(address, update(table.rowAt(address, storedState), row));
  }

  private UnsafeRow update(UnsafeRow state, UnsafeRow row) {
    if (spec.update == null) {
      return state;
    }
    turn ^= 1;
    UnsafeProjection projection = updates[turn];
    if (projection == null) {
      projection = updates[turn] = spec.update.create();
    }
    return projection.apply(stateAndRow.apply(state, row));
  }

  private UnsafeRow result(UnsafeRow state) {
    UnsafeRow row = state;
    for (UnsafeProjection projection : results) {
      row = projection.apply(row);
    }
    return row;
  }

  /**
   * Aggregates what the sorter returns: for each group perhaps a state, and then its other rows.
   */
  private final class SortedGroups implements RowSource {
    private final GroupCursor cursor;
    private final UnsafeRow input = new UnsafeRow(spec.inputColumns);
    private byte[] copy = {};
    private boolean hasMore;

    SortedGroups(GroupCursor cursor) {
      this.cursor = cursor;
      hasMore = cursor.next();
    }

    @Override
    public @Nullable UnsafeRow next() {
      if (!hasMore) {
        return null;
      }
      UnsafeRow state =
          cursor.tag() == STATE || spec.first == null
              ? copyOf(cursor.row(storedState))
              : first.apply(cursor.row(input));
      for (hasMore = cursor.next(); hasMore && !cursor.startsGroup(); hasMore = cursor.next()) {
        state = update(state, cursor.row(input));
      }
      return result(state);
    }

    /** The cursor's row is valid only until it moves. */
    private UnsafeRow copyOf(UnsafeRow state) {
      if (copy.length < state.getSizeInBytes()) {
        copy = new byte[state.getSizeInBytes()];
      }
      state.writeToMemory(copy, Platform.BYTE_ARRAY_OFFSET);
      state.pointTo(copy, state.getSizeInBytes());
      return state;
    }
  }
}
