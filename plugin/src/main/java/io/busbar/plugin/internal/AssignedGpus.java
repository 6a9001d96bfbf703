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
 * The GPUs that Spark has given this executor. Each has its own context, streams and pools, which
 * are made when a task first needs them. Thread-safe.
 */
public final class AssignedGpus implements AutoCloseable {
  private static final AssignedGpu NONE =
      AssignedGpu.none(
          "Spark has assigned it none; set spark.executor.resource.gpu.amount, as in"
              + " conf/gpu.conf");

  private final Map<String, AssignedGpu> byAddress = new LinkedHashMap<>();

  /** Takes what lists CUDA's GPUs, and what opens each by its place there. */
  AssignedGpus(
      Map<String, ResourceInformation> resources,
      Settings settings,
      Supplier<List<VisibleGpu>> visible,
      IntFunction<CudaDriver> drivers) {
    for (String address : addressesIn(resources)) {
      byAddress.put(address, AssignedGpu.open(address, settings, visible, drivers));
    }
  }

  /** Returns the one for work that a process can do on only one, as cuDF's. */
  public AssignedGpu first() {
    return byAddress.values().stream().findFirst().orElse(NONE);
  }

  /** Returns the first that Spark has given a task; or the executor's, if it has given it none. */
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
