package io.busbar.bench.cluster;

import io.busbar.tools.launch.ChildProcess;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** The hosts of a test cluster: this one alone, or namespaces that behave as separate machines. */
public final class Hosts implements AutoCloseable {
  /** The prefix of the namespaces' names; null if all hosts are this one. */
  private final @Nullable String prefix;

  private final List<String> namespaces = new CopyOnWriteArrayList<>();
  private final List<ChildProcess> relays = new ArrayList<>();
  private final Map<Integer, List<String>> wrappers = new HashMap<>();
  private final Thread onExit = new Thread(this::delete);

  private Hosts(@Nullable String prefix) {
    this.prefix = prefix;
    Runtime.getRuntime().addShutdownHook(onExit);
  }

  /** Every host is this one, on loopback. */
  public static Hosts single() {
    return new Hosts(null);
  }

  /**
   * Creates {@code count} network namespaces. A bridge in the first joins them to each other, and
   * to nothing else.
   */
  public static Hosts separate(int count) throws IOException, InterruptedException {
    Hosts hosts = new Hosts("busbar" + ProcessHandle.current().pid() + "-");
    try {
      for (int host = 0; host < count; host++) {
        hosts.add(host);
      }
      return hosts;
    } catch (IOException e) {
      hosts.close();
      throw new IOException("Separate test hosts need root and iproute2: " + e.getMessage(), e);
    }
  }

  /** Returns a host's address; those of namespaces are from the range reserved for benchmarks. */
  public String address(int host) {
    return prefix == null ? "127.0.0.1" : "198.18.0." + (host + 1);
  }

  /** Returns the prefix that runs a command in a host's network namespace. */
  public List<String> inNetworkOf(int host) {
    return prefix == null ? List.of() : List.of("ip", "netns", "exec", prefix + host);
  }

  /** Sets a prefix for each command that is later started on a host. */
  public void wrap(int host, List<String> words) {
    wrappers.put(host, words);
  }

  /**
   * Starts a command on a host. UCX tells hosts apart by their IPC namespace, so the command gets
   * its own.
   */
  public ChildProcess start(
      int host, List<String> command, Map<String, String> environment, Path log)
      throws IOException {
    List<String> words = new ArrayList<>(inNetworkOf(host));
    if (prefix != null) {
      words.addAll(List.of("unshare", "--ipc", "--uts"));
      words.addAll(List.of("sh", "-c", "hostname \"$0\" && exec \"$@\"", address(host)));
    }
    words.addAll(wrappers.getOrDefault(host, List.of()));
    words.addAll(command);
    return new ChildProcess(words, address(host), environment, log);
  }

  /**
   * Puts a host behind a relay that delays each packet, in both directions. The relay works in user
   * space, so the link is also slow.
   */
  public void delay(int host, int millis, Path folder) throws IOException, InterruptedException {
    String link = "-n " + prefix + "0 link ";
    ip(link + "add near" + host + " type bridge");
    for (String tap : List.of("in" + host, "out" + host)) {
      ip("-n " + prefix + "0 tuntap add " + tap + " mode tap");
    }
    String socket = folder.resolve("relay-" + host).toString();
    ChildProcess hub =
        startRelay(
            List.of("vde_switch", "--hub", "--tap", "in" + host, "--sock", socket),
            socket + "-hub.log");
    awaitCarrier("in" + host, hub);
    ChildProcess filter =
        startRelay(
            List.of("wirefilter", "-v", socket + ":tap://out" + host, "-d", String.valueOf(millis)),
            socket + ".log");
    awaitCarrier("out" + host, filter);
    ip(link + "set in" + host + " master near" + host);
    ip(link + "set out" + host + " master eth0");
    ip(link + "set port" + host + " master near" + host);
    ip(link + "set near" + host + " up");
  }

  @Override
  public void close() {
    relays.forEach(ChildProcess::close);
    delete();
    Runtime.getRuntime().removeShutdownHook(onExit);
  }

  private void add(int host) throws IOException, InterruptedException {
    String name = prefix + host;
    String hub = prefix + 0;
    ip("netns add " + name);
    namespaces.add(name);
    if (host == 0) {
      ip("-n " + name + " link add eth0 type bridge");
    } else {
      ip("-n " + hub + " link add port" + host + " type veth peer name eth0 netns " + name);
      ip("-n " + hub + " link set port" + host + " master eth0 up");
    }
    ip("-n " + name + " address add " + address(host) + "/24 dev eth0");
    ip("-n " + name + " link set eth0 up");
    ip("-n " + name + " link set lo up");
  }

  private ChildProcess startRelay(List<String> command, String log) throws IOException {
    List<String> words = new ArrayList<>(inNetworkOf(0));
    words.addAll(command);
    relays.add(new ChildProcess(words, address(0), Map.of(), Path.of(log)));
    return relays.get(relays.size() - 1);
  }

  /** A tap has a carrier once its relay has opened it. */
  private void awaitCarrier(String tap, ChildProcess relay)
      throws IOException, InterruptedException {
    ip("-n " + prefix + "0 link set " + tap + " up");
    for (int i = 0; !ip("-n " + prefix + "0 link show " + tap).contains("LOWER_UP"); i++) {
      if (!relay.isAlive() || i == 100) {
        throw relay.failure("could not delay a link. Install vde-switch and vde-wirefilter");
      }
      Thread.sleep(100);
    }
  }

  private void delete() {
    for (String name : namespaces) {
      try {
        ip("netns delete " + name);
      } catch (IOException | InterruptedException e) {
        System.err.println("busbar: network namespace " + name + " remains: " + e.getMessage());
      }
    }
  }

  private static String ip(String arguments) throws IOException, InterruptedException {
    Process ip =
        new ProcessBuilder(("ip " + arguments).split(" ")).redirectErrorStream(true).start();
    if (!ip.waitFor(30, TimeUnit.SECONDS)) {
      ip.destroyForcibly();
      throw new IOException("'ip " + arguments + "' did not end");
    }
    String output = new String(ip.getInputStream().readAllBytes(), StandardCharsets.UTF_8).strip();
    if (ip.exitValue() != 0) {
      throw new IOException(output);
    }
    return output;
  }
}
