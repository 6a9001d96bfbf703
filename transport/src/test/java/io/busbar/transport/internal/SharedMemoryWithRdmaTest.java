package io.busbar.transport.internal;

import static org.assertj.core.api.Assertions.assertThat;

import io.busbar.memory.internal.pool.PooledBuffer;
import io.busbar.transport.internal.link.Link;
import io.busbar.transport.internal.link.ucx.RdmaDevices;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledIfEnvironmentVariable;

/** A pair on one host that has both shared memory and an RDMA device. */
@EnabledIfEnvironmentVariable(
    named = "UCX_TLS",
    matches = "rc,sm",
    disabledReason = "run by test --rdma")
class SharedMemoryWithRdmaTest extends TransportFixture {
  private static final Path PACKETS =
      Path.of("/sys/class/infiniband/rxe0/ports/1/hw_counters/sent_pkts");

  @Override
  Link newLink() throws IOException {
    return TestLinks.ucx();
  }

  @Override
  String path() {
    return "ucx/(posix|sysv)";
  }

  @BeforeEach
  void theNicIsUsable() throws IOException {
    assertThat(RdmaDevices.ofThisHost().areUsable()).isTrue();
  }

  @Test
  void messagesTakeSharedMemoryAndAreCountedSo() throws Exception {
    exchange(100);
    long before = packetsSent();
    for (int i = 0; i < 1000; i++) {
      exchange(100);
    }
    assertThat(packetsSent() - before).as("packets, of UCX's own upkeep").isLessThan(500);
    assertThat(a.traffic().byPath("test").keySet()).singleElement().asString().matches(path());
  }

  @Test
  void sharedSlabsAreLeased() throws Exception {
    PooledBuffer target = buffer(500_000);
    finish(sendToB(1, shared(500_000, 1)), atB.receive(a.self(), 1, target));
    assertHolds(target, 500_000, 1);
    assertThat(a.traffic().byPath("test")).isEqualTo(Map.of(TrafficCounters.MAPPED, 500_000L));
  }

  @Test
  void aRegionIsMapped() throws Exception {
    PooledBuffer memory = shared(1008, 1);
    memory.write(1000, new long[] {0});
    MemoryRegion region = atB.expose(a.self(), 0, memory);
    for (int signal = 1; signal <= 2; signal++) {
      finish(
          atA.putAndSignal(b.self(), region.key(), 0, filled(1000, signal), 1000, 1000, signal),
          region.whenSignalled(1000, signal));
      Thread.sleep(500); // For the grant.
    }
    assertHolds(memory, 1000, 2);
    assertThat(a.traffic().byPath("test")).containsEntry(TrafficCounters.MAPPED, 1000L);
  }

  @Test
  void privateMemoryArrivesToo() throws Exception {
    exchange(3 << 20);
  }

  /** The kernel renews the counter at most every 10 ms. */
  private static long packetsSent() throws Exception {
    Thread.sleep(50);
    return Long.parseLong(Files.readString(PACKETS).strip());
  }
}
