package io.busbar.bench.jobs;

import io.busbar.tools.launch.ChildProcess;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** Runs Open MPI's collectives between processes of this host, by the driver in src/main/mpi. */
record OpenMpi(Path prefix, int ranks, boolean tcp) {
  private static final Duration TIMEOUT = Duration.ofMinutes(10);

  /**
   * Returns the microseconds of a call at each size: the better of Open MPI's own transports and of
   * UCX.
   */
  double[] micros(TimedOperation operation, long[] sizes) throws IOException, InterruptedException {
    double[] own =
        micros(
            operation,
            sizes,
            "pml ob1",
            "btl self," + (tcp ? "tcp" : "sm"),
            "btl_tcp_if_include lo");
    double[] ucx =
        micros(operation, sizes, "pml ucx", "pml_ucx_tls any", "pml_ucx_devices any", "btl self");
    Arrays.setAll(own, i -> Math.min(own[i], ucx[i]));
    return own;
  }

  private double[] micros(TimedOperation operation, long[] sizes, String... settings)
      throws IOException, InterruptedException {
    List<String> command =
        new ArrayList<>(List.of(prefix.resolve("bin/mpirun").toString(), "-n", "" + ranks));
    command.addAll(
        List.of(
            "--allow-run-as-root",
            "--oversubscribe",
            "--host",
            "localhost:" + Runtime.getRuntime().availableProcessors()));
    for (String setting : settings) {
      command.add("--mca");
      command.addAll(List.of(setting.split(" ", 2)));
    }
    command.addAll(
        List.of(prefix.resolve("bin/busbar-collectives").toString(), operation.toString()));
    for (long bytes : sizes) {
      command.addAll(List.of("" + bytes, "" + TimedOperation.calls(bytes, ranks, tcp)));
    }
    Map<String, String> environment =
        Map.of(
            "UCX_TLS", tcp ? "tcp,self" : "sm,self",
            "UCX_NET_DEVICES", "lo",
            "UCX_TCP_TX_SEG_SIZE", "256k",
            "UCX_TCP_RX_SEG_SIZE", "256k",
            "UCX_LOG_LEVEL", "fatal");
    try (ChildProcess mpi =
        new ChildProcess(
            command, "127.0.0.1", environment, Path.of("mpirun.log").toAbsolutePath())) {
      double[] micros = new double[sizes.length];
      for (int i = 0; i < sizes.length; i++) {
        Optional<String> line = mpi.readLine(TIMEOUT);
        if (line.isEmpty()) {
          throw mpi.failure("of Open MPI ended early");
        }
        micros[i] = Double.parseDouble(line.get());
      }
      mpi.finish(TIMEOUT);
      return micros;
    }
  }
}
