package io.busbar.shuffle.internal.fetch;

import io.busbar.shuffle.internal.format.BlockRange;
import java.io.IOException;

/** The bytes of one range, from wherever they come. */
interface RangeInput {
  BlockRange range();

  boolean hasRemaining() throws IOException;

  void readFully(byte[] into, int offset, int length) throws IOException;

  /** Lets go of the range, whether or not it has been read to its end. */
  void release();
}
