package io.busbar.shuffle.internal.format;

import java.io.Serializable;
import java.nio.ByteOrder;
import org.apache.spark.unsafe.Platform;

/**
 * How the columns of a shuffle's {@code UnsafeRow}s are encoded, and the format of the result.
 *
 * <p>An {@code UnsafeRow} has 8 bytes for each column and for each 64 null flags, and pads each
 * string to a multiple of 8. A compact row has none of that:
 *
 * <pre>
 * | 2 x length of the rest: varint | null flags, a bit for each column | the values that are not null |
 * </pre>
 *
 * <p>A varint has 7 bits for each of its bytes. The zeros below the lowest set bit of its first
 * byte count the further bytes, so that it is read without a loop. A first byte of 0 is followed by
 * 8 bytes that hold any value. Signed numbers are in zigzag order: 0, -1, 1, -2 and so on.
 *
 * <p>Decoding restores every byte of the {@code UnsafeRow}. If it would not, because the row is not
 * laid out as Spark's generated code would, the row is stored as it is, after a varint of 2 x its
 * length + 1. So a wrong layout costs only time.
 */
public final class RowLayout implements Serializable {
  private static final long serialVersionUID = 1;

  /** With no columns known, all rows are stored as they are. */
  public static final RowLayout UNKNOWN = new RowLayout(new byte[0]);

  /** A varint, for a value of up to 4 bytes. */
  public static final byte INT = 0;

  /** A varint. */
  public static final byte LONG = 1;

  public static final byte FOUR_BYTES = 2;
  public static final byte EIGHT_BYTES = 3;

  /**
   * A varint of the length, and the bytes: a string, a binary, or a nested value as Spark lays it
   * out.
   */
  public static final byte VARIABLE = 4;

  /** The same, for a value for which Spark reserves {@link #RESERVED_BYTES}, even if it is null. */
  public static final byte RESERVED = 5;

  static final int RESERVED_BYTES = 16;
  static final int MAX_VARINT_BYTES = 9;

  /** Larger rows are stored as they are, which bounds the buffers for encoding. */
  static final int MAX_COMPACT_BYTES = 1 << 20;

  final byte[] columns;

  /** Takes the encoding of each column. */
  public RowLayout(byte[] columns) {
    this.columns = columns.clone();
  }

  /** Varints are read and written as words. */
  boolean isCompact() {
    return columns.length > 0 && ByteOrder.nativeOrder() == ByteOrder.LITTLE_ENDIAN;
  }

  /** Returns the bytes of an {@code UnsafeRow}'s null flags. */
  int flagBytes() {
    return (columns.length + Long.SIZE - 1) / Long.SIZE * Long.BYTES;
  }

  int compactFlagBytes() {
    return (columns.length + Byte.SIZE - 1) / Byte.SIZE;
  }

  /** Returns the bytes of an {@code UnsafeRow} before its variable-length values. */
  int fixedBytes() {
    return flagBytes() + columns.length * Long.BYTES;
  }

  /** Writes a varint, and up to 8 bytes beyond it. Returns the offset after it. */
  static long putVarint(byte[] to, long offset, long value) {
    if (value >>> 56 != 0) {
      Platform.putByte(to, offset, (byte) 0);
      Platform.putLong(to, offset + 1, littleEndian(value));
      return offset + MAX_VARINT_BYTES;
    }
    int extra = extraBytes(value);
    Platform.putLong(to, offset, littleEndian((2 * value + 1) << extra));
    return offset + extra + 1;
  }

  /** Returns the bytes after the first that the varint of a value below 2^56 has. */
  static int extraBytes(long value) {
    return ((Long.SIZE - 1 - Long.numberOfLeadingZeros(value | 1)) * 37)
        >>> 8; // 37 / 256 is 1 / 7.
  }

  static int varintBytes(byte[] from, long offset) {
    return Integer.numberOfTrailingZeros(Platform.getByte(from, offset) | 1 << Byte.SIZE) + 1;
  }

  /** Reads a varint of the given length, and up to 7 bytes beyond it. */
  static long getVarint(byte[] from, long offset, int bytes) {
    if (bytes == MAX_VARINT_BYTES) {
      return littleEndian(Platform.getLong(from, offset + 1));
    }
    int unused = Long.SIZE - Byte.SIZE * bytes;
    return littleEndian(Platform.getLong(from, offset)) << unused >>> (unused + bytes);
  }

  private static long littleEndian(long word) {
    return ByteOrder.nativeOrder() == ByteOrder.LITTLE_ENDIAN ? word : Long.reverseBytes(word);
  }
}
