package io.busbar.shuffle.internal.format;

import com.github.luben.zstd.Zstd;
import com.github.luben.zstd.ZstdException;
import com.github.luben.zstd.util.Native;
import java.io.IOException;
import net.jpountz.lz4.LZ4Exception;

/**
 * How a frame's content is compressed.
 *
 * @param flag marks such frames in their header
 * @param level Zstandard's
 */
public record FrameCodec(int flag, int level) {
  public static final FrameCodec NONE = new FrameCodec(0, 0);
  public static final FrameCodec LZ4 = new FrameCodec(Frame.LZ4, 0);

  /** Room for content that has grown under either codec. */
  static final int MAX_COMPRESSED_BYTES = Frame.MAX_CONTENT_BYTES + Frame.MAX_CONTENT_BYTES / 64;

  /**
   * Returns a codec whose output is no larger than that of Spark's codec of some name. Zstandard
   * stands in for all but LZ4.
   */
  public static FrameCodec forSparkCodec(String sparkCodecName, int zstdLevel) {
    return sparkCodecName.matches("(?i)\\s*(lz4|org.apache.spark.io.LZ4CompressionCodec)\\s*")
            || !hasZstd()
        ? LZ4
        : new FrameCodec(Frame.ZSTD, Math.max(1, zstdLevel));
  }

  /** Zstandard's library cannot load from a temporary folder that is noexec. LZ4 needs none. */
  public static boolean hasZstd() {
    return ZstdLibrary.LOADS;
  }

  /** Returns the length in {@code into}. */
  int compress(byte[] content, int offset, int length, byte[] into) {
    return flag == Frame.LZ4
        ? Frame.lz4().fastCompressor().compress(content, offset, length, into, 0, into.length)
        : (int) Zstd.compressByteArray(into, 0, into.length, content, offset, length, level);
  }

  /** Takes a frame's flag, and returns the length of its content. */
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
