package io.busbar.ml.internal.loop;

import io.busbar.memory.Buffer;
import io.busbar.memory.internal.cuda.CudaException;
import io.busbar.ml.internal.data.Census;
import io.busbar.ml.internal.data.Origin;
import io.busbar.ml.internal.data.Part;
import io.busbar.ml.internal.device.DeviceRows;
import io.busbar.plugin.internal.AssignedGpu;
import io.busbar.transport.internal.Fallbacks;
import java.util.Arrays;
import java.util.List;
import java.util.TreeMap;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * One rank's rows. They go to its GPU when a pass can first use that, and from the first step that
 * fails there the CPU does all. Not thread-safe.
 */
final class LocalRows implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(LocalRows.class);

  private final List<Part> parts;
  private final Census census;
  private final Fallbacks fallbacks;
  private @Nullable AssignedGpu untried;
  private @Nullable DeviceRows device;

  /** Takes the GPU that Spark has given the rank's task, if any. */
  LocalRows(List<Part> parts, Census census, @Nullable AssignedGpu gpu, Fallbacks fallbacks) {
    this.fallbacks = fallbacks;
    this.parts = parts;
    this.census = census;
    untried = gpu;
  }

  /** Returns a pass's sum in device memory that these rows own, or null if it is in {@code sum}. */
  @Nullable Buffer sum(Pass pass, double[] point, double[] sum) {
    return orOnCpu(
        () -> {
          if (pass instanceof Pass.OnDevice onDevice) {
            uploadOnce(onDevice.origin());
            if (device != null) {
              return onDevice.sum(device, point);
            }
          }
          Arrays.fill(sum, 0);
          pass.sum(Part.chain(parts), point, sum);
          return null;
        });
  }

  /** Returns what a selection picks of each partition. */
  @SuppressWarnings("NonApiType") // It is sent between ranks, so it must be serializable.
  TreeMap<Integer, List<double[]>> pick(Selection selection, double[] point) {
    TreeMap<Integer, List<double[]>> picked = new TreeMap<>();
    parts.forEach(
        part -> picked.put(part.index(), orOnCpu(() -> selection.pick(part, point, device))));
    return picked;
  }

  private void uploadOnce(Origin origin) {
    AssignedGpu assigned = untried;
    untried = null;
    if (assigned != null && assigned.gpu() == null) {
      leaveGpu("its GPU cannot be opened (" + assigned.whyNone() + ")");
    } else if (assigned != null) {
      device = DeviceRows.upload(assigned.require(), parts, census, origin);
      if (device == null) {
        fallbacks.warn(
            LOG, "This rank trains on the CPU: its rows do not fit in the GPU's memory.");
      }
    }
  }

  /** Does a step, and if the GPU fails at it, again without. */
  private <T extends @Nullable Object> T orOnCpu(Supplier<T> step) {
    try {
      return step.get();
    } catch (DeviceRows.NoRoom e) {
      leaveGpu("a step does not fit in the GPU's memory");
    } catch (CudaException e) {
      leaveGpu("its GPU cannot run Busbar's kernels (" + e.getMessage() + ")");
    }
    return step.get();
  }

  private void leaveGpu(String why) {
    fallbacks.warn(LOG, "This rank goes on with its CPU: " + why + ".");
    try {
      close();
    } catch (CudaException e) {
      LOG.debug("The rows' memory on the GPU cannot be freed.", e);
    }
    device = null;
  }

  @Override
  public void close() {
    if (device != null) {
      device.close();
    }
  }
}
