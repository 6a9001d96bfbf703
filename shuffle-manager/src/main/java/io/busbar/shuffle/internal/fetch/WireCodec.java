package io.busbar.shuffle.internal.fetch;

import com.github.luben.zstd.Zstd;
import com.github.luben.zstd.ZstdException;
import io.busbar.shuffle.internal.format.FrameCodec;
import java.io.IOException;
import java.nio.ByteBuffer;

/**
 * The compression of a reply in transit, on top of that of its frames. Zstandard's entropy coder
 * shrinks even LZ4 frames.
 */
@SuppressWarnings("EnumOrdinal") // Both ends run the same jar.
enum WireCodec {
  NONE,
  ZSTD;

  private static final int ZSTD_LEVEL = 1;

  /** On a link that is slower than this, Zstandard saves more time than it takes. */
  private static final double BREAK_EVEN_BYTES_PER_NANO = 0.06;

  static WireCodec forSpeed(double bytesPerNano) {
    return bytesPerNano < BREAK_EVEN_BYTES_PER_NANO ? ZSTD.ifLoaded() : NONE;
  }

  static WireCodec of(int code) throws IOException {
    if (code < 0 || code > ZSTD.code()) {
      throw new IOException("there is no codec " + code);
    }
    return values()[code];
  }

  WireCodec ifLoaded() {
    return this == ZSTD && FrameCodec.hasZstd() ? ZSTD : NONE;
  }

  int code() {
    return ordinal();
  }

  /** Returns the length in {@code compressed}, or -1 if it does not fit. Takes direct buffers. */
  int compress(ByteBuffer uncompressed, ByteBuffer compressed) {
    try {
      return lengthOf(
          Zstd.compressDirectByteBuffer(
              compressed,
              0,
              compressed.limit(),
              uncompressed,
              0,
              uncompressed.limit(),
              ZSTD_LEVEL));
    } catch (ZstdException noRoom) {
      return -1;
    }
  }

  /** Returns the length in {@code uncompressed}, or -1 if the bytes are damaged. */
  int decompress(ByteBuffer compressed, ByteBuffer uncompressed) {
    try {
      return lengthOf(
          Zstd.decompressDirectByteBuffer(
              uncompressed, 0, uncompressed.limit(), compressed, 0, compressed.limit()));
    } catch (ZstdException damaged) {
      return -1;
    }
  }

  private static int lengthOf(long zstdResult) {
    return Zstd.isError(zstdResult) ? -1 : (int) zstdResult;
  }
}
