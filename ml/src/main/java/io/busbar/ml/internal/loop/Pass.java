package io.busbar.ml.internal.loop;

import io.busbar.memory.Buffer;
import io.busbar.ml.internal.data.RowBlock;
import io.busbar.ml.internal.device.DeviceRows;
import io.busbar.ml.internal.rank.SpillableStore;
import java.io.Serializable;

/**
 * One pass over the rows, which sums a vector: for example a loss and its gradient. Its argument is
 * the <i>point</i>, an array that the solver broadcasts, such as the current coefficients.
 */
public interface Pass extends Serializable {
  /** A pass that is bound to one rank's rows. */
  interface Prepared {
    void sum(double[] point, double[] sum);
  }

  /** Returns the length of the sum. */
  int length();

  /** Computes the sum over these blocks on the CPU. {@code sum} starts as zeros. */
  void sum(Iterable<RowBlock> blocks, double[] point, double[] sum);

  /**
   * Computes the sum on the GPU, and returns a buffer that starts with it. The buffer belongs to
   * {@code rows}.
   */
  Buffer sum(DeviceRows rows, double[] point);

  /** Prepares to run the pass on these blocks for many points. It may reserve heap in the store. */
  default Prepared prepare(Iterable<RowBlock> blocks, SpillableStore store) {
    return (point, sum) -> sum(blocks, point, sum);
  }
}
