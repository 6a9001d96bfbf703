package io.busbar.transport.internal.ucx;

import io.busbar.memory.internal.Gpu;
import java.io.IOException;
import java.net.InetAddress;
import java.net.NetworkInterface;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * What a {@link UcxLink} may use.
 *
 * @param home a UCX prefix, or null for the system's
 * @param bindAddress the address whose interface carries UCX's TCP traffic
 * @param network false keeps UCX to shared memory and CUDA, so that it opens no port
 * @param gpu the executor's GPU, if it has one
 */
public record UcxOptions(
    @Nullable Path home, InetAddress bindAddress, boolean network, @Nullable Gpu gpu) {
  private static final Path RDMA_DEVICES = Path.of("/sys/class/infiniband");

  /** Returns UCX's settings. The operator's UCX_ variables win, except to open a closed network. */
  Map<String, String> config() throws IOException {
    Map<String, String> config = new HashMap<>();
    if (!network) {
      config.put("TLS", gpu == null ? "sm,self" : "sm,self,cuda_copy,cuda_ipc");
    } else if (gpu == null && System.getenv("UCX_TLS") == null) {
      config.put("TLS", "^cuda"); // Leaves alone the GPUs that belong to other executors.
    }
    if (System.getenv("UCX_NET_DEVICES") == null) {
      config.put("NET_DEVICES", networkDevices());
    }
    return config;
  }

  /** Says what limits the paths that UCX can take, if anything does. */
  String describe() {
    if (!network) {
      return " within this host only, as Spark's security is on";
    }
    return namesIn(RDMA_DEVICES).isEmpty()
        ? " over shared memory and TCP, as this host has no RDMA device"
        : "";
  }

  /** Names what two processes must have in common for UCX to use shared memory between them. */
  static String sharedMemoryDomain() throws IOException {
    return Files.readString(Path.of("/proc/sys/kernel/random/boot_id")).strip()
        + "/"
        + Files.readSymbolicLink(Path.of("/proc/self/ns/ipc"));
  }

  /** Returns the interface of the bind address and, unless that is loopback, every RDMA port. */
  private String networkDevices() throws IOException {
    if (bindAddress.isLoopbackAddress()) {
      return "lo";
    }
    NetworkInterface bound = NetworkInterface.getByInetAddress(bindAddress);
    if (bound == null) {
      return "all";
    }
    List<String> devices = new ArrayList<>(List.of(bound.getName()));
    for (String card : namesIn(RDMA_DEVICES)) {
      for (String port : namesIn(RDMA_DEVICES.resolve(card).resolve("ports"))) {
        devices.add(card + ":" + port);
      }
    }
    return String.join(",", devices);
  }

  private static List<String> namesIn(Path folder) {
    String[] names = folder.toFile().list();
    return names == null ? List.of() : List.of(names);
  }
}
