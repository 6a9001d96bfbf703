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
 * One of the GPUs that Spark has given this executor, or else the reason that there is none.
 *
 * @param uuid its name in every process, or nothing. Spark's address of it holds only within a
 *     container.
 * @param ordinal CUDA's number for it in this process
 */
public record AssignedGpu(@Nullable Gpu gpu, String uuid, int ordinal, String whyNone)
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
      throw new IllegalStateException("This executor has no GPU: " + whyNone + ".");
    }
    return gpu;
  }

  /** Throws an error that says what to do, unless cuDF works on this GPU. */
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
