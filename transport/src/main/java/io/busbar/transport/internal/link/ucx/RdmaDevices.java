package io.busbar.transport.internal.link.ucx;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * The host's RDMA ports, and whether this process can use them.
 *
 * @param ports as UCX names them, such as "mlx5_0:1"
 * @param lockableBytes the process's limit on locked memory, which registration with a NIC counts
 *     against
 */
public record RdmaDevices(List<String> ports, long lockableBytes) {
  /** Room for UCX's own queues and for Busbar's pools at their default sizes. */
  private static final long MIN_LOCKABLE_BYTES = 256 << 20;

  private static final int CAP_IPC_LOCK = 14;
  private static final Pattern LIMIT = Pattern.compile("Max locked memory\\s+(\\d+)");
  private static final Pattern CAPABILITIES = Pattern.compile("CapEff:\\s+(\\p{XDigit}+)");

  public static RdmaDevices ofThisHost() throws IOException {
    if (!System.getProperty("os.name").equals("Linux")) {
      return new RdmaDevices(List.of(), Long.MAX_VALUE);
    }
    Path nics = Path.of("/sys/class/infiniband");
    List<String> ports = new ArrayList<>();
    for (String nic : namesIn(nics)) {
      namesIn(nics.resolve(nic).resolve("ports")).forEach(port -> ports.add(nic + ":" + port));
    }

    return new RdmaDevices(
        ports,
        lockableBytes(
            Files.readString(Path.of("/proc/self/limits")),
            Files.readString(Path.of("/proc/self/status"))));
  }

  /**
   * Returns the limit on locked memory, given the contents of /proc/self/limits and
   * /proc/self/status.
   */
  static long lockableBytes(String limits, String status) {
    Matcher limit = LIMIT.matcher(limits);
    Matcher capabilities = CAPABILITIES.matcher(status);
    boolean exempt =
        capabilities.find()
            && (Long.parseUnsignedLong(capabilities.group(1), 16) >> CAP_IPC_LOCK & 1) == 1;
    return exempt || !limit.find() ? Long.MAX_VALUE : Long.parseLong(limit.group(1));
  }

  public boolean areUsable() {
    return !ports.isEmpty() && whyUnusable() == null;
  }

  /** Returns why the ports that the host has cannot be used, or null. */
  public @Nullable String whyUnusable() {
    return ports.isEmpty() || lockableBytes >= MIN_LOCKABLE_BYTES
        ? null
        : "this executor may lock only "
            + (lockableBytes >> 10)
            + " KiB of memory. Start executors under 'ulimit -l unlimited'";
  }

  private static List<String> namesIn(Path folder) {
    String[] names = folder.toFile().list();
    return names == null ? List.of() : List.of(names);
  }
}
