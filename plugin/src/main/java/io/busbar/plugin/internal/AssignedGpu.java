package io.busbar.plugin.internal;

import io.busbar.memory.internal.cuda.CudaDriver;
import io.busbar.memory.internal.cuda.CudaException;
import io.busbar.memory.internal.cuda.Gpu;
import io.busbar.memory.internal.cuda.VisibleGpu;
import java.util.HexFormat;
import java.util.List;
import java.util.function.IntFunction;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * A GPU that Spark has assigned to this executor, or the reason why there is none.
 *
 * @param gpu null if there is none
 * @param uuid identifies the GPU across processes; empty if there is none. Spark's address of a GPU
 *     is valid only within one container.
 * @param ordinal CUDA's device number in this process
 * @param unavailableReason the reason, for error messages; empty if there is a GPU
 */
public record AssignedGpu(@Nullable Gpu gpu, String uuid, int ordinal, String unavailableReason)
    implements AutoCloseable {
  public static AssignedGpu none(String why) {
    return new AssignedGpu(null, "", -1, why);
  }

  static AssignedGpu open(
      String address,
      Settings settings,
      Supplier<List<VisibleGpu>> visible,
      IntFunction<CudaDriver> drivers) {
    try {
      int ordinal =
          VisibleGpu.ordinalOf(address, System.getenv("CUDA_VISIBLE_DEVICES"), visible.get());
      long limit = Settings.GPU_MEMORY_LIMIT.in(settings.conf()).orElse(Long.MAX_VALUE);
      CudaDriver driver = drivers.apply(ordinal);
      String uuid = HexFormat.of().formatHex(driver.uuid());
      return new AssignedGpu(new Gpu(driver, settings.timeout(), limit), uuid, ordinal, "");
    } catch (CudaException e) {
      return none(String.valueOf(e.getMessage()));
    }
  }

  /** Returns the GPU, or throws an error that says why there is none. */
  public Gpu require() {
    if (gpu == null) {
      throw new IllegalStateException("This executor has no GPU: " + unavailableReason + ".");
    }
    return gpu;
  }

  /** Throws unless this is cuDF's current device. The error says which device to select. */
  public void checkCudfDevice(int cudfOrdinal) {
    require();
    if (cudfOrdinal != ordinal) {
      throw new IllegalStateException(
          "cuDF works on GPU "
              + cudfOrdinal
              + " in this task, but its executor's first is GPU "
              + ordinal
              + ". Call Cuda.setDevice("
              + ordinal
              + ") before you initialize RMM or make a table.");
    }
  }

  @Override
  public void close() {
    if (gpu != null) {
      gpu.close();
    }
  }
}
