package io.busbar.shuffle.internal.fetch;

import com.github.luben.zstd.Zstd;
import com.github.luben.zstd.ZstdException;
import com.github.luben.zstd.util.Native;
import io.busbar.shuffle.internal.format.Frame;
import java.io.IOException;
import java.nio.ByteBuffer;
import net.jpountz.lz4.LZ4Exception;

/** How a reply is compressed for its way, from the fastest to the tightest. */
@SuppressWarnings("EnumOrdinal") // Both ends run the same jar.
enum WireCodec {
  NONE(Double.MAX_VALUE),
  LZ4(0.25),
  ZSTD(0.06);

  private static final int ZSTD_LEVEL = 1;

  /** On a link of fewer bytes per nanosecond than this, it saves more time than it takes. */
  private final double paysBelow;

  WireCodec(double paysBelow) {
    this.paysBelow = paysBelow;
  }

  static WireCodec forSpeed(double bytesPerNano) {
    return bytesPerNano < ZSTD.paysBelow ? ZSTD.orLz4() : bytesPerNano < LZ4.paysBelow ? LZ4 : NONE;
  }

  static WireCodec of(int code) throws IOException {
    if (code < 0 || code > ZSTD.code()) {
      throw new IOException("there is no codec " + code);
    }
    return values()[code];
  }

  /** Zstandard's library cannot load from a temporary folder that is noexec. LZ4 needs none. */
  WireCodec orLz4() {
    return this == ZSTD && !ZstdLibrary.LOADS ? LZ4 : this;
  }

  private static final class ZstdLibrary {
    static final boolean LOADS = load();

    private static boolean load() {
      try {
        Native.load();
        return true;
      } catch (LinkageError missing) {
        return false;
      }
    }
  }

  int code() {
    return ordinal();
  }

  /** Returns the length in {@code packed}, or -1 if it does not fit. Takes direct buffers. */
  int compress(ByteBuffer plain, ByteBuffer packed) {
    try {
      return this == LZ4
          ? Frame.lz4()
              .fastCompressor()
              .compress(plain, 0, plain.limit(), packed, 0, packed.limit())
          : lengthOf(
              Zstd.compressDirectByteBuffer(
                  packed, 0, packed.limit(), plain, 0, plain.limit(), ZSTD_LEVEL));
    } catch (LZ4Exception | ZstdException noRoom) {
      return -1;
    }
  }

  /** Returns the length in {@code plain}, or -1 if the bytes are damaged. */
  int decompress(ByteBuffer packed, ByteBuffer plain) {
    try {
      return this == LZ4
          ? Frame.lz4()
              .safeDecompressor()
              .decompress(packed, 0, packed.limit(), plain, 0, plain.limit())
          : lengthOf(
              Zstd.decompressDirectByteBuffer(plain, 0, plain.limit(), packed, 0, packed.limit()));
    } catch (LZ4Exception | ZstdException damaged) {
      return -1;
    }
  }

  private static int lengthOf(long zstdResult) {
    return Zstd.isError(zstdResult) ? -1 : (int) zstdResult;
  }
}
