package io.busbar.ml.internal.loop;

import io.busbar.memory.Buffer;
import io.busbar.ml.internal.data.BlockPartition;
import io.busbar.ml.internal.device.DeviceRows;
import io.busbar.ml.internal.rank.SpillableStore;
import java.util.Arrays;
import java.util.List;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/**
 * Runs passes and selectors on one rank's rows: on its GPU if possible, and otherwise on the CPU.
 */
final class LocalRows {
  private final List<BlockPartition> parts;
  private final DeviceRows device;
  private final SpillableStore store;
  private @Nullable Pass last;
  private Pass.Prepared prepared = (point, sum) -> {};

  LocalRows(List<BlockPartition> parts, DeviceRows device, SpillableStore store) {
    this.parts = parts;
    this.device = device;
    this.store = store;
  }

  /**
   * Runs a pass. If the GPU ran it, this returns a device buffer that starts with the sum.
   * Otherwise it returns null, and the sum is in {@code sum}.
   */
  @Nullable Buffer sum(Pass pass, double[] point, double[] sum) {
    Buffer found = device.tryRun(() -> pass.sum(device, point));
    if (found == null) {
      if (!pass.equals(last)) {
        last = pass;
        prepared = pass.prepare(BlockPartition.chain(parts), store);
      }
      Arrays.fill(sum, 0);
      prepared.sum(point, sum);
    }
    return found;
  }

  /** Returns the selected rows, by partition index. */
  @SuppressWarnings("NonApiType") // It is sent between ranks, so it must be serializable.
  TreeMap<Integer, List<double[]>> pick(RowSelector selector, double[] point) {
    TreeMap<Integer, List<double[]>> picked = new TreeMap<>();
    for (BlockPartition part : parts) {
      List<double[]> found = device.tryRun(() -> selector.pick(part, point, device));
      picked.put(part.index(), found != null ? found : selector.pick(part, point, null));
    }
    return picked;
  }
}
