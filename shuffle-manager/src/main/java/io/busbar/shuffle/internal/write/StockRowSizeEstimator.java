package io.busbar.shuffle.internal.write;

import io.busbar.shuffle.internal.format.RowDecoder;
import io.busbar.shuffle.internal.format.RowLayout;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.Arrays;
import org.apache.spark.io.CompressionCodec;
import org.jspecify.annotations.Nullable;

/**
 * Estimates the size that stock Spark would report for a block of compact rows.
 *
 * <p>It decodes some of the rows, and measures how large they are in Spark's format under the job's
 * codec: all of a task's first MiB, and then the start of a block whenever it has seen 32 times
 * what it has decoded. The other rows are assumed to have the same ratio between their compressed
 * sizes in the two formats.
 */
public final class StockRowSizeEstimator implements BlockSizeEstimator {
  private static final int FIRST_SAMPLE_BYTES = 1 << 20;
  private static final int BYTES_PER_SAMPLED_BYTE = 32;

  /**
   * This share of a sample is added to both its sizes. Rows that shrink to less say little about
   * other rows.
   */
  private static final double NOISE = 0.02;

  private final StockSizeEstimator compact;
  private final StockSizeEstimator stock;
  private final RowDecoder decoder;

  /** Spark's format, until there is a window for {@link #stock}. */
  private final ByteBuffer window = ByteBuffer.allocate(StockSizeEstimator.WINDOW_BYTES);

  /** The start of a row whose end has not come yet. */
  private byte[] pending = {};

  private int pendingBytes;
  private long credit = FIRST_SAMPLE_BYTES;
  private boolean sampling = true;

  /**
   * The part of this block that has been sampled, and its compressed size in the compact format.
   */
  private long sampledBytes;

  private double sampledCompactSize;

  /** The compressed sizes of all samples so far. */
  private double stockSizes;

  private double compactSizes;

  /** Takes the codec of stock Spark's shuffle, or null if that would not compress. */
  public StockRowSizeEstimator(@Nullable CompressionCodec codec, RowLayout layout) {
    compact = new StockSizeEstimator(codec);
    stock = new StockSizeEstimator(codec);
    decoder = new RowDecoder(layout);
  }

  /** A spill may have ended in the middle of a row. */
  @Override
  public void resumeBlock() {
    sampling = false;
  }

  @Override
  public void onContent(byte[] content, int offset, int length, int lz4Bytes) throws IOException {
    compact.onContent(content, offset, length, lz4Bytes);
    credit += length / BYTES_PER_SAMPLED_BYTE;
    if (sampling) {
      sample(content, offset, length);
      sampledBytes += length;
      sampledCompactSize = compact.estimate();
      credit -= length;
      sampling = credit > 0;
    }
  }

  @Override
  public long finishBlock() throws IOException {
    double unsampledSize = compact.finishBlock();
    long estimate = 0;
    if (sampledBytes > pendingBytes) {
      flushWindow();
      estimate = stock.finishBlock();
      double compactSize = sampledCompactSize * (sampledBytes - pendingBytes) / sampledBytes;
      unsampledSize -= compactSize;
      stockSizes += estimate + sampledBytes * NOISE;
      compactSizes += compactSize + sampledBytes * NOISE;
    }
    sampledBytes = pendingBytes = 0;
    sampling = credit > 0;
    return estimate
        + Math.round(unsampledSize * (compactSizes > 0 ? stockSizes / compactSizes : 1));
  }

  private void sample(byte[] content, int offset, int length) throws IOException {
    int limit = pendingBytes + length;
    if (pending.length < limit + RowDecoder.SLACK_BYTES) {
      pending = Arrays.copyOf(pending, 2 * limit + RowDecoder.SLACK_BYTES);
    }
    System.arraycopy(content, offset, pending, pendingBytes, length);
    int position = 0;
    for (long bytes;
        (bytes = RowDecoder.encodedBytes(pending, position, limit)) <= limit - position;
        position += (int) bytes) {
      decoder.decode(pending, position, (int) bytes);
      addToWindow(
          ByteBuffer.allocate(Integer.BYTES).putInt(decoder.rowBytes()).array(), Integer.BYTES);
      addToWindow(decoder.row(), decoder.rowBytes());
    }
    pendingBytes = limit - position;
    System.arraycopy(pending, position, pending, 0, pendingBytes);
  }

  private void addToWindow(byte[] bytes, int length) throws IOException {
    for (int done = 0; done < length; ) {
      int step = Math.min(length - done, window.remaining());
      window.put(bytes, done, step);
      done += step;
      if (!window.hasRemaining()) {
        flushWindow();
      }
    }
  }

  private void flushWindow() throws IOException {
    if (window.position() > 0) {
      stock.onContent(window.array(), 0, window.position(), -1);
    }
    window.clear();
  }
}
