package io.busbar.ml.internal.data;

import java.util.Arrays;
import java.util.Iterator;
import org.jspecify.annotations.Nullable;

/**
 * Subtracts a {@link ColumnShift} from rows. It returns blocks small enough to stay in the CPU's
 * cache until they are read, and all of them reuse the same arrays.
 */
final class ShiftedBlocks implements Iterator<RowBlock> {
  private static final int SLICE_VALUES = 16 << 10;
  private static final int MIN_SLICE_ROWS = 8;

  private final Iterator<RowBlock> blocks;
  private final ColumnShift origin;
  private int[] columns = {};
  private double[] values = {};

  /** The input block that still has rows to return, starting at {@code first}. */
  private @Nullable RowBlock current;

  private int first;

  ShiftedBlocks(Iterator<RowBlock> blocks, ColumnShift origin) {
    this.blocks = blocks;
    this.origin = origin;
  }

  @Override
  public boolean hasNext() {
    return current != null || blocks.hasNext();
  }

  @Override
  public RowBlock next() {
    RowBlock block = current != null ? current : blocks.next();
    int perRow = 1 + block.size() / block.rows() + (block.isDense() ? 0 : origin.columns().length);
    int from = first;
    int to = Math.min(block.rows(), from + Math.max(MIN_SLICE_ROWS, SLICE_VALUES / perRow / 4 * 4));
    current = to < block.rows() ? block : null;
    first = current != null ? to : 0;

    double[] labels = new double[to - from];
    Arrays.setAll(labels, r -> block.labels()[from + r] - origin.label());
    double[] weights =
        block.weights().length == 0
            ? block.weights()
            : Arrays.copyOfRange(block.weights(), from, to);
    int[] starts = block.isDense() ? dense(block, from, to) : sparse(block, from, to);
    return new RowBlock(block.width(), labels, weights, starts, columns, values);
  }

  /** Fills {@code values} from dense rows, and returns the new block's starts, which are empty. */
  private int[] dense(RowBlock block, int from, int to) {
    int size = (to - from) * block.width();
    values = values.length < size ? new double[size] : values;
    System.arraycopy(block.values(), block.start(from), values, 0, size);
    int[] shiftedColumns = origin.columns();
    double[] shifts = origin.values();
    for (int start = 0; start < size; start += block.width()) {
      for (int i = 0; i < shiftedColumns.length; i++) {
        values[start + shiftedColumns[i]] -= shifts[i];
      }
    }
    return block.starts();
  }

  /**
   * Fills {@code columns} and {@code values} from sparse rows, and returns the rows' starts. A row
   * gains an entry for each shifted column that it lacks.
   */
  private int[] sparse(RowBlock block, int from, int to) {
    int[] shiftedColumns = origin.columns();
    int most = block.start(to) - block.start(from) + (to - from) * shiftedColumns.length;
    values = values.length < most ? new double[most] : values;
    columns = columns.length < most ? new int[most] : columns;
    int[] starts = new int[to - from + 1];
    int size = 0;
    for (int row = from; row < to; row++) {
      int at = block.start(row);
      int end = block.start(row + 1);
      for (int i = 0; i < shiftedColumns.length; i++) {
        int found = Arrays.binarySearch(block.columns(), at, end, shiftedColumns[i]);
        int place = found >= 0 ? found : -found - 1;
        size = copy(block, at, place, size);
        columns[size] = shiftedColumns[i];
        values[size++] = (found >= 0 ? block.values()[found] : 0) - origin.values()[i];
        at = found >= 0 ? found + 1 : place;
      }
      size = copy(block, at, end, size);
      starts[row - from + 1] = size;
    }
    return starts;
  }

  private int copy(RowBlock block, int from, int to, int size) {
    System.arraycopy(block.columns(), from, columns, size, to - from);
    System.arraycopy(block.values(), from, values, size, to - from);
    return size + to - from;
  }
}
