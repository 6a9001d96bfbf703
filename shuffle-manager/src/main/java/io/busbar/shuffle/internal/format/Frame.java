package io.busbar.shuffle.internal.format;

import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.nio.ByteOrder;
import java.util.zip.CRC32C;
import net.jpountz.lz4.LZ4Factory;

/**
 * The format of a block, in memory, on the wire and on disk: one or more frames, each checked
 * before any of its records is used.
 *
 * <pre>
 *  0  CRC32C of the rest of the header, and of the payload
 *  4  flags (top byte), payload length (lower three bytes)
 *  8  partition
 * 12  index of the frame in its block; those of a {@link StreamTable} count up to -1
 * 16  records in the block, modulo 2^32; in the last frame only
 * 20  payload: up to 64 KiB of the block's records, then compressed, then encrypted
 * </pre>
 *
 * The left column is the byte offset, and numbers are little-endian. The index and the {@link
 * #LAST} flag let a reader detect a truncated block.
 */
public final class Frame {
  public static final int HEADER_BYTES = 20;
  public static final int MAX_CONTENT_BYTES = 64 << 10;

  /** Room for a cipher's initialization vector and tag. */
  static final int MAX_CIPHER_BYTES = 64;

  static final int MAX_BYTES = HEADER_BYTES + MAX_CONTENT_BYTES + MAX_CIPHER_BYTES;

  static final int LAST = 1 << 24;
  static final int LZ4 = 1 << 25;
  static final int ZSTD = 1 << 26;

  /** The payload is the first of a {@link ZstdFrameStream}. */
  static final int STARTS_CHAIN = 1 << 27;

  /** The payload continues the {@link ZstdFrameStream} of the previous frame. */
  static final int CHAINED = 1 << 28;

  private static final int LENGTH_MASK = (1 << 24) - 1;
  private static final VarHandle INT =
      MethodHandles.byteArrayViewVarHandle(int[].class, ByteOrder.LITTLE_ENDIAN);

  private Frame() {}

  /** Returns an upper bound on the stored size of a block with {@code contentBytes} of records. */
  public static long maxBlockBytes(long contentBytes, boolean encrypted) {
    return contentBytes
        + (contentBytes / MAX_CONTENT_BYTES + 1)
            * (HEADER_BYTES + (encrypted ? MAX_CIPHER_BYTES : 0));
  }

  /** Returns the LZ4 library, which loads native code on first use. */
  public static LZ4Factory lz4() {
    return LZ4Factory.fastestInstance();
  }

  /** Writes the header at {@code at}, for the payload that follows it there. */
  static void writeHeader(
      byte[] frame,
      int at,
      int flags,
      int length,
      int partition,
      int index,
      int records,
      CRC32C crc) {
    INT.set(frame, at + 4, flags | length);
    INT.set(frame, at + 8, partition);
    INT.set(frame, at + 12, index);
    INT.set(frame, at + 16, records);
    crc.reset();
    crc.update(frame, at + 4, HEADER_BYTES - 4 + length);
    INT.set(frame, at, (int) crc.getValue());
  }

  static boolean isIntact(byte[] header, byte[] payload, int at, CRC32C crc) {
    crc.reset();
    crc.update(header, 4, HEADER_BYTES - 4);
    crc.update(payload, at, length(header));
    return (int) crc.getValue() == (int) INT.get(header, 0);
  }

  static int length(byte[] header) {
    return (int) INT.get(header, 4) & LENGTH_MASK;
  }

  static boolean has(byte[] header, int flag) {
    return ((int) INT.get(header, 4) & flag) != 0;
  }

  /** Returns the flag of the frame's codec, or 0. */
  static int codec(byte[] header) {
    return (int) INT.get(header, 4) & (LZ4 | ZSTD);
  }

  static int partition(byte[] header) {
    return (int) INT.get(header, 8);
  }

  static int index(byte[] header) {
    return (int) INT.get(header, 12);
  }

  static int records(byte[] header) {
    return (int) INT.get(header, 16);
  }
}
