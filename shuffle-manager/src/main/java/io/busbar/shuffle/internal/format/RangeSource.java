package io.busbar.shuffle.internal.format;

import java.io.IOException;
import org.jspecify.annotations.Nullable;

/** The bytes of a reader's ranges, one range after another, in any order. */
public interface RangeSource {
  /** Moves to the start of the next range, or returns null if there is none. */
  @Nullable BlockRange next();

  boolean hasRemaining() throws IOException;

  /** Throws if the range ends first. */
  void readFully(byte[] into, int offset, int length) throws IOException;

  /**
   * Reads the current range again from an offset, after an I/O error or corruption. Throws Spark's
   * fetch failure if no retry is left or none can help.
   */
  void retry(long offset, IOException cause);

  /** May be called from another thread, and then makes a waiting reader fail. */
  void close();
}
