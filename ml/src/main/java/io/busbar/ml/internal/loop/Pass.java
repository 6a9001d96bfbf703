package io.busbar.ml.internal.loop;

import io.busbar.memory.Buffer;
import io.busbar.ml.internal.data.Block;
import io.busbar.ml.internal.data.Origin;
import io.busbar.ml.internal.device.DeviceRows;
import java.io.Serializable;

/** A sum over rows, as a function of a point. */
public interface Pass extends Serializable {
  /** Returns the length of the sum. */
  int length();

  /** Fills {@code sum}, which starts as zeros, from these blocks. */
  void sum(Iterable<Block> blocks, double[] point, double[] sum);

  /** A pass that a GPU can make too. */
  interface OnDevice extends Pass {
    /** Returns what the GPU's rows are measured from. All passes of a solver must agree. */
    Origin origin();

    /** Returns the sum over these rows, in device memory that they own. */
    Buffer sum(DeviceRows rows, double[] point);
  }
}
