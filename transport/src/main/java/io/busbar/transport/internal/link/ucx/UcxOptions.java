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
 * The configuration of a {@link UcxLink}, and the UCX settings that follow from it.
 *
 * @param home a UCX installation prefix, or null for the system's UCX
 * @param bindAddress the address whose interface carries UCX's TCP traffic
 * @param firstPort the first of the TCP ports that UCX may listen on, or 0 for any
 * @param network which transports UCX may use between hosts
 * @param workers the number of the transport's shards
 * @param gpus the GPUs that are assigned to the executor
 */
public record UcxOptions(
    @Nullable Path home,
    InetAddress bindAddress,
    int firstPort,
    int lastPort,
    Network network,
    int workers,
    List<Gpu> gpus) {
  /**
   * Which networks UCX may use. This is a security setting: UCX has no authentication, so anyone
   * who can reach one of its lanes can write to this process's memory.
   */
  public enum Network {
    /** Only shared memory and CUDA. */
    NONE,
    /** Also RDMA NICs. UCX opens no TCP port. */
    RDMA,
    /** Also TCP. */
    ANY
  }

  /**
   * Settings of Busbar's UCX contexts only. Contexts that the application creates are not affected.
   */
  private static final Map<String, String> DEFAULTS =
      Map.of(
          // Without it, asking for peer failure handling silently disables shared memory.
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
   * Returns the settings for a UCX context. The operator's UCX_ variables take precedence, except
   * that they can neither enable a network that {@link Network} forbids nor select a NIC that
   * cannot work.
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
    boolean unusable = rdma.whyUnusable() != null;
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

  /** Returns a phrase for the log that says what limits UCX's paths, or "" if nothing does. */
  public String describe(RdmaDevices rdma) {
    if (network == Network.NONE) {
      return " within this host only, as Spark's security is on";
    }
    if (rdma.ports().isEmpty()) {
      return (network == Network.ANY ? " over shared memory and TCP" : " within this host only")
          + ", as this host has no RDMA device";
    }
    return rdma.areUsable() ? "" : " without RDMA, as " + rdma.whyUnusable();
  }

  /**
   * Returns whether the effective UCX_TLS allows shared memory. It lists the transports to use or,
   * after a caret, those to avoid.
   */
  public boolean allowsSharedMemory(RdmaDevices rdma, Map<String, String> environment) {
    String transports = transports(rdma, environment.get("UCX_TLS"));
    List<String> names = List.of(transports.split("[,^\\\\]", -1));
    boolean all = names.stream().anyMatch(ALL_SHARED_MEMORY::contains);
    return transports.startsWith("^")
        ? !all && !(names.contains("sysv") && names.contains("posix"))
        : all || names.contains("sysv") || names.contains("posix") || names.contains("xpmem");
  }

  /** Returns the TLS setting of Busbar's contexts, given the operator's UCX_TLS. */
  private String transports(RdmaDevices rdma, @Nullable String wanted) {
    String local = "sm,self" + (gpus.isEmpty() ? "" : ",cuda_copy,cuda_ipc");
    if (!reachesOtherHosts(rdma)) {
      return local;
    } else if (rdma.whyUnusable() != null) {
      return local + ",tcp";
    }
    // Without a GPU, exclude CUDA, so that UCX does not touch other executors' GPUs.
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
