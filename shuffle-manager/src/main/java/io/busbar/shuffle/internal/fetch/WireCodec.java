package io.busbar.shuffle.internal.fetch;

import com.github.luben.zstd.Zstd;
import com.github.luben.zstd.ZstdException;
import io.busbar.shuffle.internal.format.FrameCodec;
import java.io.IOException;
import java.nio.ByteBuffer;

/** Whether a reply is compressed for its way. Zstandard's entropy coder shrinks even LZ4 frames. */
@SuppressWarnings("EnumOrdinal") // Both ends run the same jar.
enum WireCodec {
  NONE,
  ZSTD;

  private static final int ZSTD_LEVEL = 1;

  /** On a link of fewer bytes per nanosecond than this, it saves more time than it takes. */
  private static final double PAYS_BELOW = 0.06;

  static WireCodec forSpeed(double bytesPerNano) {
    return bytesPerNano < PAYS_BELOW ? ZSTD.ifLoaded() : NONE;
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

  /** Returns the length in {@code packed}, or -1 if it does not fit. Takes direct buffers. */
  int compress(ByteBuffer plain, ByteBuffer packed) {
    try {
      return lengthOf(
          Zstd.compressDirectByteBuffer(
              packed, 0, packed.limit(), plain, 0, plain.limit(), ZSTD_LEVEL));
    } catch (ZstdException noRoom) {
      return -1;
    }
  }

  /** Returns the length in {@code plain}, or -1 if the bytes are damaged. */
  int decompress(ByteBuffer packed, ByteBuffer plain) {
    try {
      return lengthOf(
          Zstd.decompressDirectByteBuffer(plain, 0, plain.limit(), packed, 0, packed.limit()));
    } catch (ZstdException damaged) {
      return -1;
    }
  }

  private static int lengthOf(long zstdResult) {
    return Zstd.isError(zstdResult) ? -1 : (int) zstdResult;
  }
}
