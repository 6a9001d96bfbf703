package io.busbar.transport.internal;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.sun.management.UnixOperatingSystemMXBean;
import io.busbar.memory.internal.pool.PooledBuffer;
import io.busbar.transport.internal.link.Link;
import io.busbar.transport.internal.link.netty.NettyLink;
import io.busbar.transport.internal.link.netty.NettyOptions;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Sockets that have been taken from Netty, in each of Spark's I/O modes. */
class PolledSocketsTest extends TransportFixture {
  private static final int TAG = 7;

  @Override
  Link newLink() {
    return TestLinks.netty("127.0.0.1");
  }

  @Override
  String path() {
    return TrafficCounters.POLLED;
  }

  @ParameterizedTest
  @ValueSource(strings = {"NIO", "EPOLL"})
  void bytesGoBothWaysAfterAuthenticationAndOutliveTheirSender(String mode) throws Exception {
    reconnect(List.of(link(mode, "sesame")), List.of(link(mode, "sesame")));
    PolledSocket out = atA.sockets().connect(b.self(), atB.id(), TAG);
    PolledSocket in = atB.sockets().accept(a.self(), TAG);
    PooledBuffer target = buffer(10_000_000);
    move(in, filled(10_000_000, 1), out, target);
    assertHolds(target, 10_000_000, 1);

    assertThat(out.write(filled(100, 2).address(), 100)).isEqualTo(100);
    atA.close();
    move(out, buffer(0), in, buffer(100));
    assertEnds(in, "closed");
  }

  @Test
  void aConnectionWaitsForItsAccept() throws Exception {
    PolledSocket out = atA.sockets().connect(b.self(), atB.id(), TAG);
    move(out, filled(100, 1), out, buffer(0));
    PooledBuffer target = buffer(100);
    move(out, buffer(0), atB.sockets().accept(a.self(), TAG), target);
    assertHolds(target, 100, 1);
  }

  @Test
  void aPeerWithoutTheSecretGetsNoSocket() throws Exception {
    Transport stranger = a;
    reconnect(List.of(link("NIO", "barley")), List.of(link("NIO", "sesame")));
    for (Transport caller : List.of(stranger, a)) {
      PolledSocket in = atB.sockets().accept(caller.self(), TAG);
      PolledSocket out = caller.open("test").sockets().connect(b.self(), atB.id(), TAG);
      if (caller == a) {
        assertEnds(out, "DIGEST-MD5");
      } else {
        Thread.sleep(300); // Spark drops the greeting, and leaves the connection open.
      }
      assertThat(in.write(buffer(1).address(), 1)).isZero();
    }
  }

  @Test
  void aClosedMailboxAndAnotherProcessOnThePortRefuse() throws Exception {
    var formerOwner = new Peer(b.self().id() + 1, "a dead executor", b.self().addresses());
    assertEnds(atA.sockets().connect(formerOwner, atB.id(), TAG), "closed");
    atB.close();
    assertEnds(atA.sockets().connect(b.self(), atB.id(), TAG), "closed");
  }

  @Test
  void aPairUsesSocketsOnlyIfNeitherHasAFasterLink() throws Exception {
    assertThat(atA.sockets().reach(b.self())).isTrue();
    assertThat(atA.sockets().reach(a.self())).isFalse();
    var options =
        new NettyOptions(TestLinks.CONF, "127.0.0.1", "127.0.0.1", 0, 0, List.of(), List.of());
    reconnect(List.of(newLink()), List.of(new NettyLink(options, null, false)));
    assertThat(atA.sockets().reach(b.self())).isFalse();
    assertThat(atB.sockets()).isNull();
  }

  @ParameterizedTest
  @ValueSource(strings = {"NIO", "EPOLL"})
  void closedMailboxesLeaveNoDescriptor(String mode) throws Exception {
    reconnect(List.of(link(mode, "sesame")), List.of(link(mode, "sesame")));
    var system = (UnixOperatingSystemMXBean) ManagementFactory.getOperatingSystemMXBean();
    int pairs = 40;
    long before = system.getOpenFileDescriptorCount();
    for (int i = 0; i < pairs; i++) {
      try (Mailbox outbox = a.open("test");
          Mailbox inbox = b.open("test")) {
        PolledSocket out = outbox.sockets().connect(b.self(), inbox.id(), TAG);
        move(out, buffer(i % 2), inbox.sockets().accept(a.self(), TAG), buffer(i % 2));
      }
    }
    eventually(() -> system.getOpenFileDescriptorCount() < before + pairs / 4);
  }

  /** Writes all of one buffer, and fills the other. */
  static void move(
      PolledSocket writer, PooledBuffer source, PolledSocket reader, PooledBuffer target)
      throws IOException {
    long start = System.nanoTime();
    int written = 0;
    int read = 0;
    while (written < source.length() || read < target.length()) {
      assertThat(System.nanoTime() - start).isLessThan(WAIT);
      if (written < source.length()) {
        written += writer.write(source.address() + written, (int) source.length() - written);
      }
      if (read < target.length()) {
        read += reader.read(target.address() + read, (int) target.length() - read);
      }
    }
  }

  private void assertEnds(PolledSocket socket, String reason) {
    assertThatThrownBy(() -> move(socket, buffer(0), socket, buffer(1)))
        .isInstanceOf(IOException.class)
        .hasMessageContaining(reason);
  }

  private static Link link(String mode, String secret) {
    return TestLinks.authenticated(Map.of("spark.shuffle.io.mode", mode), secret);
  }
}
