package io.busbar.transport.internal.link.ucx;

import io.busbar.memory.internal.cuda.CudaDriver;
import io.busbar.memory.internal.cuda.Gpu;
import java.io.IOException;
import java.net.Inet6Address;
import java.net.InetAddress;
import java.net.NetworkInterface;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * What a {@link UcxLink} may use.
 *
 * @param home a UCX prefix, or null for the system's
 * @param bindAddress the address whose interface carries UCX's TCP traffic
 * @param firstPort the first of the TCP ports that UCX may listen on, or 0 for any
 * @param network what it may use between hosts
 * @param workers as many as the transport has
 * @param gpus the executor's
 */
public record UcxOptions(
    @Nullable Path home,
    InetAddress bindAddress,
    int firstPort,
    int lastPort,
    Network network,
    int workers,
    List<Gpu> gpus) {
  /** UCX has no authentication, so whoever reaches one of its lanes can write to this process. */
  public enum Network {
    /** Only shared memory and CUDA. */
    NONE,
    /** Also RDMA cards. It opens no TCP port. */
    RDMA,
    /** Also TCP. */
    ANY
  }

  /** Settings of Busbar's context alone, which those of a job's own JUCX do not get. */
  private static final Map<String, String> DEFAULTS =
      Map.of(
          // Without it, asking to hear of dead peers silently turns shared memory off.
          "MM_ERROR_HANDLING", "y",
          "KEEPALIVE_INTERVAL", "1s",
          "TCP_TX_SEG_SIZE", "256k",
          "TCP_RX_SEG_SIZE", "256k");

  /** The names in UCX_TLS for all the transports that carry messages through shared memory. */
  private static final List<String> ALL_SHARED_MEMORY = List.of("all", "sm", "shm", "mm");

  public UcxOptions(
      @Nullable Path home,
      InetAddress bindAddress,
      Network network,
      int workers,
      @Nullable Gpu gpu) {
    this(home, bindAddress, 0, 0, network, workers, gpu == null ? List.of() : List.of(gpu));
  }

  /**
   * Returns UCX's settings. The operator's UCX_ variables win, except to open a closed network or
   * to use a card that cannot work.
   */
  public Map<String, String> config(RdmaDevices rdma, Map<String, String> environment)
      throws IOException {
    Map<String, String> config = new HashMap<>(DEFAULTS);
    if (gpus.stream()
        .anyMatch(gpu -> gpu.driver().remoteWrites() == CudaDriver.RemoteWrites.UNSAFE)) {
      config.put("IB_GPU_DIRECT_RDMA", "no");
    }
    if (bindAddress instanceof Inet6Address) {
      config.put("TCP_AF_PRIO", "inet6,inet");
    }
    config.keySet().removeIf(name -> environment.containsKey("UCX_" + name));
    boolean unusable = rdma.objection() != null;
    boolean hasTcp = network == Network.ANY;
    config.put("TLS", transports(rdma, environment.get("UCX_TLS")));
    if (unusable || !environment.containsKey("UCX_NET_DEVICES")) {
      config.put("NET_DEVICES", networkDevices(unusable ? List.of() : rdma.ports()));
    }
    if (hasTcp && !"all".equals(config.getOrDefault("NET_DEVICES", "all"))) {
      config.put("TCP_BRIDGE_ENABLE", "y"); // Else UCX skips Spark's interface if that is a bridge.
    }
    if (hasTcp && firstPort != 0) {
      config.put("TCP_PORT_RANGE", firstPort + "-" + lastPort);
    }
    return config;
  }

  /** Returns whether UCX has a lane that leaves this host. */
  public boolean reachesOtherHosts(RdmaDevices rdma) {
    return network == Network.ANY || usesRdma(rdma);
  }

  public boolean usesRdma(RdmaDevices rdma) {
    return network != Network.NONE && rdma.areUsable();
  }

  /** Says what limits the paths that UCX can take, if anything does. */
  public String describe(RdmaDevices rdma) {
    if (network == Network.NONE) {
      return " within this host only, as Spark's security is on";
    }
    if (rdma.ports().isEmpty()) {
      return (network == Network.ANY ? " over shared memory and TCP" : " within this host only")
          + ", as this host has no RDMA device";
    }
    return rdma.areUsable() ? "" : " without RDMA, as " + rdma.objection();
  }

  /** Reads UCX_TLS: the transports to use, or after a caret those to avoid. */
  public boolean allowsSharedMemory(RdmaDevices rdma, Map<String, String> environment) {
    String transports = transports(rdma, environment.get("UCX_TLS"));
    List<String> names = List.of(transports.split("[,^\\\\]", -1));
    boolean all = names.stream().anyMatch(ALL_SHARED_MEMORY::contains);
    return transports.startsWith("^")
        ? !all && !(names.contains("sysv") && names.contains("posix"))
        : all || names.contains("sysv") || names.contains("posix") || names.contains("xpmem");
  }

  /** Takes the operator's UCX_TLS, and returns that of Busbar's context. */
  private String transports(RdmaDevices rdma, @Nullable String wanted) {
    String local = "sm,self" + (gpus.isEmpty() ? "" : ",cuda_copy,cuda_ipc");
    if (!reachesOtherHosts(rdma)) {
      return local;
    } else if (rdma.objection() != null) {
      return local + ",tcp";
    }
    // Without CUDA it leaves alone the GPUs that belong to other executors.
    String chosen = wanted != null ? wanted.strip() : gpus.isEmpty() ? "^cuda" : "all";
    if (network == Network.ANY) {
      return chosen;
    } else if (chosen.startsWith("^")) {
      return chosen + ",tcp";
    }
    List<String> names =
        Stream.of(chosen.split(",", -1)).filter(name -> !name.contains("tcp")).toList();
    return names.contains("all") ? "^tcp" : names.isEmpty() ? local : String.join(",", names);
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
