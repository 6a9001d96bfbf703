package io.busbar.shuffle.internal.write;

import io.busbar.shuffle.internal.format.Frame;
import io.busbar.shuffle.internal.format.FrameWriter;
import java.io.IOException;
import java.io.OutputStream;
import java.util.SplittableRandom;
import net.jpountz.lz4.LZ4Compressor;
import org.apache.commons.io.output.CountingOutputStream;
import org.apache.spark.io.CompressionCodec;
import org.apache.spark.io.LZ4CompressionCodec;
import org.jspecify.annotations.Nullable;

/**
 * Estimates the size that stock Spark would report for a block. Adaptive execution coalesces and
 * splits by these sizes, so others would change plans. Where stock and Busbar both use LZ4, the
 * frames' own sizes serve.
 *
 * <p>Otherwise a block is seen in windows. Its first is compressed with the job's codec. A later
 * one is taken to compress alike if it has a like {@link CompressibilitySample}. Else it is
 * compressed too, as is one in every few, lest the texture miss a change. No block borrows
 * another's ratio.
 */
public final class StockSizeEstimator implements FrameWriter.ContentListener {
  /** What Spark's LZ4 and Snappy compress at a time. */
  private static final int WINDOW_BYTES = 32 << 10;

  /** Spark's LZ4 stream has such a header before each window, and one at its end. */
  private static final int LZ4_HEADER_BYTES = 21;

  private static final int MEAN_WINDOWS_PER_SAMPLE = 16;

  private final @Nullable CompressionCodec codec;

  /** The default codec without its stream, which costs more than a small block does. */
  private final @Nullable LZ4Compressor lz4;

  /** Seeded, so that the same output gives the same plan. */
  private final SplittableRandom random = new SplittableRandom(1);

  private byte[] compressed = new byte[0];
  private int[] table = new int[0];
  private double bytes;

  /** Of the block's last window that was compressed. Null before the first. */
  private @Nullable CompressibilitySample sampled;

  private double ratio;

  /** Takes the codec of stock's shuffle, or null if that would not compress. */
  public StockSizeEstimator(@Nullable CompressionCodec codec) {
    this.codec = codec;
    lz4 = codec instanceof LZ4CompressionCodec ? Frame.lz4().fastCompressor() : null;
  }

  @Override
  public void onContent(byte[] content, int offset, int length, int lz4Bytes) throws IOException {
    if (codec == null) {
      bytes += length;
    } else if (lz4 != null && lz4Bytes >= 0) {
      int windows = (length + WINDOW_BYTES - 1) / WINDOW_BYTES;
      bytes += Math.min(length, lz4Bytes) + LZ4_HEADER_BYTES * windows;
    } else {
      for (int done = 0; done < length; done += WINDOW_BYTES) {
        addWindow(codec, content, offset + done, Math.min(WINDOW_BYTES, length - done));
      }
    }
  }

  /** Returns the estimate for what has been seen since the last call, which is of one block. */
  long finishBlock() {
    long estimate = (long) bytes + (lz4 != null && bytes > 0 ? LZ4_HEADER_BYTES : 0);
    bytes = 0;
    sampled = null;
    return estimate;
  }

  private void addWindow(CompressionCodec jobCodec, byte[] content, int offset, int length)
      throws IOException {
    if (sampled == null && length < WINDOW_BYTES) {
      bytes += compress(jobCodec, content, offset, length);
      return;
    }
    if (table.length == 0) {
      table = CompressibilitySample.newTable();
    }
    CompressibilitySample sample = CompressibilitySample.of(content, offset, length, table);
    if (sampled == null
        || !sample.isSimilarTo(sampled)
        || random.nextInt(MEAN_WINDOWS_PER_SAMPLE) == 0) {
      ratio = (double) compress(jobCodec, content, offset, length) / length;
      sampled = sample;
    }
    bytes += ratio * length;
  }

  private long compress(CompressionCodec jobCodec, byte[] content, int offset, int length)
      throws IOException {
    if (lz4 != null) {
      if (compressed.length == 0) {
        compressed = new byte[lz4.maxCompressedLength(WINDOW_BYTES)];
      }
      int compressedBytes = lz4.compress(content, offset, length, compressed, 0, compressed.length);
      return Math.min(length, compressedBytes) + (long) LZ4_HEADER_BYTES;
    }
    var counter = new CountingOutputStream(OutputStream.nullOutputStream());
    try (OutputStream out = jobCodec.compressedOutputStream(counter)) {
      out.write(content, offset, length);
    }
    return counter.getByteCount();
  }
}
