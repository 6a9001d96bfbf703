package io.busbar.transport.internal;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.busbar.transport.internal.ucx.UcxLibrary;
import io.busbar.transport.internal.ucx.UcxLink;
import io.busbar.transport.internal.ucx.UcxOptions;
import java.io.File;
import java.io.IOException;
import java.net.InetAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashSet;
import java.util.Set;
import java.util.stream.Collectors;
import org.junit.jupiter.api.Test;

class UcxTransportTest extends TransportContract {
  @Override
  Link newLink() throws IOException {
    return UcxLink.open(options(true));
  }

  @Override
  String path() {
    return "ucx/(posix|sysv)";
  }

  static UcxOptions options(boolean network) {
    Path home = Path.of(System.getProperty("busbar.test.ucxHome"));
    var options =
        new UcxOptions(
            Files.exists(home) ? home : null, InetAddress.getLoopbackAddress(), network, null);
    assumeTrue(
        Files.exists(home) || catchThrowable(() -> UcxLibrary.load(null)) == null,
        "needs UCX: run bin/busbar setup");
    return options;
  }

  @Test
  void withoutTheNetworkUcxOpensNoPortAndRefusesOtherHosts() throws Exception {
    Set<String> before = listeningSockets();
    UcxLink closedToNetwork = UcxLink.open(options(false));
    assertThat(listeningSockets()).isSubsetOf(before);
    assertThat(closedToNetwork.objection(a.self().addresses().get("ucx"))).isNull();
    assertThat(closedToNetwork.objection("other-host AAAA")).contains("trustedNetwork");
    closedToNetwork.close();

    newTransport("open");
    assertThat(listeningSockets()).as("with the network").hasSizeGreaterThan(before.size());
  }

  @Test
  @SuppressWarnings("ReturnValueIgnored")
  void aMillionNullPointerExceptionsLeaveTheJvmAlive() {
    String[] values = {null, "x"};
    int caught = 0;
    for (int i = 0; i < 2_000_000; i++) {
      try {
        values[i & 1].length();
      } catch (NullPointerException expected) {
        caught++;
      }
    }
    assertThat(caught).isEqualTo(1_000_000);
  }

  /** Returns the inodes of this process's listening TCP sockets. */
  private static Set<String> listeningSockets() throws IOException {
    Set<String> own = new HashSet<>();
    for (File descriptor : new File("/proc/self/fd").listFiles()) {

      if (Files.isSymbolicLink(descriptor.toPath())) {
        own.add(Files.readSymbolicLink(descriptor.toPath()).toString());
      }
    }
    return Files.readAllLines(Path.of("/proc/self/net/tcp")).stream()
        .map(line -> line.strip().split("\\s+", -1))
        .filter(fields -> fields[3].equals("0A") && own.contains("socket:[" + fields[9] + "]"))
        .map(fields -> fields[9])
        .collect(Collectors.toSet());
  }
}
