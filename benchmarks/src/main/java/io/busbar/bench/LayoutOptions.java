package io.busbar.bench;

import io.busbar.bench.cluster.Hosts;
import java.io.IOException;
import java.nio.file.Path;
import picocli.CommandLine.Option;

/** The options that say where a benchmark's executors run, and who serves their shuffle output. */
final class LayoutOptions {
  @Option(
      names = {"--separate-hosts", "--two-hosts"},
      description = "Put each executor in namespaces of its own. Needs root.")
  boolean separateHosts;

  @Option(
      names = "--delay",
      paramLabel = "MS",
      description =
          "With separate hosts: put all but the first behind a slow link with this delay each way."
              + " Needs vde-switch and vde-wirefilter.")
  int delayMs;

  @Option(names = "--service", description = "Turn the external shuffle service on.")
  boolean service;

  void check() {
    if (delayMs < 0 || delayMs > 1000 || (delayMs > 0 && !separateHosts)) {
      throw new IllegalArgumentException(
          "--delay must be from 0 to 1000, and needs --separate-hosts.");
    }
  }

  /** Returns a host for the master and the drivers, and one for each executor. */
  Hosts hosts(int executors) throws IOException, InterruptedException {
    return separateHosts ? Hosts.separate(executors + 1) : Hosts.single();
  }

  /** Puts the executors' hosts behind the slow link, if there is one. */
  void delayLinks(Hosts hosts, int executors, Path folder)
      throws IOException, InterruptedException {
    for (int host = 2; host <= executors && delayMs > 0; host++) {
      hosts.delay(host, delayMs, folder);
    }
  }
}
