package io.busbar.transport.internal;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.busbar.memory.MemoryKind;
import io.busbar.memory.internal.cuda.Gpu;
import io.busbar.memory.internal.cuda.TestGpus;
import io.busbar.memory.internal.pool.BufferPool;
import io.busbar.memory.internal.pool.PooledBuffer;
import io.busbar.transport.internal.link.Link;
import io.busbar.transport.internal.link.ProcessLocation;
import io.busbar.transport.internal.link.ucx.UcxLink;
import io.busbar.transport.internal.link.ucx.UcxOptions;
import java.io.File;
import java.io.IOException;
import java.net.InetAddress;
import java.net.NetworkInterface;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.FutureTask;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class UcxTransportTest extends TransportContract {
  @Override
  Link newLink() throws IOException {
    return TestLinks.ucx();
  }

  @Override
  String path() {
    return TestLinks.UCX_PATH;
  }

  @Override
  String oneSidedPath() {
    return TestLinks.ON_VERBS ? path() + TrafficCounters.ONE_SIDED : TrafficCounters.MAPPED;
  }

  @Test
  void deviceAndPinnedSlabsAreRegisteredOnceAndDeviceOnesAsCudaMemory() throws Exception {
    assumeTrue(TestGpus.REAL, "needs a GPU: run bin/busbar test --gpu");
    UcxLink link = TestLinks.ucx();
    reconnect(List.of(newLink()), List.of(link));
    try (Gpu gpu = TestGpus.open()) {
      for (BufferPool to : List.of(gpu.devicePool(), gpu.pinnedPool())) {
        for (int i = 1; i <= 10; i++) {
          try (PooledBuffer target = to.allocate(100_000L * i)) {
            finish(sendToB(i, filled(100_000 * i, i)), atB.receive(a.self(), i, target));
            assertHolds(target, 100_000 * i, i);
            assertThat(link.registrations(target.kind())).isOne();
            assertThat(link.isRegisteredAsCuda(target))
                .isEqualTo(target.kind() == MemoryKind.DEVICE);
          }
        }
      }
    }
  }

  @Test
  void deviceMemoryThatANicRefusesGoesThroughTheHost() throws Exception {
    assumeTrue(TestGpus.REAL, "needs a GPU: run bin/busbar test --gpu");
    UcxLink link = TestLinks.ucx();
    reconnect(List.of(newLink()), List.of(link));
    try (Gpu gpu = TestGpus.open();
        PooledBuffer target = gpu.devicePool().allocate(500_000)) {
      target.slab().markRefusedByNic();
      finish(sendToB(1, filled(500_000, 1)), atB.receive(a.self(), 1, target));
      assertHolds(target, 500_000, 1);
      PooledBuffer back = buffer(500_000);
      finish(
          atB.send(a.self(), atA.id(), 2, MessageLabel.NONE, target, 0, 500_000),
          atA.receive(b.self(), 2, back));
      assertHolds(back, 500_000, 1);
      assertThat(link.registrations(MemoryKind.DEVICE)).isZero();
    }
  }

  @Test
  void workersUseTheSerializedThreadMode() throws IOException {
    UcxLink link = TestLinks.ucx();
    toClose.add(link::close);
    assertThat(link.isSerialized()).isTrue();
  }

  @Test
  void aHelloHasTheAddressOfOneWorkerHoweverManyThereAre() throws IOException {
    UcxLink link = TestLinks.ucx();
    toClose.add(link::close);
    String location = ProcessLocation.ofThisProcess().toString();
    String sixteen =
        IntStream.range(0, 16)
            .mapToObj(worker -> (" " + "w".repeat(5000) + worker).repeat(2))
            .collect(Collectors.joining("", location, ""));
    assertThat(link.addressFor(19, sixteen))
        .isEqualTo(location + (" " + "w".repeat(5000) + 3).repeat(2));
  }

  @Test
  void aSlabIsRegisteredOnce() throws Exception {
    UcxLink link = TestLinks.ucx();
    reconnect(List.of(link), List.of(newLink()));
    exchange(100);
    PooledBuffer payload = buffer(1 << 20);
    PooledBuffer target = buffer(1 << 20);
    long before = link.registrations(MemoryKind.HOST);
    for (int i = 1; i <= 20; i++) {
      finish(
          atA.send(b.self(), atB.id(), i, MessageLabel.NONE, payload, i, 20_000L * i),
          atB.receive(a.self(), i, target));
    }
    assertThat(link.registrations(MemoryKind.HOST)).isEqualTo(before + 1);
  }

  @Test
  void fillerEndpointsAreCreatedInBoundedSteps() throws Exception {
    assumeTrue(!TestLinks.ON_VERBS, "takes too long in an emulator");
    for (int i = 0; i < 100; i++) {
      cut();
    }
    assertThatThrownBy(() -> finish(sendToB(1, buffer(8)))).hasMessageContaining("36 connections");
    try (var ignored = clock.fastForward(4, a, b)) {
      eventually(this::getsThrough);
    }
    exchange(1 << 20);
  }

  @ParameterizedTest
  @EnumSource(names = {"NONE", "RDMA"})
  void withoutItsTcpUcxOpensNoPortAndRefusesOtherHosts(UcxOptions.Network network)
      throws Exception {
    assumeTrue(!TestLinks.ON_VERBS, "needs UCX's TCP");
    Set<String> before = listeningSockets("tcp");
    UcxLink closedToNetwork =
        UcxLink.open(TestLinks.ucxOptions(InetAddress.getLoopbackAddress(), network));
    assertThat(listeningSockets("tcp")).isSubsetOf(before);
    String address = a.self().addresses().get("ucx");
    ProcessLocation here = ProcessLocation.ofThisProcess();
    assertThat(closedToNetwork.whyUnusable(address)).isNull();
    assertThat(closedToNetwork.whyUnusable(address.replace(here.host(), "other")))
        .contains("another host", "trustedNetwork");
    for (String namespace : List.of(here.ipc(), here.network(), here.pids())) {
      assertThat(closedToNetwork.whyUnusable(address.replace(namespace, "other")))
          .contains("other namespaces", "trustedNetwork");
    }
    closedToNetwork.close();

    newTransport("open");
    assertThat(listeningSockets("tcp")).as("with the network").hasSizeGreaterThan(before.size());
  }

  @Test
  void ucxListensOnIpv6IfSparkDoes() throws Exception {
    assumeTrue(!TestLinks.ON_VERBS, "needs UCX's TCP");
    InetAddress loopback = InetAddress.getAllByName("::1")[0];
    assumeTrue(NetworkInterface.getByInetAddress(loopback) != null, "needs IPv6");
    Set<String> before = listeningSockets("tcp6");
    UcxLink link = UcxLink.open(TestLinks.ucxOptions(loopback, UcxOptions.Network.ANY));
    toClose.add(link::close);
    assertThat(listeningSockets("tcp6")).anyMatch(socket -> !before.contains(socket));
  }

  @Test
  void aMillionNullPointerExceptionsLeaveTheJvmAlive() throws Exception {
    assumeTrue(!TestLinks.ON_VERBS, "takes too long in an emulator, and uses no lane");
    // A new thread has a shallow stack, so each exception's stack trace is cheap to record.
    var counting = new FutureTask<>(UcxTransportTest::catchNullPointerExceptions);
    new Thread(counting).start();
    assertThat(counting.get()).isEqualTo(1_000_000);
  }

  @SuppressWarnings("ReturnValueIgnored")
  private static int catchNullPointerExceptions() {
    String[] values = {null, "x"};
    int caught = 0;
    for (int i = 0; i < 2_000_000; i++) {
      try {
        values[i & 1].length();
      } catch (NullPointerException expected) {
        caught++;
      }
    }
    return caught;
  }

  /** Returns the inodes of this process's listening sockets, from "tcp" or "tcp6". */
  private static Set<String> listeningSockets(String table) throws IOException {
    Set<String> own = new HashSet<>();
    for (File descriptor : new File("/proc/self/fd").listFiles()) {
      if (Files.isSymbolicLink(descriptor.toPath())) {
        own.add(Files.readSymbolicLink(descriptor.toPath()).toString());
      }
    }
    return Files.readAllLines(Path.of("/proc/self/net", table)).stream()
        .map(line -> line.strip().split("\\s+", -1))
        .filter(fields -> fields[3].equals("0A") && own.contains("socket:[" + fields[9] + "]"))
        .map(fields -> fields[9])
        .collect(Collectors.toSet());
  }
}
