package io.busbar.ml.internal.data;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.Iterator;
import java.util.List;
import org.apache.spark.ml.feature.InstanceBlock;
import org.apache.spark.ml.linalg.DenseMatrix;
import org.apache.spark.ml.linalg.Matrix;
import org.apache.spark.ml.linalg.SparseMatrix;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.UnsafeArrayData;
import org.apache.spark.sql.catalyst.util.ArrayData;
import org.apache.spark.unsafe.Platform;
import org.jspecify.annotations.Nullable;

/**
 * Checks rows of label, weight and vector, and packs them into MLlib's blocks: dense or sparse,
 * whichever is smaller. It reads SQL's own rows, so no vector is ever made.
 */
public final class BlockReader implements Iterator<InstanceBlock> {
  // The fields of a vector in SQL.
  private static final int TYPE = 0;
  private static final int SIZE = 1;
  private static final int INDICES = 2;
  private static final int VALUES = 3;
  private static final byte SPARSE_TYPE = 0;

  private static final int SPARSE_ENTRY_BYTES = Double.BYTES + Integer.BYTES;

  /** A block ends early once its rows, with their zeros, take this many times its size. */
  private static final int MAX_STAGED_BLOCKS = 4;

  /** A row, whose values are staged from {@code at} on. It has no indices if it is dense. */
  private record Example(
      double label, double weight, int @Nullable [] indices, int at, int length, int nonZeros) {}

  private final Iterator<InternalRow> rows;
  private final LabelKind target;
  private final long blockBytes;
  private int width;

  /** The values of the rows that have been read for a block. */
  private double[] staged = {};

  private int stagedCount;

  /** The row that the last block had no room for. */
  private @Nullable Example held;

  public BlockReader(Iterator<InternalRow> rows, LabelKind target, long blockBytes) {
    this.rows = rows;
    this.target = target;
    this.blockBytes = blockBytes;
  }

  @Override
  public boolean hasNext() {
    return held != null || rows.hasNext();
  }

  @Override
  public InstanceBlock next() {
    List<Example> examples = new ArrayList<>();
    long nonZeros = 0;
    stagedCount = 0;
    if (held != null) {
      System.arraycopy(staged, held.at, staged, 0, held.length);
      stagedCount = held.length;
      held = new Example(held.label, held.weight, held.indices, 0, held.length, held.nonZeros);
    }
    do {
      Example example = held != null ? held : read(rows.next());
      long count = examples.size() + 1L;
      long bytes =
          Math.min(
              count * width * Double.BYTES, (nonZeros + example.nonZeros) * SPARSE_ENTRY_BYTES);
      held = count > 1 && bytes + count * 2 * Double.BYTES > blockBytes ? example : null;
      if (held == null) {
        examples.add(example);
        nonZeros += example.nonZeros;
      }
    } while (held == null
        && (long) stagedCount * Double.BYTES / MAX_STAGED_BLOCKS < blockBytes
        && rows.hasNext());

    boolean weighted = examples.stream().anyMatch(example -> example.weight != 1);
    return new InstanceBlock(
        examples.stream().mapToDouble(Example::label).toArray(),
        weighted ? examples.stream().mapToDouble(Example::weight).toArray() : new double[0],
        (long) examples.size() * width * Double.BYTES <= nonZeros * SPARSE_ENTRY_BYTES
            ? dense(examples)
            : sparse(examples, Math.toIntExact(nonZeros)));
  }

  private Example read(InternalRow row) {
    FallbackToMllib.unless(
        !row.isNullAt(0) && !row.isNullAt(1) && !row.isNullAt(2), "a row has a null");
    double label = row.getDouble(0);
    double weight = row.getDouble(1);
    FallbackToMllib.unless(target.allows(label), "a label is not valid");
    FallbackToMllib.unless(weight >= 0 && Double.isFinite(weight), "a weight is not valid");

    InternalRow vector = row.getStruct(2, VALUES + 1);
    int at = stagedCount;
    int length = stage(vector.getArray(VALUES));
    int[] indices =
        vector.getByte(TYPE) == SPARSE_TYPE ? vector.getArray(INDICES).toIntArray() : null;
    int size = indices == null ? length : vector.getInt(SIZE);
    width = width == 0 ? size : width;
    FallbackToMllib.unless(size == width && size > 0, "the vectors are empty, or differ in size");
    FallbackToMllib.unless(
        indices == null || (indices.length == length && rise(indices)),
        "a sparse vector's indices are not valid");

    int nonZeros = countNonZeros(staged, at, at + length);
    FallbackToMllib.unless(
        target != LabelKind.DIRECTION || hasDirection(at, at + length),
        "a vector has no direction");
    return new Example(label, weight, indices, at, length, nonZeros);
  }

  /** Returns how many values it has added. */
  private int stage(ArrayData values) {
    int length = values.numElements();
    int end = Math.addExact(stagedCount, length);
    if (end > staged.length) {
      staged = Arrays.copyOf(staged, Math.max(end, staged.length + staged.length / 2));
    }
    if (values instanceof UnsafeArrayData packed) {
      Platform.copyMemory(
          packed.getBaseObject(),
          packed.getBaseOffset() + UnsafeArrayData.calculateHeaderPortionInBytes(length),
          staged,
          Platform.DOUBLE_ARRAY_OFFSET + (long) stagedCount * Double.BYTES,
          (long) length * Double.BYTES);
    } else {
      System.arraycopy(values.toDoubleArray(), 0, staged, stagedCount, length);
    }
    stagedCount = end;
    return length;
  }

  private boolean rise(int[] indices) {
    int last = -1;
    for (int index : indices) {
      if (index <= last) {
        return false;
      }
      last = index;
    }
    return last < width;
  }

  /** Works on the bits, since a branch on whether a value is zero cannot be predicted. */
  private int countNonZeros(double[] values, int from, int to) {
    long count = 0;
    long overflow = 0;
    long room = Long.MAX_VALUE - Double.doubleToRawLongBits(target.largestFeature());
    for (int i = from; i < to; i++) {
      long magnitude = Double.doubleToRawLongBits(values[i]) & Long.MAX_VALUE;
      count += -magnitude >>> 63;
      overflow |= magnitude + room; // Carries into the sign if it is larger, or NaN.
    }
    FallbackToMllib.unless(overflow >= 0, "a feature is NaN or too large");
    return (int) count;
  }

  /** Returns whether some staged value is large enough to be squared. */
  private boolean hasDirection(int from, int to) {
    for (int i = from; i < to; i++) {
      if (Math.abs(staged[i]) > 1 / target.largestFeature()) {
        return true;
      }
    }
    return false;
  }

  private Matrix dense(List<Example> examples) {
    if (examples.stream().allMatch(example -> example.length == width)) {
      return new DenseMatrix(
          examples.size(), width, Arrays.copyOf(staged, examples.size() * width), true);
    }
    double[] values = new double[examples.size() * width];
    int start = 0;
    for (Example example : examples) {
      if (example.indices == null) {
        System.arraycopy(staged, example.at, values, start, width);
      } else {
        for (int i = 0; i < example.indices.length; i++) {
          values[start + example.indices[i]] = staged[example.at + i];
        }
      }
      start += width;
    }
    return new DenseMatrix(examples.size(), width, values, true);
  }

  private Matrix sparse(List<Example> examples, int nonZeros) {
    int[] starts = new int[examples.size() + 1];
    int[] columns = new int[nonZeros];
    double[] values = new double[nonZeros];
    for (int row = 0; row < examples.size(); row++) {
      starts[row + 1] = starts[row] + examples.get(row).nonZeros;
      pack(examples.get(row), columns, values, starts[row], starts[row + 1]);
    }
    return new SparseMatrix(examples.size(), width, starts, columns, values, true);
  }

  /** A zero is written too, and then overwritten, for the same reason. */
  private void pack(Example example, int[] columns, double[] values, int from, int to) {
    int[] indices = example.indices;
    for (int i = 0, at = from; at < to; i++) {
      double value = staged[example.at + i];
      columns[at] = indices == null ? i : indices[i];
      values[at] = value;
      at += (int) (-(Double.doubleToRawLongBits(value) & Long.MAX_VALUE) >>> 63);
    }
  }
}
