package io.busbar.transport.internal.link;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;

/**
 * Where a process runs: its host and its Linux namespaces. They decide what two processes can
 * share.
 *
 * @param host the kernel's boot id
 * @param pids its PID namespace, or "?" if its /proc belongs to another namespace
 */
public record ProcessLocation(String host, String ipc, String network, String pids, long pid) {
  private static final String UNKNOWN = "?";

  public static ProcessLocation ofThisProcess() throws IOException {
    long pid = ProcessHandle.current().pid();
    return new ProcessLocation(
        Files.readString(Path.of("/proc/sys/kernel/random/boot_id")).strip(),
        link("/proc/self/ns/ipc"),
        link("/proc/self/ns/net"),
        link("/proc/self").equals(String.valueOf(pid)) ? link("/proc/self/ns/pid") : UNKNOWN,
        pid);
  }

  /** Reads what {@link #toString} has written. */
  public static ProcessLocation parse(String text) {
    String[] parts = text.split(",", -1);
    if (parts.length != 5) {
      throw new IllegalArgumentException("'" + text + "' does not say where a process runs");
    }
    return new ProcessLocation(parts[0], parts[1], parts[2], parts[3], Long.parseLong(parts[4]));
  }

  /** Returns whether the two can map each other's System V memory. */
  public boolean sharesMemoryWith(ProcessLocation other) {
    return host.equals(other.host) && ipc.equals(other.ipc);
  }

  /** Returns whether each can look the other up by its pid. */
  private boolean sharesPidsWith(ProcessLocation other) {
    return host.equals(other.host) && pids.equals(other.pids) && !pids.equals(UNKNOWN);
  }

  /** Returns whether the other process is known to have ended. */
  public boolean knowsProcessHasEnded(ProcessLocation other) {
    return sharesPidsWith(other) && ProcessHandle.of(other.pid).isEmpty();
  }

  /**
   * Returns whether UCX would choose its shared-memory lanes between the two processes although
   * they cannot work. UCX checks only the IPC namespace. But it wakes a peer through an abstract
   * Unix socket, which needs the same network namespace, and checks that the peer is alive by its
   * pid, which needs the same PID namespace.
   */
  public boolean hasUnusableSharedMemoryLanesTo(ProcessLocation other) {
    return sharesMemoryWith(other) && !(network.equals(other.network) && sharesPidsWith(other));
  }

  @Override
  public String toString() {
    return String.join(",", host, ipc, network, pids, String.valueOf(pid));
  }

  private static String link(String file) throws IOException {
    return Files.readSymbolicLink(Path.of(file)).toString();
  }
}
