package io.busbar.ml.internal.loop;

import io.busbar.ml.internal.data.BlockPartition;
import io.busbar.ml.internal.device.DeviceRows;
import java.io.Serializable;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Selects rows to bring to the solver. The selection may depend on the partitions, but not on which
 * rank holds them.
 */
public interface RowSelector extends Serializable {
  /** Returns the selected rows of one partition. It may use {@code device}, unless that is null. */
  List<double[]> pick(BlockPartition part, double[] point, @Nullable DeviceRows device);
}
