package io.busbar.bench.cluster;

import io.busbar.tools.launch.ChildProcess;
import io.busbar.tools.launch.Installation;
import io.busbar.tools.launch.SubmitArguments;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/** A standalone master on host 0, and a worker on each host from 1 on. */
public final class StandaloneCluster implements AutoCloseable {
  private static final Duration START = Duration.ofMinutes(2);

  /**
   * The cluster's size. Each of {@code applications} gets one executor on each worker, with these
   * cores and this heap.
   */
  public record Size(int workers, int cores, int heapGib, int applications) {
    public static Size twoWorkers(int applications) {
      return new Size(2, 1, 2, applications);
    }
  }

  private final Installation installation;
  private final Hosts hosts;
  private final Path folder;
  private final String url;
  private final List<String> daemonSettings;
  private final List<ChildProcess> daemons = new ArrayList<>();
  private final List<String> options = new ArrayList<>();

  /**
   * Starts the cluster.
   *
   * @param shuffleService whether the workers run Spark's external shuffle service
   * @param daemonSettings KEY=VALUE, without spaces, for the master and the workers
   */
  public StandaloneCluster(
      Installation installation,
      Hosts hosts,
      Size size,
      boolean shuffleService,
      Path folder,
      String... daemonSettings)
      throws IOException, InterruptedException {
    this.daemonSettings = List.of(daemonSettings);
    this.installation = installation;
    this.hosts = hosts;
    this.folder = folder;
    url = "spark://" + hosts.address(0) + ":" + freePort();
    try {
      ChildProcess master =
          daemon(
              0,
              "master.Master",
              "-Dspark.master.rest.enabled=false",
              "--host",
              hosts.address(0),
              "--port",
              url.replaceAll(".*:", ""));
      options.addAll(List.of("--master", url));
      options.addAll(
          SubmitArguments.conf(
              "spark.executor.cores=" + size.cores,
              "spark.cores.max=" + size.workers * size.cores));
      int servicePort = freePort();
      if (shuffleService) {
        options.addAll(
            SubmitArguments.conf(
                "spark.shuffle.service.enabled=true", "spark.shuffle.service.port=" + servicePort));
      }
      await(master, "I have been elected leader");
      for (int host = 1; host <= size.workers; host++) {
        // Workers on one host share a service, as all executors of a YARN node do.
        boolean serves =
            shuffleService && (host == 1 || !hosts.address(host).equals(hosts.address(1)));
        daemon(
            host,
            "worker.Worker",
            "-Dspark.shuffle.service.db.enabled=false -Dspark.shuffle.service.enabled="
                + serves
                + " -Dspark.shuffle.service.port="
                + servicePort,
            "--cores",
            String.valueOf(size.cores * size.applications),
            "--memory",
            size.heapGib * size.applications + "g",
            "--work-dir",
            folder.resolve("worker-" + host).toString(),
            url);
      }
      for (ChildProcess worker : daemons.subList(1, daemons.size())) {
        await(worker, "Successfully registered with master");
      }
    } catch (IOException | InterruptedException | RuntimeException e) {
      close();
      throw e;
    }
  }

  public String url() {
    return url;
  }

  /** Submits an application, whose driver runs on host 0. */
  public ChildProcess submit(String name, List<String> arguments) throws IOException {
    List<String> all = new ArrayList<>(options);
    all.addAll(arguments);
    return hosts.start(
        0, installation.command("spark-submit", all), Map.of(), folder.resolve(name + ".log"));
  }

  @Override
  public void close() {
    daemons.forEach(ChildProcess::close);
  }

  /** Returns a port that is free on loopback, and so in a new namespace too. */
  public static int freePort() throws IOException {
    try (ServerSocket socket = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
      return socket.getLocalPort();
    }
  }

  private ChildProcess daemon(int host, String name, String javaOptions, String... arguments)
      throws IOException {
    List<String> words =
        new ArrayList<>(List.of("org.apache.spark.deploy." + name, "--webui-port", "0"));
    words.addAll(List.of(arguments));
    Map<String, String> environment =
        Map.of(
            "SPARK_DAEMON_MEMORY",
            "512m",
            "SPARK_DAEMON_JAVA_OPTS",
            daemonSettings.stream().reduce(javaOptions, (all, setting) -> all + " -D" + setting),
            "SPARK_LOCAL_DIRS",
            folder.resolve("local-" + hosts.address(host)).toString());
    ChildProcess daemon =
        hosts.start(
            host,
            installation.command("spark-class", words),
            environment,
            folder.resolve("host-" + host + ".log"));
    daemons.add(daemon);
    return daemon;
  }

  private static void await(ChildProcess daemon, String logLine)
      throws IOException, InterruptedException {
    for (long start = System.nanoTime();
        !Files.readString(daemon.log(), StandardCharsets.ISO_8859_1).contains(logLine);
        Thread.sleep(200)) {
      if (!daemon.isAlive() || System.nanoTime() - start > START.toNanos()) {
        throw daemon.failure("could not start a standalone cluster");
      }
    }
  }
}
