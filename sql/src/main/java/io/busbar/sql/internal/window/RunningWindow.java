package io.busbar.sql.internal.window;

import io.busbar.sql.internal.key.NormalizedKey;
import io.busbar.sql.internal.rows.RowOperator;
import io.busbar.sql.internal.rows.RowSource;
import io.busbar.sql.internal.rows.SingleRow;
import io.busbar.sql.internal.sort.OperatorFactory;
import io.busbar.sql.internal.sort.SortKey;
import io.busbar.sql.internal.sort.SorterContext;
import java.io.Serializable;
import java.util.Arrays;
import java.util.function.UnaryOperator;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;
import org.jspecify.annotations.Nullable;

/**
 * Appends to each row the values of window functions whose frames start with their partition:
 * ranks, {@code lag}, running totals, and totals of the whole partition. The rows must come sorted
 * by their partition and their order.
 *
 * <p>Spark holds each partition as objects, and writes every column of every row again. Here a row
 * is held only until its frame ends, and its bytes are copied as a whole.
 */
public final class RunningWindow implements RowOperator {
  /** Where the frame of a row ends. */
  public enum FrameEnd {
    ROW,
    /** After the last row that ties with it. */
    PEERS,
    PARTITION
  }

  /** The window functions of one task, with their state. */
  public interface Functions {
    void startPartition();

    void update(UnsafeRow row);

    /** Returns the state that the rows so far have led to. */
    byte[] save();

    /**
     * Continues with the rows behind a saved state, as if each had been given to {@link #update}.
     */
    void merge(byte[] later);

    /** Is called once no further row will come. */
    default void onEnd() {}

    /** Computes the functions' values from the rows so far. */
    void evaluate();

    /** Returns a reused row of the given columns and the values that were last computed. */
    UnsafeRow withValues(UnsafeRow row);
  }

  /** Creates the functions in a task. */
  public interface FunctionsFactory extends Serializable {
    Functions create();
  }

  /**
   * {@code key} has the columns of the partition and, if the frames end with the peers, those of
   * the order.
   */
  public record Factory(
      SortKey key, int partitionColumns, int columns, FrameEnd frameEnd, FunctionsFactory functions)
      implements OperatorFactory {
    @Override
    public RowOperator create(SorterContext context) {
      return new RunningWindow(this, functions.create(), context);
    }
  }

  private final Factory spec;
  private final UnaryOperator<UnsafeRow> keyColumns;
  private final Functions functions;
  private final RowQueue held;
  private final SingleRow single = new SingleRow();
  private final RowSource finishedFrame = this::nextOfFinishedFrame;
  private final NormalizedKey key;
  private byte[] previousKey = {};
  private int previousLength = -1;

  /** The row that has ended a frame, and waits until that frame's rows are read. */
  private @Nullable UnsafeRow waiting;

  private boolean waitingStartsPartition;

  RunningWindow(Factory spec, Functions functions, SorterContext context) {
    this.spec = spec;
    keyColumns = spec.key.newReader();
    key = new NormalizedKey(spec.key.columns());
    this.functions = functions;
    held = new RowQueue(spec.columns, context);
  }

  @Override
  public @Nullable RowSource add(UnsafeRow row) {
    UnsafeRow columns = keyColumns.apply(row);
    key.encode(columns, spec.partitionColumns);
    int partitionBytes = key.length();
    key.appendColumns(columns, spec.partitionColumns, key.columns());
    boolean isFirst = previousLength < 0;
    int difference =
        isFirst ? 0 : Arrays.mismatch(key.bytes(), 0, key.length(), previousKey, 0, previousLength);
    boolean startsPartition = isFirst || (difference >= 0 && difference < partitionBytes);
    if (difference >= 0) {
      rememberKey();
    }
    if (spec.frameEnd != FrameEnd.ROW && difference >= 0 && !isFirst) {
      waiting = row;
      waitingStartsPartition = startsPartition;
      functions.evaluate();
      return finishedFrame;
    }
    return take(row, startsPartition);
  }

  @Override
  public RowSource finish() {
    functions.onEnd();
    if (spec.frameEnd != FrameEnd.ROW && previousLength >= 0) {
      functions.evaluate();
    }
    return finishedFrame;
  }

  private @Nullable RowSource take(UnsafeRow row, boolean startsPartition) {
    if (startsPartition) {
      functions.startPartition();
    }
    functions.update(row);
    if (spec.frameEnd == FrameEnd.ROW) {
      functions.evaluate();
      return single.of(functions.withValues(row));
    }
    held.add(row);
    return null;
  }

  private @Nullable UnsafeRow nextOfFinishedFrame() {
    UnsafeRow row = held.next();
    if (row != null) {
      return functions.withValues(row);
    }
    if (waiting != null) {
      take(waiting, waitingStartsPartition);
      waiting = null;
    }
    return null;
  }

  private void rememberKey() {
    if (key.length() > previousKey.length) {
      previousKey = new byte[key.bytes().length];
    }
    System.arraycopy(key.bytes(), 0, previousKey, 0, key.length());
    previousLength = key.length();
  }
}
