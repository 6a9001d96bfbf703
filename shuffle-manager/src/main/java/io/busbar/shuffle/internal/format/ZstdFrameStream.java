package io.busbar.shuffle.internal.format;

import com.github.luben.zstd.RecyclingBufferPool;
import com.github.luben.zstd.ZstdInputStream;
import com.github.luben.zstd.ZstdOutputStream;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.UncheckedIOException;

/**
 * One Zstandard stream that spans consecutive frames of a block, called a chain. Stock Spark's
 * stream finds matches within 512 KiB or more, so frames that were compressed independently would
 * be up to a quarter larger than its output.
 */
final class ZstdFrameStream {
  private ZstdFrameStream() {}

  static final class Writer implements AutoCloseable {
    private final ByteArrayOutputStream compressed = new ByteArrayOutputStream();
    private final ZstdOutputStream stream;

    Writer(int level) throws IOException {
      stream = new ZstdOutputStream(compressed, RecyclingBufferPool.INSTANCE).setLevel(level);
    }

    /** Returns the length in {@code into}. */
    int compress(byte[] content, int offset, int length, byte[] into) throws IOException {
      compressed.reset();
      stream.write(content, offset, length);
      stream.flush();
      System.arraycopy(compressed.toByteArray(), 0, into, 0, compressed.size());
      return compressed.size();
    }

    @Override
    public void close() throws IOException {
      stream.close();
    }
  }

  static final class Reader implements AutoCloseable {
    private final Payload payload = new Payload();
    private final ZstdInputStream stream;

    Reader() throws IOException {
      stream = new ZstdInputStream(payload, RecyclingBufferPool.INSTANCE).setContinuous(true);
    }

    /** Returns the length of the frame's content. */
    int decompress(byte[] compressed, int length, byte[] into, int offset) throws IOException {
      payload.set(compressed, length);
      return stream.readNBytes(into, offset, Frame.MAX_CONTENT_BYTES);
    }

    @Override
    public void close() {
      try {
        stream.close();
      } catch (IOException e) {
        throw new UncheckedIOException(e);
      }
    }
  }

  private static final class Payload extends ByteArrayInputStream {
    Payload() {
      super(new byte[0]);
    }

    void set(byte[] bytes, int length) {
      buf = bytes;
      pos = 0;
      count = length;
    }
  }
}
