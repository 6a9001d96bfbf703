package io.busbar.shuffle.internal.write;

import io.busbar.shuffle.internal.format.Frame;
import java.io.IOException;
import java.io.OutputStream;
import java.util.SplittableRandom;
import net.jpountz.lz4.LZ4Compressor;
import org.apache.commons.io.output.CountingOutputStream;
import org.apache.spark.io.CompressionCodec;
import org.apache.spark.io.LZ4CompressionCodec;
import org.jspecify.annotations.Nullable;

/**
 * Estimates the compressed size that stock Spark would report for a block. Adaptive execution
 * coalesces and splits partitions by these sizes, so reporting other sizes would change query
 * plans. If both Spark and Busbar use LZ4, the estimate comes from the frames' own sizes.
 *
 * <p>Otherwise the block is divided into windows, and the first is compressed with the job's codec.
 * A later window is assumed to have the same ratio if its {@link CompressibilitySample} is similar.
 * If not, it is compressed too, as is a random one in 16, in case the samples miss a change. A
 * ratio is never reused for another block.
 */
public final class StockSizeEstimator implements BlockSizeEstimator {
  /** The block size of Spark's LZ4 and Snappy streams. */
  static final int WINDOW_BYTES = 32 << 10;

  /** Spark's LZ4 stream has such a header before each window, and one at its end. */
  private static final int LZ4_HEADER_BYTES = 21;

  private static final int MEAN_WINDOWS_PER_SAMPLE = 16;

  private final @Nullable CompressionCodec codec;

  /**
   * Set if the job uses LZ4. Calling it directly avoids Spark's stream, which costs more to set up
   * than a small block takes to compress.
   */
  private final @Nullable LZ4Compressor lz4;

  /** Seeded, so that the same output gives the same plan. */
  private final SplittableRandom random = new SplittableRandom(1);

  private byte[] compressed = new byte[0];
  private int[] table = new int[0];
  private double bytes;

  /** The sample of the block's last compressed window. Null before the first. */
  private @Nullable CompressibilitySample sampled;

  private double ratio;

  /** Takes the codec of stock Spark's shuffle, or null if that would not compress. */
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

  /** Returns the estimate for the block, if it ended here. */
  long estimate() {
    return (long) bytes + (lz4 != null && bytes > 0 ? LZ4_HEADER_BYTES : 0);
  }

  @Override
  public long finishBlock() {
    long estimate = estimate();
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
