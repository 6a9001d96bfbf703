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
 * Validates rows of (label, weight, features), and packs them into MLlib's {@link InstanceBlock}s,
 * dense or sparse, whichever is smaller. It reads {@link InternalRow}s directly, so it creates no
 * {@code Vector}. An invalid row throws {@link FallbackToMllib}.
 */
public final class BlockReader implements Iterator<InstanceBlock> {
  // The fields of VectorUDT's struct.
  private static final int TYPE = 0;
  private static final int SIZE = 1;
  private static final int INDICES = 2;
  private static final int VALUES = 3;
  private static final byte SPARSE_TYPE = 0;

  private static final int SPARSE_ENTRY_BYTES = Double.BYTES + Integer.BYTES;

  /**
   * A block ends early once its staged values, zeros included, take this many times {@code
   * blockBytes}.
   */
  private static final int MAX_STAGED_BLOCKS = 4;

  /** A row whose values are in {@code staged} from index {@code at}. A dense row has no indices. */
  private record StagedRow(
      double label, double weight, int @Nullable [] indices, int at, int length, int nonZeros) {}

  private final Iterator<InternalRow> rows;
  private final LabelKind labelKind;
  private final long blockBytes;
  private int width;

  /** The values of the rows that have been read for the current block. */
  private double[] staged = {};

  private int stagedCount;

  /** The row that did not fit in the previous block. */
  private @Nullable StagedRow carriedOver;

  public BlockReader(Iterator<InternalRow> rows, LabelKind labelKind, long blockBytes) {
    this.rows = rows;
    this.labelKind = labelKind;
    this.blockBytes = blockBytes;
  }

  @Override
  public boolean hasNext() {
    return carriedOver != null || rows.hasNext();
  }

  @Override
  public InstanceBlock next() {
    List<StagedRow> stagedRows = new ArrayList<>();
    long nonZeros = 0;
    stagedCount = 0;
    if (carriedOver != null) {
      System.arraycopy(staged, carriedOver.at, staged, 0, carriedOver.length);
      stagedCount = carriedOver.length;
      carriedOver =
          new StagedRow(
              carriedOver.label,
              carriedOver.weight,
              carriedOver.indices,
              0,
              carriedOver.length,
              carriedOver.nonZeros);
    }
    do {
      StagedRow stagedRow = carriedOver != null ? carriedOver : read(rows.next());
      long count = stagedRows.size() + 1L;
      long bytes =
          Math.min(
              count * width * Double.BYTES, (nonZeros + stagedRow.nonZeros) * SPARSE_ENTRY_BYTES);
      carriedOver = count > 1 && bytes + count * 2 * Double.BYTES > blockBytes ? stagedRow : null;
      if (carriedOver == null) {
        stagedRows.add(stagedRow);
        nonZeros += stagedRow.nonZeros;
      }
    } while (carriedOver == null
        && (long) stagedCount * Double.BYTES / MAX_STAGED_BLOCKS < blockBytes
        && rows.hasNext());

    boolean weighted = stagedRows.stream().anyMatch(stagedRow -> stagedRow.weight != 1);
    return new InstanceBlock(
        stagedRows.stream().mapToDouble(StagedRow::label).toArray(),
        weighted ? stagedRows.stream().mapToDouble(StagedRow::weight).toArray() : new double[0],
        (long) stagedRows.size() * width * Double.BYTES <= nonZeros * SPARSE_ENTRY_BYTES
            ? dense(stagedRows)
            : sparse(stagedRows, Math.toIntExact(nonZeros)));
  }

  private StagedRow read(InternalRow row) {
    FallbackToMllib.unless(
        !row.isNullAt(0) && !row.isNullAt(1) && !row.isNullAt(2), "a row has a null");
    double label = row.getDouble(0);
    double weight = row.getDouble(1);
    FallbackToMllib.unless(labelKind.allows(label), "a label is not valid");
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
        indices == null || (indices.length == length && areValidIndices(indices)),
        "a sparse vector's indices are not valid");

    int nonZeros = countNonZeros(staged, at, at + length);
    FallbackToMllib.unless(
        labelKind != LabelKind.DIRECTION || hasDirection(at, at + length),
        "a vector is zero, or too small for the cosine distance");
    return new StagedRow(label, weight, indices, at, length, nonZeros);
  }

  /** Appends the values to {@code staged}, and returns their number. */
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

  private boolean areValidIndices(int[] indices) {
    int last = -1;
    for (int index : indices) {
      if (index <= last) {
        return false;
      }
      last = index;
    }
    return last < width;
  }

  /**
   * Also rejects values that are NaN or too large. It uses bit operations, since a branch on
   * whether a value is zero is unpredictable.
   */
  private int countNonZeros(double[] values, int from, int to) {
    long count = 0;
    long overflow = 0;
    long headroom = Long.MAX_VALUE - Double.doubleToRawLongBits(labelKind.largestFeature());
    for (int i = from; i < to; i++) {
      long magnitude = Double.doubleToRawLongBits(values[i]) & Long.MAX_VALUE;
      count += -magnitude >>> 63;
      overflow |= magnitude + headroom; // Sets the sign bit if the value is too large, or NaN.
    }
    FallbackToMllib.unless(overflow >= 0, "a feature is NaN or too large");
    return (int) count;
  }

  /** Returns whether any of these staged values can be squared without underflow. */
  private boolean hasDirection(int from, int to) {
    for (int i = from; i < to; i++) {
      if (Math.abs(staged[i]) > 1 / labelKind.largestFeature()) {
        return true;
      }
    }
    return false;
  }

  private Matrix dense(List<StagedRow> stagedRows) {
    if (stagedRows.stream().allMatch(stagedRow -> stagedRow.length == width)) {
      return new DenseMatrix(
          stagedRows.size(), width, Arrays.copyOf(staged, stagedRows.size() * width), true);
    }
    double[] values = new double[stagedRows.size() * width];
    int start = 0;
    for (StagedRow stagedRow : stagedRows) {
      if (stagedRow.indices == null) {
        System.arraycopy(staged, stagedRow.at, values, start, width);
      } else {
        for (int i = 0; i < stagedRow.indices.length; i++) {
          values[start + stagedRow.indices[i]] = staged[stagedRow.at + i];
        }
      }
      start += width;
    }
    return new DenseMatrix(stagedRows.size(), width, values, true);
  }

  private Matrix sparse(List<StagedRow> stagedRows, int nonZeros) {
    int[] starts = new int[stagedRows.size() + 1];
    int[] columns = new int[nonZeros];
    double[] values = new double[nonZeros];
    for (int row = 0; row < stagedRows.size(); row++) {
      starts[row + 1] = starts[row] + stagedRows.get(row).nonZeros;
      pack(stagedRows.get(row), columns, values, starts[row], starts[row + 1]);
    }
    return new SparseMatrix(stagedRows.size(), width, starts, columns, values, true);
  }

  /**
   * Copies a row's nonzero values. To avoid an unpredictable branch, a zero is written too, and
   * then overwritten.
   */
  private void pack(StagedRow stagedRow, int[] columns, double[] values, int from, int to) {
    int[] indices = stagedRow.indices;
    for (int i = 0, at = from; at < to; i++) {
      double value = staged[stagedRow.at + i];
      columns[at] = indices == null ? i : indices[i];
      values[at] = value;
      at += (int) (-(Double.doubleToRawLongBits(value) & Long.MAX_VALUE) >>> 63);
    }
  }
}
