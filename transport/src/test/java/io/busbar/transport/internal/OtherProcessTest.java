package io.busbar.transport.internal;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.busbar.memory.internal.cuda.TestGpus;
import io.busbar.memory.internal.pool.BufferPool;
import io.busbar.memory.internal.pool.PooledBuffer;
import java.io.BufferedReader;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Base64;
import java.util.Set;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * Behaviour that needs a peer in another process on this host: signals, kills, and leaks of OS
 * resources.
 */
class OtherProcessTest {
  @TempDir Path temporary;
  private Process process;
  private BufferedReader output;
  private Peer other;
  private EchoPeer self;

  private void start(String link) throws IOException {
    self = new EchoPeer(link, "127.0.0.1", Duration.ofSeconds(4));
    process =
        new ProcessBuilder(
                ProcessHandle.current().info().command().orElseThrow(),
                "-Xmx256m",
                "-XX:+UseSerialGC",
                "-XX:TieredStopAtLevel=1",
                "-Djava.io.tmpdir=" + temporary,
                "-Dbusbar.test.ucxHome=" + System.getProperty("busbar.test.ucxHome"),
                "-Dbusbar.test.gpu=" + TestGpus.REAL,
                "-cp",
                System.getProperty("java.class.path"),
                EchoPeer.class.getName(),
                link,
                "127.0.0.1",
                "4")
            .redirectError(ProcessBuilder.Redirect.DISCARD)
            .start();
    output = process.inputReader(StandardCharsets.UTF_8);
    other = EchoPeer.decode(output.readLine());
  }

  @AfterEach
  void stop() throws InterruptedException {
    if (process != null) {
      process.destroyForcibly();
      self.close();
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"ucx", "netty"})
  void everyPairOfMemoryKindsWorksAndACleanStopLeavesNothing(String link) throws Exception {
    start(link);
    for (int here = 0; here < self.pools.size(); here++) {
      for (int there = 0; there < self.pools.size(); there++) {
        self.echo(other, here, there);
      }
    }
    Set<String> paths = self.transport.traffic().byPath("test").keySet();
    if (link.equals("netty")) {
      assertThat(paths).containsExactly("netty", "netty" + TrafficCounters.STAGED);
    } else {
      assertThat(paths)
          .contains(
              TrafficCounters.MAPPED,
              TestGpus.REAL ? "ucx/cuda_ipc" : TrafficCounters.MAPPED + TrafficCounters.STAGED)
          .anyMatch(path -> path.matches(TestLinks.UCX_PATH));
    }

    if (!TestGpus.REAL) { // CUDA keeps a socket and threads of its own.
      process.getOutputStream().close();
      assertThat(output.readLine()).isEqualTo("left: []");
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"ucx", "netty"})
  void aStoppedPeerFailsItsTransfersAndIsReachedAgainOnceItResumes(String link) throws Exception {
    start(link);
    self.echo(other, 1, 1);
    stopTheOther();
    try (var ignored = self.clock.fastForward(20, self.transport)) {
      assertThatThrownBy(() -> self.echo(other, 1, 1)).hasMessageContaining("silent for 4000 ms");
    }
    signal("-CONT");
    // The peer may still notice the broken connection, and fail its outstanding transfers.
    Thread.sleep(1000);
    self.echo(other, 1, 1);
  }

  @Test
  void aKilledPeerLeavesNoFileAndNoSharedMemory() throws Exception {
    start("ucx");
    self.echo(other, 1, 1);
    assertThat(segmentsMadeByTheOther()).isPositive();
    process.destroyForcibly().waitFor();
    assertThatThrownBy(() -> self.echo(other, 1, 1)).hasMessageContaining("failed");
    self.transport.close();

    assertThat(temporary).isEmptyDirectory();
    assertThat(segmentsMadeByTheOther()).isZero();
  }

  @Test
  void aGrantedRegionIsKeptForAStoppedPeerAndFreedOnceItHasEnded() throws Exception {
    start("ucx");
    BufferPool shared = self.pools.get(1);
    try (Mailbox mailbox = self.transport.open("test");
        PooledBuffer memory = shared.allocate(4096)) {
      long key = mailbox.expose(other, 0, memory).key();
      String name = Base64.getEncoder().encodeToString(self.transport.self().encode());
      process.outputWriter(StandardCharsets.UTF_8).append("put " + name + " " + key + "\n").flush();
      assertThat(output.readLine()).contains(TrafficCounters.MAPPED);
      stopTheOther();
    }
    try (var ignored = self.clock.fastForward(20, self.transport)) {
      assertThatThrownBy(() -> self.echo(other, 0, 0)).hasMessageContaining("silent");
    }
    assertKeptUntilTheOtherHasEnded(shared);
  }

  @Test
  void deviceMemoryThatAStoppedPeerMayReadIsKeptUntilItHasEnded() throws Exception {
    assumeTrue(TestGpus.REAL, "needs a GPU: run bin/busbar test --gpu");
    start("ucx");
    self.echo(other, 3, 3);
    assertThat(self.transport.traffic().byPath("test")).containsKey("ucx/cuda_ipc");
    stopTheOther();
    BufferPool device = self.pools.get(3);
    try (Mailbox mailbox = self.transport.open("test");
        PooledBuffer payload = device.allocate(3_000_000)) {
      OutgoingMessage send = mailbox.send(other, 1, 0, MessageLabel.NONE, payload);
      assertThatThrownBy(() -> TransportFixture.finish(send)).hasMessageContaining("silent");
    }
    assertKeptUntilTheOtherHasEnded(device);
  }

  private void assertKeptUntilTheOtherHasEnded(BufferPool pool) throws InterruptedException {
    Thread.sleep(300);
    assertThat(pool.usedBytes()).isPositive();
    process.destroyForcibly().waitFor();
    TransportFixture.eventually(() -> pool.usedBytes() == 0);
  }

  private long segmentsMadeByTheOther() throws IOException {
    return Files.readAllLines(Path.of("/proc/sysvipc/shm")).stream()
        .filter(line -> line.strip().split("\\s+", -1)[4].equals(String.valueOf(process.pid())))
        .count();
  }

  /** A signal is only queued when kill returns, so a thread may still answer a message. */
  private void stopTheOther() throws Exception {
    signal("-STOP");
    TransportFixture.eventually(this::areAllThreadsStopped);
  }

  private boolean areAllThreadsStopped() {
    try (Stream<Path> threads = Files.list(Path.of("/proc/" + process.pid() + "/task"))) {
      for (Path thread : threads.toList()) {
        if (!Files.readString(thread.resolve("status")).contains("State:\tT")) {
          return false;
        }
      }
      return true;
    } catch (IOException threadHasEnded) {
      return false;
    }
  }

  private void signal(String name) throws Exception {
    assertThat(
            new ProcessBuilder("sh", "-c", "kill " + name + " " + process.pid()).start().waitFor())
        .isZero();
  }
}
