package io.busbar.plugin.internal;

import io.busbar.memory.internal.cuda.CudaDriver;
import io.busbar.memory.internal.cuda.Gpu;
import io.busbar.memory.internal.cuda.VisibleGpu;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.IntFunction;
import java.util.function.Supplier;
import java.util.function.ToLongFunction;
import org.apache.spark.TaskContext;
import org.apache.spark.resource.ResourceInformation;

/**
 * The GPUs that Spark has assigned to this executor. Each has its own CUDA context, streams and
 * pools, which are created when a task first needs them. Thread-safe.
 */
public final class AssignedGpus implements AutoCloseable {
  private static final AssignedGpu NONE =
      AssignedGpu.none(
          "Spark has assigned it none; set spark.executor.resource.gpu.amount, as in"
              + " conf/gpu.conf");

  private final Map<String, AssignedGpu> byAddress = new LinkedHashMap<>();

  /**
   * Opens each GPU in the executor's resources.
   *
   * @param visible lists the GPUs that CUDA can see
   * @param drivers opens a GPU by its CUDA device number
   */
  AssignedGpus(
      Map<String, ResourceInformation> resources,
      Settings settings,
      Supplier<List<VisibleGpu>> visible,
      IntFunction<CudaDriver> drivers) {
    for (String address : addressesIn(resources)) {
      byAddress.put(address, AssignedGpu.open(address, settings, visible, drivers));
    }
  }

  /** Returns the first GPU. Libraries that use one GPU per process, such as cuDF, work on it. */
  public AssignedGpu first() {
    return byAddress.values().stream().findFirst().orElse(NONE);
  }

  /** Returns the task's first GPU, or the executor's first if Spark assigned the task none. */
  public AssignedGpu of(TaskContext task) {
    return of(task.resourcesJMap());
  }

  AssignedGpu of(Map<String, ResourceInformation> ofTask) {
    List<String> addresses = addressesIn(ofTask);
    return addresses.isEmpty() ? first() : byAddress.getOrDefault(addresses.get(0), NONE);
  }

  public List<Gpu> usable() {
    return byAddress.values().stream().map(AssignedGpu::gpu).filter(Objects::nonNull).toList();
  }

  public long sum(ToLongFunction<Gpu> metric) {
    return usable().stream().mapToLong(metric).sum();
  }

  @Override
  public void close() {
    byAddress.values().forEach(AssignedGpu::close);
  }

  private static List<String> addressesIn(Map<String, ResourceInformation> resources) {
    ResourceInformation gpus = resources.get("gpu");
    return gpus == null ? List.of() : List.of(gpus.addresses());
  }
}
