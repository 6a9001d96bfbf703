package io.busbar.collectives.internal.schedule;

import io.busbar.memory.internal.cuda.CudaDriver;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.IntPredicate;

/**
 * Divides ranks into teams whose numbers one kernel can reach: those on one GPU, and some with host
 * memory beside them. A team's first rank leads it, and runs that kernel. Any other rank is a team
 * by itself.
 *
 * @param mine this rank's team
 * @param leadersOnDevice whether every leader has device memory
 */
public record GpuGroups(List<Integer> mine, List<Integer> leaders, boolean leadersOnDevice) {
  public static GpuGroups of(Topology topology, int rank, IntPredicate onDevice) {
    List<List<Integer>> teams = new ArrayList<>();
    Map<List<Integer>, List<Integer>> byGpu = new HashMap<>();
    Map<Integer, List<List<Integer>>> byDomain = new HashMap<>();
    for (int other = 0; other < topology.size(); other++) {
      if (onDevice.test(other)) {
        int domain = topology.domains()[other];
        List<Integer> gpu = List.of(domain, topology.gpus()[other]);
        List<Integer> team = byGpu.get(gpu);
        if (team == null || team.size() == CudaDriver.MAX_COMBINED) {
          team = new ArrayList<>();
          teams.add(team);
          byGpu.put(gpu, team);
          byDomain.computeIfAbsent(domain, same -> new ArrayList<>()).add(team);
        }
        team.add(other);
      }
    }
    int ofDevices = teams.size();
    for (int other = 0; other < topology.size(); other++) {
      if (!onDevice.test(other)) {
        List<Integer> team =
            byDomain.getOrDefault(topology.domains()[other], List.of()).stream()
                .filter(near -> takesGuest(near, onDevice))
                .findFirst()
                .orElseGet(ArrayList::new);
        if (team.isEmpty()) {
          teams.add(team);
        }
        team.add(other);
      }
    }
    return new GpuGroups(
        teams.stream().filter(team -> team.contains(rank)).findAny().orElseThrow(),
        teams.stream().map(team -> team.get(0)).sorted().toList(),
        teams.size() == ofDevices);
  }

  /** Each guest's numbers cross the bus, so many had better combine on the host. */
  private static boolean takesGuest(List<Integer> team, IntPredicate onDevice) {
    long guests = team.stream().filter(member -> !onDevice.test(member)).count();
    return team.size() < CudaDriver.MAX_COMBINED && 2 * guests < team.size();
  }

  public int leader() {
    return mine.get(0);
  }
}
