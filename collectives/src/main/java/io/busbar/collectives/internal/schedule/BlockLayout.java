package io.busbar.collectives.internal.schedule;

import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/** Where each rank's block lies in some data. */
public final class BlockLayout {
  private final long equalCount;
  private final long @Nullable [] starts;

  private BlockLayout(long equalCount, long @Nullable [] starts) {
    this.equalCount = equalCount;
    this.starts = starts;
  }

  public static BlockLayout equal(long count) {
    return new BlockLayout(count, null);
  }

  public static BlockLayout of(long[] counts) {
    if (Arrays.stream(counts).allMatch(count -> count == counts[0])) {
      return equal(counts[0]);
    }
    long[] starts = new long[counts.length + 1];
    for (int rank = 0; rank < counts.length; rank++) {
      starts[rank + 1] = starts[rank] + counts[rank];
    }
    return new BlockLayout(0, starts);
  }

  public Range of(int rank) {
    return between(rank, rank + 1);
  }

  /** Returns the blocks of ranks {@code from} up to {@code to}. */
  public Range between(int from, int to) {
    return starts == null
        ? new Range(from * equalCount, (to - from) * equalCount)
        : new Range(starts[from], starts[to] - starts[from]);
  }

  /** Returns 0 for equal blocks, and else a hash of their sizes. */
  public int shape() {
    return Arrays.hashCode(starts);
  }

  @Override
  public boolean equals(Object other) {
    return other instanceof BlockLayout that
        && equalCount == that.equalCount
        && Arrays.equals(starts, that.starts);
  }

  @Override
  public int hashCode() {
    return Long.hashCode(equalCount) + shape();
  }
}
