package io.busbar.shuffle.internal.format;

import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.nio.ByteOrder;
import org.apache.spark.unsafe.Platform;

/** Encodes {@code UnsafeRow}s in the format of {@link RowLayout}. Used by one thread. */
public final class RowEncoder {
  private static final long BASE = Platform.BYTE_ARRAY_OFFSET;

  /** The row starts here in the buffer, so that its length can be put before it. */
  private static final int BODY = 2 * RowLayout.MAX_VARINT_BYTES;

  /** For longer values, a call of the system's copy is faster than a loop. */
  static final int MAX_LOOPED_BYTES = 128;

  private static final VarHandle INT =
      MethodHandles.byteArrayViewVarHandle(int[].class, ByteOrder.LITTLE_ENDIAN);

  private final byte[] columns;
  private final boolean isCompact;
  private final int flagBytes;
  private final int compactFlagBytes;
  private final int fixedBytes;
  private byte[] buffer = new byte[2 * BODY];
  private int start;
  private int end;

  public RowEncoder(RowLayout layout) {
    columns = layout.columns;
    isCompact = layout.isCompact();
    flagBytes = layout.flagBytes();
    compactFlagBytes = layout.compactFlagBytes();
    fixedBytes = layout.fixedBytes();
  }

  /**
   * Encodes a row into the {@link #buffer}, and returns whether it is compact. If not, the buffer
   * has only the length, and the caller must append the row's own bytes. The base and offset are as
   * for {@link Platform}.
   */
  public boolean encode(Object base, long offset, int length) {
    int bodyBytes =
        isCompact && length >= fixedBytes && length <= RowLayout.MAX_COMPACT_BYTES
            ? encodeBody(base, offset, length)
            : -1;
    if (bodyBytes < 0) {
      start = 0;
      end = (int) (putWholeRowHeader(2L * length + 1) - BASE);
      return false;
    }
    long header = 2L * bodyBytes;
    int extra = RowLayout.extraBytes(header);
    // The word ends where the body starts, so that it does not overwrite that.
    Platform.putLong(
        buffer,
        BASE + BODY - Long.BYTES,
        (2 * header + 1) << extra << (Byte.SIZE * (Long.BYTES - 1 - extra)));
    start = BODY - 1 - extra;
    end = BODY + bodyBytes;
    return true;
  }

  public byte[] buffer() {
    return buffer;
  }

  /** Returns where the last row starts in the buffer, as {@link Platform} counts. */
  public long offset() {
    return BASE + start;
  }

  public int length() {
    return end - start;
  }

  /** Returns the length of the result, or -1 if decoding it would not give the same bytes. */
  private int encodeBody(Object base, long offset, int length) {
    int mostBytes = 2 * BODY + length + columns.length;
    if (buffer.length < mostBytes) {
      buffer = new byte[2 * mostBytes];
    }
    byte[] to = buffer;
    long out = BASE + BODY + compactFlagBytes;
    copyWords(base, offset, to, BASE + BODY, flagBytes);
    // Collects every bit that is not as the decoder would make it.
    long unexpected =
        Platform.getLong(base, offset + flagBytes - Long.BYTES) >>> (columns.length - 1) >>> 1;
    long cursor = fixedBytes;
    long flags = 0;
    for (int column = 0; column < columns.length; column++, flags >>>= 1) {
      if (column % Long.SIZE == 0) {
        flags = Platform.getLong(base, offset + column / Byte.SIZE);
      }
      long slot = Platform.getLong(base, offset + flagBytes + (long) column * Long.BYTES);
      byte kind = columns[column];
      boolean isNull = (flags & 1) != 0;
      if (isNull && kind != RowLayout.RESERVED) {
        unexpected |= slot;
      } else if (kind >= RowLayout.VARIABLE) {
        long bytes = slot & 0xFFFF_FFFFL;
        long padded = kind == RowLayout.RESERVED ? RowLayout.RESERVED_BYTES : (bytes + 7) & ~7L;
        if (bytes > padded || padded > length - cursor || (isNull && bytes > 0)) {
          return -1;
        }
        unexpected |= slot >>> Integer.SIZE ^ cursor;
        for (long word = bytes & ~7L; word < padded; word += Long.BYTES) {
          unexpected |=
              Platform.getLong(base, offset + cursor + word)
                  >>> (Byte.SIZE * Math.max(0, bytes - word));
        }
        if (!isNull) {
          out = RowLayout.putVarint(to, out, bytes);
          copyWords(base, offset + cursor, to, out, (int) bytes);
          out += bytes;
        }
        cursor += padded;
      } else if (kind == RowLayout.INT) {
        unexpected |= slot >>> Integer.SIZE;
        out = RowLayout.putVarint(to, out, zigzag((slot << Integer.SIZE) >> Integer.SIZE));
      } else if (kind == RowLayout.LONG) {
        out = RowLayout.putVarint(to, out, zigzag(slot));
      } else {
        unexpected |= kind == RowLayout.FOUR_BYTES ? slot >>> Integer.SIZE : 0;
        Platform.putLong(to, out, slot);
        out += kind == RowLayout.FOUR_BYTES ? Integer.BYTES : Long.BYTES;
      }
    }
    return unexpected == 0 && cursor == length ? (int) (out - BASE - BODY) : -1;
  }

  /** At least 4 bytes, as in Spark's format, so that such rows compress as they do there. */
  private long putWholeRowHeader(long header) {
    if (RowLayout.extraBytes(header) >= Integer.BYTES) {
      return RowLayout.putVarint(buffer, BASE, header);
    }
    INT.set(buffer, 0, (int) (2 * header + 1) << (Integer.BYTES - 1));
    return BASE + Integer.BYTES;
  }

  private static long zigzag(long value) {
    return value << 1 ^ value >> 63;
  }

  /** Copies bytes, and up to 7 beyond them. */
  static void copyWords(Object from, long fromOffset, byte[] to, long toOffset, int bytes) {
    if (bytes > MAX_LOOPED_BYTES) {
      Platform.copyMemory(from, fromOffset, to, toOffset, bytes);
      return;
    }
    for (int done = 0; done < bytes; done += Long.BYTES) {
      Platform.putLong(to, toOffset + done, Platform.getLong(from, fromOffset + done));
    }
  }
}
