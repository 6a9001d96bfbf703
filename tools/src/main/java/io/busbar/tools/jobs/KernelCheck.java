package io.busbar.tools.jobs;

import io.busbar.memory.DataType;
import io.busbar.memory.internal.cuda.CudaException;
import io.busbar.memory.internal.cuda.Gpu;
import io.busbar.memory.internal.cuda.GpuStream;
import io.busbar.memory.internal.pool.PooledBuffer;
import io.busbar.memory.internal.reduction.ElementwiseOp;
import java.util.Arrays;
import java.util.Map;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Runs one of Busbar's kernels on a GPU as a test, and maps CUDA's errors to their fixes. */
final class KernelCheck {
  private static final int COUNT = 10_001;

  /** The fixes, by a pattern in the error message. No message matches two patterns. */
  private static final Map<String, String> FIXES =
      Map.of(
          "UNSUPPORTED_PTX_VERSION|libcuda.so.1",
          "install NVIDIA's driver for CUDA 11.4 or later, and check it with nvidia-smi",
          "INVALID_PTX|NO_BINARY_FOR_GPU",
          "use a GPU of compute capability 7.5 or later",
          "JIT_COMPILER_NOT_FOUND",
          "install libnvidia-ptxjitcompiler.so.1, which comes with the driver, or mount it in the"
              + " container",
          "JIT_COMPILATION_DISABLED",
          "unset CUDA_DISABLE_PTX_JIT on the executors",
          "DEVICE_UNAVAILABLE",
          "give each executor a GPU of its own, or nvidia-smi --compute-mode=DEFAULT",
          "OUT_OF_MEMORY|Cannot allocate",
          "free some of the GPU's memory, and check spark.busbar.gpu.memory.limit",
          "NO_DEVICE|there is no GPU",
          "make Spark's discovery script give the numbers of GPUs that CUDA_VISIBLE_DEVICES"
              + " allows");

  private KernelCheck() {}

  /** Returns why the kernel did not give the right result, or null if it did. */
  static @Nullable String failureOn(Gpu gpu) {
    int[] values = IntStream.range(0, COUNT).toArray();
    try (GpuStream stream = gpu.newStream();
        PooledBuffer sum = gpu.devicePool().allocate((long) COUNT * Integer.BYTES);
        PooledBuffer step = gpu.devicePool().allocate(sum.length())) {
      sum.write(0, values);
      step.write(0, values);
      stream.reduce(ElementwiseOp.SUM, DataType.INT, sum, step);
      sum.read(0, values);
    } catch (CudaException | IllegalStateException e) {
      return String.valueOf(e.getMessage());
    }
    return Arrays.equals(values, IntStream.range(0, COUNT).map(i -> 2 * i).toArray())
        ? null
        : "a sum came out wrong";
  }

  /** Returns the fix for an error from opening a GPU, or from running a kernel on it. */
  static String fixFor(String failure) {
    return FIXES.entrySet().stream()
        .filter(fix -> failure.matches("(?s).*(" + fix.getKey() + ").*"))
        .map(Map.Entry::getValue)
        .findAny()
        .orElse(
            "check the GPU and its driver with nvidia-smi -q, and look for Xid errors in dmesg");
  }
}
