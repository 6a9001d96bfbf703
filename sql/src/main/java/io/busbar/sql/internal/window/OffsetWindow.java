package io.busbar.sql.internal.window;

import io.busbar.sql.internal.key.NormalizedKey;
import io.busbar.sql.internal.rows.ProjectionFactory;
import io.busbar.sql.internal.rows.RowOperator;
import io.busbar.sql.internal.rows.RowSource;
import io.busbar.sql.internal.rows.SingleRow;
import io.busbar.sql.internal.sort.SortKey;
import java.io.Serializable;
import java.util.Arrays;
import java.util.List;
import java.util.function.UnaryOperator;
import org.apache.spark.sql.catalyst.expressions.GenericInternalRow;
import org.apache.spark.sql.catalyst.expressions.UnsafeProjection;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;
import org.apache.spark.sql.catalyst.expressions.codegen.GenerateUnsafeRowJoiner;
import org.apache.spark.sql.catalyst.expressions.codegen.UnsafeRowJoiner;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.StructType;
import org.jspecify.annotations.Nullable;

/**
 * Appends to each row the values of {@code lag} and {@code lead}. The rows must come sorted. They
 * may be a piece of a longer sequence, whose adjacent rows are given as {@link Neighbor}s.
 */
public final class OffsetWindow implements RowOperator {
  /**
   * One function.
   *
   * @param offset how many rows further on it reads; negative for a {@code lag}
   * @param beyondPartition its value if there is no such row
   */
  public record Call(int offset, DataType type, @Nullable Object beyondPartition)
      implements Serializable {}

  /**
   * The functions of a window.
   *
   * @param arguments computes a row with the argument of each call
   */
  public record Spec(
      SortKey partitionKey,
      ProjectionFactory arguments,
      List<Call> calls,
      StructType input,
      StructType output)
      implements Serializable {
    int rowsBefore() {
      return Math.max(0, calls.stream().mapToInt(call -> -call.offset).max().orElseThrow());
    }

    int rowsAfter() {
      return Math.max(0, calls.stream().mapToInt(Call::offset).max().orElseThrow());
    }
  }

  /** A row of another piece: its partition's normalized key, and its arguments. */
  record Neighbor(byte[] partition, byte[] arguments) {}

  /** A row that some other row may still need. */
  private static final class Slot {
    private final UnsafeRow arguments;
    private final UnsafeRow row;
    private long partition = NO_PARTITION;
    private boolean isOwn;

    Slot(Spec spec) {
      arguments = UnsafeRow.createFromByteArray(0, spec.calls.size());
      row = UnsafeRow.createFromByteArray(0, spec.input.size());
    }
  }

  private static final long NO_PARTITION = -1;

  private final Call[] calls;
  private final int rowsAfter;
  private final Slot[] ring;
  private final List<Neighbor> after;
  private final UnaryOperator<UnsafeRow> keyColumns;
  private final NormalizedKey key;
  private final UnsafeProjection arguments;
  private final GenericInternalRow values;
  private final UnsafeProjection encodeValues;
  private final UnsafeRowJoiner joiner;
  private final SingleRow single = new SingleRow();

  private int newest;
  private long partition = NO_PARTITION;
  private byte[] partitionKey = {};

  OffsetWindow(Spec spec, List<Neighbor> before, List<Neighbor> after) {
    calls = spec.calls.toArray(Call[]::new);
    rowsAfter = spec.rowsAfter();
    ring = new Slot[spec.rowsBefore() + 1 + rowsAfter];
    Arrays.setAll(ring, slot -> new Slot(spec));
    this.after = after;
    keyColumns = spec.partitionKey.newReader();
    key = new NormalizedKey(spec.partitionKey.columns());
    arguments = spec.arguments.create();
    values = new GenericInternalRow(calls.length);
    encodeValues = UnsafeProjection.create(spec.output);
    joiner = GenerateUnsafeRowJoiner.create(spec.input, spec.output);
    before.forEach(this::addNeighbor);
  }

  @Override
  public @Nullable RowSource add(UnsafeRow row) {
    key.encode(keyColumns.apply(row));
    Slot slot = advance(partitionOf(key.bytes(), key.length()), true);
    slot.arguments.copyFrom(arguments.apply(row));
    if (rowsAfter == 0) {
      return single.of(withValues(row));
    }
    slot.row.copyFrom(row);
    return slotAt(0).isOwn ? single.of(withValues(slotAt(0).row)) : null;
  }

  @Override
  public RowSource finish() {
    return new RowSource() {
      private int added;

      @Override
      public @Nullable UnsafeRow next() {
        while (added < rowsAfter) {
          if (added < after.size()) {
            addNeighbor(after.get(added));
          } else {
            advance(NO_PARTITION, false);
          }
          added++;
          if (slotAt(0).isOwn) {
            return withValues(slotAt(0).row);
          }
        }
        return null;
      }
    };
  }

  private void addNeighbor(Neighbor neighbor) {
    var given = new UnsafeRow(calls.length);
    given.pointTo(neighbor.arguments, neighbor.arguments.length);
    advance(partitionOf(neighbor.partition, neighbor.partition.length), false)
        .arguments
        .copyFrom(given);
  }

  /** Numbers the partitions as they come. */
  private long partitionOf(byte[] bytes, int length) {
    if (partition == NO_PARTITION
        || !Arrays.equals(bytes, 0, length, partitionKey, 0, partitionKey.length)) {
      partitionKey = Arrays.copyOf(bytes, length);
      partition++;
    }
    return partition;
  }

  private Slot advance(long ofPartition, boolean isOwn) {
    newest = newest + 1 == ring.length ? 0 : newest + 1;
    ring[newest].partition = ofPartition;
    ring[newest].isOwn = isOwn;
    return ring[newest];
  }

  /** The offset counts from the latest row whose leads have all come. */
  private Slot slotAt(int offset) {
    int index = newest - rowsAfter + offset;
    return ring[index < 0 ? index + ring.length : index];
  }

  private UnsafeRow withValues(UnsafeRow row) {
    long own = slotAt(0).partition;
    for (int i = 0; i < calls.length; i++) {
      Slot other = slotAt(calls[i].offset);
      values.update(
          i,
          other.partition == own
              ? other.arguments.get(i, calls[i].type)
              : calls[i].beyondPartition);
    }
    return joiner.join(row, encodeValues.apply(values));
  }
}
