package io.busbar.plugin.internal;

import io.busbar.memory.internal.cuda.CudaException;
import io.busbar.memory.internal.cuda.Gpu;
import io.busbar.memory.internal.cuda.NativeCudaDriver;
import java.util.List;
import java.util.Map;
import org.apache.spark.resource.ResourceInformation;
import org.jspecify.annotations.Nullable;

/**
 * The GPU that Spark has given this executor, or else the reason that there is none.
 *
 * @param address Spark's name for it on this host, or nothing
 * @param ordinal CUDA's number for it in this process
 */
public record AssignedGpu(@Nullable Gpu gpu, String address, int ordinal, String whyNone)
    implements AutoCloseable {
  public static AssignedGpu none(String why) {
    return new AssignedGpu(null, "", -1, why);
  }

  static AssignedGpu open(Map<String, ResourceInformation> resources, Settings settings) {
    ResourceInformation assigned = resources.get("gpu");
    if (assigned == null || assigned.addresses().length == 0) {
      return none(
          "Spark has assigned it none; set spark.executor.resource.gpu.amount, as in"
              + " conf/gpu.conf");
    }
    try {
      int ordinal = ordinalOf(assigned.addresses()[0], System.getenv("CUDA_VISIBLE_DEVICES"));
      long limit = Settings.GPU_MEMORY_LIMIT.in(settings.conf()).orElse(Long.MAX_VALUE);
      return new AssignedGpu(
          new Gpu(NativeCudaDriver.open(ordinal), settings.timeout(), limit),
          assigned.addresses()[0],
          ordinal,
          "");
    } catch (CudaException e) {
      return none(String.valueOf(e.getMessage()));
    }
  }

  /** CUDA numbers only the visible devices, where Spark's address numbers the host's. */
  static int ordinalOf(String address, @Nullable String visibleDevices) {
    int position =
        visibleDevices == null ? -1 : List.of(visibleDevices.split(",", -1)).indexOf(address);
    if (position < 0 && !address.matches("\\d{1,4}")) {
      throw new CudaException("Spark's address for it, '" + address + "', is no device number");
    }
    return position >= 0 ? position : Integer.parseInt(address);
  }

  /** Returns the GPU, or throws an error that says why there is none. */
  public Gpu require() {
    if (gpu == null) {
      throw new IllegalStateException("This executor has no GPU: " + whyNone + ".");
    }
    return gpu;
  }

  /** Throws an error that says what to do, unless cuDF works on this GPU. */
  public void checkIsSelected(int cudfOrdinal) {
    require();
    if (cudfOrdinal != ordinal) {
      throw new IllegalStateException(
          "cuDF works on GPU "
              + cudfOrdinal
              + " in this task, but Spark has assigned its executor GPU "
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
