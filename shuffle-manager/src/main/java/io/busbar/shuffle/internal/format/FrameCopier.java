package io.busbar.shuffle.internal.format;

import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.util.zip.CRC32C;

/** Copies a whole map output as it is stored, and verifies it without decoding it. */
public final class FrameCopier {
  private static final int BUFFER_BYTES = 256 << 10;

  private FrameCopier() {}

  /**
   * Copies frames until the input ends, and returns the length of each block. Throws if a frame is
   * damaged or out of place, or if the input ends within a block.
   */
  public static long[] copy(InputStream in, OutputStream out, int partitions, long maxBytes)
      throws IOException {
    long[] lengths = new long[partitions];
    byte[] header = new byte[Frame.HEADER_BYTES];
    byte[] buffer = new byte[BUFFER_BYTES];
    CRC32C crc = new CRC32C();
    int buffered = 0;
    long offset = 0;
    int partition = -1;
    int index = 0;
    boolean inBlock = false;
    for (int read; (read = in.readNBytes(header, 0, header.length)) > 0; ) {
      int length = Frame.length(header);
      int frameBytes = header.length + length;
      if (buffered + Frame.MAX_BYTES > buffer.length) {
        out.write(buffer, 0, buffered);
        buffered = 0;
      }
      int payload = buffered + header.length;
      int found = Frame.partition(header);
      if (read < header.length
          || frameBytes > Math.min(Frame.MAX_BYTES, maxBytes - offset)
          || in.readNBytes(buffer, payload, length) < length
          || !Frame.isIntact(header, buffer, payload, crc)
          || (inBlock
              ? found != partition || Frame.index(header) != index + 1
              : found <= partition || found >= partitions || Frame.index(header) > 0)) {
        throw new IOException("the output is damaged at byte " + offset);
      }
      System.arraycopy(header, 0, buffer, buffered, header.length);
      buffered += frameBytes;
      offset += frameBytes;
      partition = found;
      index = Frame.index(header);
      inBlock = !Frame.has(header, Frame.LAST);
      lengths[partition] += frameBytes;
    }
    if (inBlock) {
      throw new EOFException("the output ends within a block, at byte " + offset);
    }
    out.write(buffer, 0, buffered);
    return lengths;
  }
}
