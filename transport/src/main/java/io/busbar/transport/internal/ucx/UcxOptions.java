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
 * @param firstPort the first of the TCP ports that UCX may listen on, or 0 for any
 * @param network false keeps UCX to shared memory and CUDA, so that it opens no port
 * @param gpu the executor's GPU, if it has one
 */
public record UcxOptions(
    @Nullable Path home,
    InetAddress bindAddress,
    int firstPort,
    int lastPort,
    boolean network,
    @Nullable Gpu gpu) {
  public UcxOptions(
      @Nullable Path home, InetAddress bindAddress, boolean network, @Nullable Gpu gpu) {
    this(home, bindAddress, 0, 0, network, gpu);
  }

  /**
   * Returns UCX's settings. The operator's UCX_ variables win, except to open a closed network or
   * to use a card that cannot work.
   */
  Map<String, String> config(RdmaDevices rdma) throws IOException {
    Map<String, String> config = new HashMap<>();
    String cuda = gpu == null ? "" : ",cuda_copy,cuda_ipc";
    boolean unusable = rdma.objection() != null;
    if (!network) {
      config.put("TLS", "sm,self" + cuda);
    } else if (unusable) {
      config.put("TLS", "sm,self,tcp" + cuda);
    } else if (gpu == null && System.getenv("UCX_TLS") == null) {
      config.put("TLS", "^cuda"); // Leaves alone the GPUs that belong to other executors.
    }
    if (unusable || System.getenv("UCX_NET_DEVICES") == null) {
      config.put("NET_DEVICES", networkDevices(unusable ? List.of() : rdma.ports()));
    }
    if (network && !"all".equals(config.getOrDefault("NET_DEVICES", "all"))) {
      config.put("TCP_BRIDGE_ENABLE", "y"); // Else UCX skips Spark's interface if that is a bridge.
    }
    if (network && firstPort != 0) {
      config.put("TCP_PORT_RANGE", firstPort + "-" + lastPort);
    }
    return config;
  }

  /** Says what limits the paths that UCX can take, if anything does. */
  String describe(RdmaDevices rdma) {
    if (!network) {
      return " within this host only, as Spark's security is on";
    }
    if (rdma.ports().isEmpty()) {
      return " over shared memory and TCP, as this host has no RDMA device";
    }
    return rdma.areUsable() ? "" : " without RDMA, as " + rdma.objection();
  }

  /** Reads a value of UCX_TLS: the transports to use, or after a caret those to avoid. */
  static boolean allowsSharedMemory(@Nullable String transports) {
    return transports == null
        || transports.startsWith("^")
            != transports.matches("(.*[,^])?(all|sm|shm|mm|sysv|posix)(,.*)?");
  }

  /** Names what two processes must have in common for UCX to use shared memory between them. */
  static String sharedMemoryDomain() throws IOException {
    return Files.readString(Path.of("/proc/sys/kernel/random/boot_id")).strip()
        + "/"
        + Files.readSymbolicLink(Path.of("/proc/self/ns/ipc"));
  }

  /** Returns the interface of the bind address and, unless that is loopback, the RDMA ports. */
  private String networkDevices(List<String> rdmaPorts) throws IOException {
    if (bindAddress.isLoopbackAddress()) {
      return "lo";
    }
    NetworkInterface bound = NetworkInterface.getByInetAddress(bindAddress);
    if (bound == null) {
      return "all";
    }
    List<String> devices = new ArrayList<>(List.of(bound.getName()));
    devices.addAll(rdmaPorts);
    return String.join(",", devices);
  }
}
