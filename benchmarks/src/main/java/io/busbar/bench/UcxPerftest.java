package io.busbar.bench;

import io.busbar.bench.cluster.StandaloneCluster;
import io.busbar.tools.launch.ChildProcess;
import io.busbar.tools.launch.Installation;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** Runs UCX's own benchmark between two processes of this host. */
final class UcxPerftest {
  private static final Duration TIMEOUT = Duration.ofMinutes(3);
  private static final int CONNECT_ATTEMPTS = 100;

  private final String program;
  private final Path folder;
  private final Map<String, String> environment = new HashMap<>();

  UcxPerftest(Path folder, Map<String, String> ucxEnvironment) {
    Path ucx = Installation.fromLauncher().ucx();
    program = ucx == null ? "ucx_perftest" : ucx.resolve("bin/ucx_perftest").toString();
    this.folder = folder;
    environment.putAll(ucxEnvironment);
    // The same TCP tuning as Busbar's. Peer failure handling stays off, since it would
    // disable some of UCX's fast paths.
    environment.putAll(
        Map.of(
            "UCX_NET_DEVICES", "lo",
            "UCX_TCP_TX_SEG_SIZE", "256k",
            "UCX_TCP_RX_SEG_SIZE", "256k",
            "UCX_MEM_EVENTS", "n",
            "UCX_LOG_LEVEL", "error"));
  }

  /** Returns the microseconds for each message: the better of UCX's tagged and active messages. */
  double micros(boolean latency, long bytes, int count) throws IOException, InterruptedException {
    return Math.min(
        micros(latency ? "tag_lat" : "tag_bw", bytes, count),
        micros(latency ? "ucp_am_lat" : "ucp_am_bw", bytes, count));
  }

  private double micros(String test, long bytes, int count)
      throws IOException, InterruptedException {
    String port = String.valueOf(StandaloneCluster.freePort());
    List<String> client =
        new ArrayList<>(List.of(program, "127.0.0.1", "-p", port, "-f", "-v", "-t", test));
    client.addAll(List.of("-s", "" + bytes, "-n", "" + count, "-w", "" + (count / 4 + 1)));
    try (ChildProcess server = start(List.of(program, "-p", port), "server")) {
      for (int attempt = 0; attempt < CONNECT_ATTEMPTS && server.isAlive(); attempt++) {
        Thread.sleep(20);
        try (ChildProcess run = start(client, "client")) {
          for (var line = run.readLine(TIMEOUT); line.isPresent(); line = run.readLine(TIMEOUT)) {
            if (line.get().matches("\\s*\\d+(,[\\d.]+){7}\\s*")) {
              run.finish(TIMEOUT);
              return Double.parseDouble(line.get().split(",", -1)[3]);
            }
          }
        }
      }
      throw new IOException(
          "ucx_perftest gave no result for " + test + ". Its logs are in " + folder);
    }
  }

  private ChildProcess start(List<String> command, String role) throws IOException {
    return new ChildProcess(
        command, "127.0.0.1", environment, folder.resolve("perftest-" + role + ".log"));
  }
}
