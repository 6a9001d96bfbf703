package io.busbar.shuffle.internal.write;

import java.io.IOException;
import java.io.OutputStream;
import java.util.function.UnaryOperator;
import org.apache.commons.io.output.CountingOutputStream;

/**
 * Estimates the size that stock Spark would report for a block, by compressing samples with its
 * codec. Adaptive execution coalesces and splits by these sizes, so true ones would change plans.
 */
public final class SizeEstimator {
  private static final int SAMPLE_BYTES = 32 << 10;

  /**
   * A block this large may be skewed, and compress unlike the others, so it gets its own sample.
   */
  private static final int OWN_SAMPLE_BYTES = 2 << 20;

  private final UnaryOperator<OutputStream> codec;

  /**
   * Small blocks compress worse, so there is a ratio for each power of four. 0 if not yet known.
   */
  private final double[] ratios = new double[Integer.SIZE / 2];

  public SizeEstimator(UnaryOperator<OutputStream> codec) {
    this.codec = codec;
  }

  long estimate(PartitionPages pages, int partition) throws IOException {
    int length = pages.length(partition);
    if (length == 0) {
      return 0;
    }
    int sizeClass = Integer.numberOfLeadingZeros(Math.min(length, SAMPLE_BYTES)) / 2;
    if (length >= OWN_SAMPLE_BYTES) {
      return (long) (length * sample(pages, partition));
    }
    if (ratios[sizeClass] == 0) {
      ratios[sizeClass] = sample(pages, partition);
    }
    return (long) (length * ratios[sizeClass]);
  }

  private double sample(PartitionPages pages, int partition) throws IOException {
    var counter = new CountingOutputStream(OutputStream.nullOutputStream());
    try (OutputStream compressed = codec.apply(counter)) {
      pages.read(partition, SAMPLE_BYTES, compressed::write);
    }
    return (double) counter.getByteCount() / Math.min(SAMPLE_BYTES, pages.length(partition));
  }
}
