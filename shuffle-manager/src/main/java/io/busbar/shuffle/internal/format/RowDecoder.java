package io.busbar.shuffle.internal.format;

import java.util.Objects;
import org.apache.spark.unsafe.Platform;

/** Restores {@code UnsafeRow}s from the format of {@link RowLayout}. Used by one thread. */
public final class RowDecoder {
  /**
   * The decoder reads whole words, so an array of encoded rows needs this many bytes after them.
   */
  public static final int SLACK_BYTES = 2 * RowLayout.MAX_VARINT_BYTES;

  private static final long BASE = Platform.BYTE_ARRAY_OFFSET;

  private final byte[] columns;
  private final boolean isCompact;
  private final int flagBytes;
  private final int compactFlagBytes;
  private final int fixedBytes;
  private byte[] row = {};
  private int rowBytes;

  public RowDecoder(RowLayout layout) {
    columns = layout.columns;
    isCompact = layout.isCompact();
    flagBytes = layout.flagBytes();
    compactFlagBytes = layout.compactFlagBytes();
    fixedBytes = layout.fixedBytes();
  }

  /**
   * Returns the bytes of the encoded row that starts at {@code position}. If even its length does
   * not end before {@code limit}, returns some number that is more than is there.
   */
  public static long encodedBytes(byte[] from, int position, int limit) {
    if (position == limit) {
      return 1;
    }
    int headerBytes = RowLayout.varintBytes(from, BASE + position);
    return headerBytes > limit - position
        ? headerBytes
        : headerBytes
            + (RowLayout.getVarint(from, BASE + position, headerBytes) >>> 1 & 0xFFFF_FFFFL);
  }

  /** Decodes a row of the length that {@link #encodedBytes} has returned, into {@link #row}. */
  public void decode(byte[] from, int position, int encodedBytes) {
    Objects.checkFromIndexSize(position, encodedBytes, from.length - SLACK_BYTES);
    int headerBytes = RowLayout.varintBytes(from, BASE + position);
    int bodyBytes = encodedBytes - headerBytes;
    if ((RowLayout.getVarint(from, BASE + position, headerBytes) & 1) != 0) {
      reserve(bodyBytes);
      System.arraycopy(from, position + headerBytes, row, 0, bodyBytes);
      rowBytes = bodyBytes;
    } else {
      if (!isCompact
          || bodyBytes < compactFlagBytes
          || bodyBytes > 2 * RowLayout.MAX_COMPACT_BYTES) {
        throw malformed();
      }
      reserve(fixedBytes + bodyBytes + columns.length * RowLayout.RESERVED_BYTES);
      decodeBody(from, BASE + position + headerBytes, BASE + position + encodedBytes);
    }
  }

  /** Returns an array that starts with the last row. The next row may overwrite it. */
  public byte[] row() {
    return row;
  }

  public int rowBytes() {
    return rowBytes;
  }

  private void decodeBody(byte[] from, long start, long end) {
    byte[] to = row;
    long in = start + compactFlagBytes;
    long cursor = fixedBytes;
    long flags = 0;
    for (int column = 0; column < columns.length && in <= end; column++, flags >>>= 1) {
      if (column % Long.SIZE == 0) {
        int remaining = Math.min(Long.SIZE, columns.length - column);
        flags = Platform.getLong(from, start + column / Byte.SIZE) & -1L >>> -remaining;
        Platform.putLong(to, BASE + column / Byte.SIZE, flags);
      }
      byte kind = columns[column];
      boolean isNull = (flags & 1) != 0;
      long slot;
      if (isNull && kind != RowLayout.RESERVED) {
        slot = 0;
      } else if (kind == RowLayout.FOUR_BYTES) {
        slot = Platform.getInt(from, in) & 0xFFFF_FFFFL;
        in += Integer.BYTES;
      } else if (kind == RowLayout.EIGHT_BYTES) {
        slot = Platform.getLong(from, in);
        in += Long.BYTES;
      } else {
        int varintBytes = isNull ? 0 : RowLayout.varintBytes(from, in);
        long value = isNull ? 0 : RowLayout.getVarint(from, in, varintBytes);
        in += varintBytes;
        if (kind < RowLayout.VARIABLE) {
          slot = (value >>> 1 ^ -(value & 1)) & (kind == RowLayout.INT ? 0xFFFF_FFFFL : -1L);
        } else {
          long padded = kind == RowLayout.RESERVED ? RowLayout.RESERVED_BYTES : (value + 7) & ~7L;
          if (value < 0 || value > end - in || value > padded) {
            throw malformed();
          }
          RowEncoder.copyWords(from, in, to, BASE + cursor, (int) value);
          for (long word = value & ~7L; word < padded; word += Long.BYTES) {
            long kept = (1L << (Byte.SIZE * Math.max(0, value - word))) - 1;
            Platform.putLong(
                to, BASE + cursor + word, Platform.getLong(to, BASE + cursor + word) & kept);
          }
          slot = cursor << Integer.SIZE | value;
          in += value;
          cursor += padded;
        }
      }
      Platform.putLong(to, BASE + flagBytes + (long) column * Long.BYTES, slot);
    }
    if (in != end) {
      throw malformed();
    }
    rowBytes = (int) cursor;
  }

  private void reserve(int bytes) {
    if (row.length < bytes) {
      row = new byte[bytes < RowLayout.MAX_COMPACT_BYTES ? 2 * bytes : bytes];
    }
  }

  private static IllegalStateException malformed() {
    return new IllegalStateException(
        "A shuffled row does not have the columns of its shuffle. Check that all executors run the"
            + " same Busbar jar.");
  }
}
