package io.busbar.sql.internal.rows;

import static java.util.Objects.requireNonNull;

import java.util.NoSuchElementException;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;
import org.apache.spark.sql.execution.metric.SQLMetric;
import org.jspecify.annotations.Nullable;
import scala.collection.AbstractIterator;
import scala.collection.Iterator;

/**
 * Runs a {@link RowOperator} over an iterator. It reads nothing until it is started, or its first
 * row is requested.
 */
public final class OperatorIterator extends AbstractIterator<InternalRow> {
  private final Iterator<InternalRow> input;
  private final RowOperator operator;
  private final @Nullable SQLMetric outputRows;
  private @Nullable RowSource output;
  private @Nullable UnsafeRow next;
  private boolean finished;

  /** The input must consist of {@code UnsafeRow}s. */
  public OperatorIterator(
      Iterator<InternalRow> input, RowOperator operator, @Nullable SQLMetric outputRows) {
    this.input = input;
    this.operator = operator;
    this.outputRows = outputRows;
  }

  /** Reads the input as far as the first output row needs, but does not yet ask for that row. */
  public void start() {
    output = readUntilOutput();
  }

  @Override
  public boolean hasNext() {
    while (next == null && (output != null || !finished)) {
      if (output == null) {
        output = readUntilOutput();
      }
      next = output.next();
      if (next == null) {
        output = null;
      }
    }
    return next != null;
  }

  @Override
  public InternalRow next() {
    if (!hasNext()) {
      throw new NoSuchElementException();
    }
    UnsafeRow row = requireNonNull(next);
    next = null;
    if (outputRows != null) {
      outputRows.add(1);
    }
    return row;
  }

  private RowSource readUntilOutput() {
    while (input.hasNext()) {
      RowSource early = operator.add((UnsafeRow) input.next());
      if (early != null) {
        return early;
      }
    }
    finished = true;
    return operator.finish();
  }
}
