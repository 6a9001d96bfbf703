package io.busbar.sql.internal.key;

import java.io.Serializable;
import java.nio.ByteOrder;
import java.util.Arrays;
import java.util.List;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.SpecializedGetters;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;
import org.apache.spark.sql.catalyst.util.ArrayData;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.unsafe.Platform;
import org.apache.spark.unsafe.types.UTF8String;

/**
 * A row's sort key, as bytes whose unsigned lexicographic order is Spark's order of the rows. One
 * object is reused for all rows of a task.
 *
 * <p>The key is its columns, one after another. A nullable column starts with a byte that is 1 for
 * a value, and 0 or 2 for a null that sorts first or last. A descending value has its bits
 * inverted.
 *
 * <pre>
 * integer, date, time, decimal  big-endian, with the sign bit inverted
 * float, double                 the same, with all bits of a negative number inverted
 * string, binary                the bytes, with 0 as 1 1 and 1 as 1 2, and then a 0
 * struct                        its fields, as nullable ascending columns
 * array                         for each element 1 if it is null, else 2 and its value; then a 0
 * </pre>
 *
 * <p>No key is a prefix of another. So keys may be padded with zeros, and more may be appended to
 * them, without changing their order. Rows that Spark finds equal have equal keys: that includes
 * all NaNs, and both zeros.
 */
public final class NormalizedKey {
  /** One column of a key, which is the field {@code ordinal} of a row. */
  public record Column(
      int ordinal, DataType type, boolean nullable, boolean descending, boolean nullsFirst)
      implements Serializable {}

  /** The first byte of a nullable column that has a value. */
  public static final byte NOT_NULL = 1;

  private static final long BASE = Platform.BYTE_ARRAY_OFFSET;
  private static final long ONES = 0x0101_0101_0101_0101L;
  private static final int MAX_BYTES = Integer.MAX_VALUE - 64;

  /** Room for a marker, the widest fixed-size value, and a write of a whole word beyond it. */
  private static final int SLACK_BYTES = 32;

  private final Column[] columns;
  private final KeyType[] types;
  private byte[] bytes = new byte[128];
  private int length;

  /** The columns' types must be {@link #supports supported}. */
  public NormalizedKey(List<Column> columns) {
    this.columns = columns.toArray(Column[]::new);
    types =
        columns.stream()
            .map(column -> KeyType.of(column.type).orElseThrow())
            .toArray(KeyType[]::new);
  }

  /** Returns false for types that Spark cannot order, and for collated strings. */
  public static boolean supports(DataType type) {
    return KeyType.of(type).isPresent();
  }

  public int columns() {
    return columns.length;
  }

  /** Returns an array that starts with the key. It is reused, and has a word to spare. */
  public byte[] bytes() {
    return bytes;
  }

  public int length() {
    return length;
  }

  /** Becomes the key of a row. */
  public void encode(UnsafeRow row) {
    encode(row, columns.length);
  }

  /** Becomes the key of a row's first few key columns. */
  public void encode(UnsafeRow row, int count) {
    length = 0;
    appendColumns(row, 0, count);
  }

  /** Appends the key columns from {@code first} until {@code end}. */
  public void appendColumns(UnsafeRow row, int first, int end) {
    for (int i = first; i < end; i++) {
      Column column = columns[i];
      reserve(0);
      if (column.nullable) {
        if (row.isNullAt(column.ordinal)) {
          bytes[length++] = (byte) (column.nullsFirst ? 0 : 2);
          continue;
        }
        bytes[length++] = NOT_NULL;
      }
      int start = length;
      appendValue(row, column.ordinal, types[i]);
      if (column.descending) {
        for (long at = BASE + start; at < BASE + length; at += Long.BYTES) {
          Platform.putLong(bytes, at, ~Platform.getLong(bytes, at));
        }
      }
    }
  }

  /** Appends the lowest {@code count} bytes of a value, the highest of them first. */
  public void append(long value, int count) {
    reserve(0);
    Platform.putLong(bytes, BASE + length, bigEndian(value << (Long.SIZE - Byte.SIZE * count)));
    length += count;
  }

  /** Returns a 64-bit hash of the key's first bytes. */
  public long hash(int prefixBytes) {
    return hash(bytes, BASE, prefixBytes);
  }

  /**
   * Returns the hash of stored key bytes, which must be followed by readable ones up to a whole
   * word.
   */
  public static long hash(byte[] page, long offset, int length) {
    long hash = length;
    int done = 0;
    for (; done <= length - Long.BYTES; done += Long.BYTES) {
      hash = KeyHash.mix(hash ^ Platform.getLong(page, offset + done));
    }
    if (done < length) {
      hash =
          KeyHash.mix(
              hash ^ word(page, offset + done) >>> (Long.SIZE - Byte.SIZE * (length - done)));
    }
    return hash ^ hash >>> 32;
  }

  /** Returns eight bytes of a key as a number, whose unsigned order is theirs. */
  public static long word(byte[] page, long offset) {
    return bigEndian(Platform.getLong(page, offset));
  }

  private static long bigEndian(long value) {
    return ByteOrder.nativeOrder() == ByteOrder.BIG_ENDIAN ? value : Long.reverseBytes(value);
  }

  private void appendValue(SpecializedGetters from, int index, KeyType type) {
    switch (type.kind()) {
      case NOTHING -> {}
      case BOOLEAN -> append(from.getBoolean(index) ? 1 : 0, 1);
      case BYTE -> append(from.getByte(index) ^ Byte.MIN_VALUE, Byte.BYTES);
      case SHORT -> append(from.getShort(index) ^ Short.MIN_VALUE, Short.BYTES);
      case INT -> append(from.getInt(index) ^ Integer.MIN_VALUE, Integer.BYTES);
      case LONG -> append(from.getLong(index) ^ Long.MIN_VALUE, Long.BYTES);
      case FLOAT -> {
        int bits =
            Float.floatToIntBits(from.getFloat(index) + 0.0f); // The sum turns -0.0 into 0.0.
        append(bits ^ (bits >> 31 | Integer.MIN_VALUE), Float.BYTES);
      }
      case DOUBLE -> {
        long bits = Double.doubleToLongBits(from.getDouble(index) + 0.0);
        append(bits ^ (bits >> 63 | Long.MIN_VALUE), Double.BYTES);
      }
      case WIDE_DECIMAL -> appendWideDecimal(from.getUTF8String(index));
      case BYTES -> {
        // A binary is laid out as a string is, and this reads it without a copy.
        UTF8String value = from.getUTF8String(index);
        appendEscaped(value.getBaseObject(), value.getBaseOffset(), value.numBytes());
      }
      case STRUCT -> appendStruct(from.getStruct(index, type.parts().size()), type.parts());
      case ARRAY -> appendArray(from.getArray(index), type.parts().get(0));
    }
  }

  /**
   * Spark stores the unscaled value in big-endian two's complement, in as few bytes as it needs.
   */
  private void appendWideDecimal(UTF8String stored) {
    long high = Platform.getByte(stored.getBaseObject(), stored.getBaseOffset()) >> 7;
    long low = high;
    for (int i = 0; i < stored.numBytes(); i++) {
      high = high << Byte.SIZE | low >>> (Long.SIZE - Byte.SIZE);
      low =
          low << Byte.SIZE
              | (Platform.getByte(stored.getBaseObject(), stored.getBaseOffset() + i) & 0xFF);
    }
    append(high ^ Long.MIN_VALUE, Long.BYTES);
    append(low, Long.BYTES);
  }

  private void appendEscaped(Object base, long offset, int count) {
    reserve(count);
    int done = 0;
    for (; done <= count - Long.BYTES; done += Long.BYTES) {
      long word = Platform.getLong(base, offset + done);
      if (((word - 2 * ONES) & ~word & ONES << 7) != 0) {
        break; // One of its bytes is 0 or 1.
      }
      Platform.putLong(bytes, BASE + length + done, word);
    }
    length += done;
    reserve(2L * (count - done));
    for (; done < count; done++) {
      byte next = Platform.getByte(base, offset + done);
      if ((next & ~1) == 0) {
        bytes[length++] = 1;
        next++;
      }
      bytes[length++] = next;
    }
    bytes[length++] = 0;
  }

  private void appendStruct(InternalRow struct, List<KeyType> fields) {
    for (int i = 0; i < fields.size(); i++) {
      append(struct.isNullAt(i) ? 0 : NOT_NULL, 1);
      if (!struct.isNullAt(i)) {
        appendValue(struct, i, fields.get(i));
      }
    }
  }

  private void appendArray(ArrayData array, KeyType element) {
    for (int i = 0; i < array.numElements(); i++) {
      append(array.isNullAt(i) ? 1 : 2, 1);
      if (!array.isNullAt(i)) {
        appendValue(array, i, element);
      }
    }
    append(0, 1);
  }

  private void reserve(long more) {
    long needed = length + more + SLACK_BYTES;
    if (needed > bytes.length) {
      if (needed > MAX_BYTES) {
        throw new IllegalArgumentException(
            "A row's sort key is too large for Busbar's sorter, which takes up to 1 GiB. Set"
                + " spark.busbar.sql.enabled=false for this query.");
      }
      bytes = Arrays.copyOf(bytes, (int) Math.min(MAX_BYTES, Math.max(needed, 2L * bytes.length)));
    }
  }
}
