package io.busbar.ml.internal.loop;

import io.busbar.memory.Buffer;
import io.busbar.ml.internal.data.RowBlock;
import io.busbar.ml.internal.device.DeviceRows;
import io.busbar.ml.internal.rank.SpillableStore;
import java.io.Serializable;

/** A sum over rows, as a function of a point. */
public interface Pass extends Serializable {
  /** A pass over some rows. */
  interface Prepared {
    void sum(double[] point, double[] sum);
  }

  /** Returns the length of the sum. */
  int length();

  /** Fills {@code sum}, which starts as zeros, from these blocks. */
  void sum(Iterable<RowBlock> blocks, double[] point, double[] sum);

  /** Returns device memory that starts with the sum over these rows, and that they own. */
  Buffer sum(DeviceRows rows, double[] point);

  /** Readies the pass for many points, and may set memory aside for that. */
  default Prepared prepare(Iterable<RowBlock> blocks, SpillableStore store) {
    return (point, sum) -> sum(blocks, point, sum);
  }
}
