package io.busbar.collectives.internal.schedule;

import io.busbar.memory.internal.cuda.CudaDriver;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.IntPredicate;

/**
 * Divides ranks into groups whose data one kernel can reach: the ranks of one GPU, and some ranks
 * of the same host with host memory. A group's first rank is its leader, and runs that kernel. Any
 * other rank is a group by itself.
 *
 * @param mine the members of this rank's group
 * @param leadersOnDevice whether every leader has device memory
 */
public record GpuGroups(List<Integer> mine, List<Integer> leaders, boolean leadersOnDevice) {
  public static GpuGroups of(Topology topology, int rank, IntPredicate onDevice) {
    List<List<Integer>> gpuGroups = new ArrayList<>();
    Map<List<Integer>, List<Integer>> byGpu = new HashMap<>();
    Map<Integer, List<List<Integer>>> byDomain = new HashMap<>();
    for (int other = 0; other < topology.size(); other++) {
      if (onDevice.test(other)) {
        int domain = topology.domains()[other];
        List<Integer> gpu = List.of(domain, topology.gpus()[other]);
        List<Integer> members = byGpu.get(gpu);
        if (members == null || members.size() == CudaDriver.MAX_COMBINED) {
          members = new ArrayList<>();
          gpuGroups.add(members);
          byGpu.put(gpu, members);
          byDomain.computeIfAbsent(domain, same -> new ArrayList<>()).add(members);
        }
        members.add(other);
      }
    }
    int ofDevices = gpuGroups.size();
    for (int other = 0; other < topology.size(); other++) {
      if (!onDevice.test(other)) {
        List<Integer> members =
            byDomain.getOrDefault(topology.domains()[other], List.of()).stream()
                .filter(near -> acceptsHostRank(near, onDevice))
                .findFirst()
                .orElseGet(ArrayList::new);
        if (members.isEmpty()) {
          gpuGroups.add(members);
        }
        members.add(other);
      }
    }
    return new GpuGroups(
        gpuGroups.stream().filter(members -> members.contains(rank)).findAny().orElseThrow(),
        gpuGroups.stream().map(members -> members.get(0)).sorted().toList(),
        gpuGroups.size() == ofDevices);
  }

  /**
   * A host rank's data must cross the PCIe bus, so a group takes at most as many as it has device
   * ranks.
   */
  private static boolean acceptsHostRank(List<Integer> members, IntPredicate onDevice) {
    long hostRanks = members.stream().filter(member -> !onDevice.test(member)).count();
    return members.size() < CudaDriver.MAX_COMBINED && 2 * hostRanks < members.size();
  }

  public int leader() {
    return mine.get(0);
  }
}
