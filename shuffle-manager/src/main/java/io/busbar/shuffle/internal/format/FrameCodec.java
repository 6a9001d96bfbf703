package io.busbar.shuffle.internal.format;

import com.github.luben.zstd.Zstd;
import com.github.luben.zstd.ZstdException;
import com.github.luben.zstd.util.Native;
import java.io.IOException;
import net.jpountz.lz4.LZ4Exception;

/**
 * The compression codec of frames.
 *
 * @param flag marks frames of this codec in their header; 0 for no compression
 * @param level the compression level, for Zstandard
 */
public record FrameCodec(int flag, int level) {
  public static final FrameCodec NONE = new FrameCodec(0, 0);
  public static final FrameCodec LZ4 = new FrameCodec(Frame.LZ4, 0);

  /** An upper bound on a frame's compressed content under either codec, even if it has grown. */
  static final int MAX_COMPRESSED_BYTES = Frame.MAX_CONTENT_BYTES + Frame.MAX_CONTENT_BYTES / 64;

  /**
   * Returns the codec that compresses at least as well as Spark's codec of the given name: LZ4 for
   * LZ4, and Zstandard for all others if its native library loads.
   */
  public static FrameCodec forSparkCodec(String sparkCodecName, int zstdLevel) {
    return sparkCodecName.matches("(?i)\\s*(lz4|org.apache.spark.io.LZ4CompressionCodec)\\s*")
            || !hasZstd()
        ? LZ4
        : new FrameCodec(Frame.ZSTD, Math.max(1, zstdLevel));
  }

  /**
   * Returns whether Zstandard's native library loads, which it does not from a noexec temporary
   * directory. LZ4 has a pure Java fallback.
   */
  public static boolean hasZstd() {
    return ZstdLibrary.LOADS;
  }

  /** Returns the length in {@code into}. */
  int compress(byte[] content, int offset, int length, byte[] into) {
    return flag == Frame.LZ4
        ? Frame.lz4().fastCompressor().compress(content, offset, length, into, 0, into.length)
        : (int) Zstd.compressByteArray(into, 0, into.length, content, offset, length, level);
  }

  /** Decompresses a payload by its frame's codec flag, and returns the length of the content. */
  static int decompress(int flag, byte[] payload, int length, byte[] into, int offset)
      throws IOException {
    int room = Frame.MAX_CONTENT_BYTES;
    try {
      return flag == Frame.LZ4
          ? Frame.lz4().safeDecompressor().decompress(payload, 0, length, into, offset, room)
          : (int) Zstd.decompressByteArray(into, offset, room, payload, 0, length);
    } catch (LZ4Exception | ZstdException e) {
      throw new IOException("a frame cannot be decompressed", e);
    }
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
}
