package io.busbar.shuffle.internal.write;

import java.util.Arrays;
import org.apache.spark.util.SizeEstimator;
import org.jspecify.annotations.Nullable;

/**
 * Estimates the heap that one more record retains. It measures two consecutive records together and
 * subtracts the first alone, which leaves out the objects that records share. Measuring walks the
 * object graph, so the interval between samples doubles each time.
 */
final class RecordSizeEstimator {
  private final @Nullable Object[] pair = new Object[4];
  private long records;
  private long nextSample = 1;
  private long firstBytes;
  private long bytes;

  long estimate(Object key, Object value) {
    records++;
    if (records == nextSample) {
      pair[0] = key;
      pair[1] = value;
      firstBytes = SizeEstimator.estimate(pair);
    } else if (records > nextSample) {
      pair[2] = key;
      pair[3] = value;
      long sample = Math.max(0, SizeEstimator.estimate(pair) - firstBytes);
      bytes = bytes == 0 ? sample : (bytes + sample) / 2;
      Arrays.fill(pair, null);
      nextSample = 2 * records;
    }
    return bytes;
  }
}
