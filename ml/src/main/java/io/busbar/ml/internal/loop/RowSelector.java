package io.busbar.ml.internal.loop;

import io.busbar.ml.internal.data.BlockPartition;
import io.busbar.ml.internal.device.DeviceRows;
import java.io.Serializable;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Picks rows. What it picks depends on the partitions, and not on which rank has them. */
public interface RowSelector extends Serializable {
  /** Returns rows of one partition. It may use {@code device}, if that is given. */
  List<double[]> pick(BlockPartition part, double[] point, @Nullable DeviceRows device);
}
