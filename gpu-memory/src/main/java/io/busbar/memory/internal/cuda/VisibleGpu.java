package io.busbar.memory.internal.cuda;

import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A GPU that CUDA shows to this process.
 *
 * @param uuid in hexadecimal digits
 * @param pciAddress its PCI domain, bus and device, packed into one number
 */
public record VisibleGpu(String uuid, long pciAddress) {
  /**
   * Returns the CUDA ordinal of the GPU that has a Spark resource address. The address may be an
   * entry of CUDA_VISIBLE_DEVICES, a UUID, or nvidia-smi's index. That index follows PCI bus order,
   * whereas CUDA puts the fastest GPU first.
   *
   * @param visibleDevices the value of CUDA_VISIBLE_DEVICES
   * @param gpus in CUDA's order
   */
  public static int ordinalOf(
      String address, @Nullable String visibleDevices, List<VisibleGpu> gpus) {
    List<String> listed =
        visibleDevices == null
            ? List.of()
            : Stream.of(visibleDevices.split(",", -1)).map(String::strip).toList();
    if (listed.contains(address)) {
      return listed.indexOf(address);
    }
    List<Integer> byBus =
        IntStream.range(0, gpus.size())
            .boxed()
            .sorted(Comparator.comparingLong(ordinal -> gpus.get(ordinal).pciAddress))
            .toList();
    if (address.matches("\\d{1,4}") && Integer.parseInt(address) < gpus.size()) {
      return byBus.get(Integer.parseInt(address));
    }
    String digits = address.replaceAll("^(GPU|MIG)-|-", "").toLowerCase(Locale.ROOT);
    return byBus.stream()
        .filter(ordinal -> gpus.get(ordinal).uuid.equals(digits))
        .findFirst()
        .orElseThrow(
            () ->
                new CudaException(
                    "there is no GPU " + address + "; this process sees " + gpus.size()));
  }
}
