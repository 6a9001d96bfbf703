package io.busbar.shuffle.internal.fetch;

import io.busbar.shuffle.internal.format.BlockRange;
import java.io.IOException;

/** Sequential access to the bytes of one range: local, remote, or fetched by Spark's client. */
interface RangeInput {
  BlockRange range();

  boolean hasRemaining() throws IOException;

  void readFully(byte[] into, int offset, int length) throws IOException;

  /** Releases the range's resources, whether or not it has been read to its end. */
  void release();
}
