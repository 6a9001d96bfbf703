package io.busbar.shuffle.internal.write;

import io.busbar.shuffle.internal.format.FrameWriter;
import java.io.IOException;

/** Works out the size of each block for the map status, from the content of the block's frames. */
public interface BlockSizeEstimator extends FrameWriter.ContentListener {
  /**
   * Says that the next content does not start its block, but continues what an earlier spill has.
   */
  default void resumeBlock() {}

  /** Returns the estimate for the content since the last call, which must be of one block. */
  long finishBlock() throws IOException;
}
