package io.busbar.transport.internal;

import static org.assertj.core.api.Assertions.assertThat;

import io.busbar.memory.internal.pool.BufferPool;
import io.busbar.memory.internal.pool.PooledBuffer;
import io.busbar.memory.internal.pool.SharedSlabs;
import io.busbar.memory.internal.pool.SlabSource;
import io.busbar.transport.internal.link.Link;
import io.busbar.transport.internal.shard.FaultInjection;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.SplittableRandom;
import java.util.concurrent.TimeUnit;
import java.util.function.BooleanSupplier;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;

/** Two transports on the link under test, and checks that they leak nothing. */
public abstract class TransportFixture {
  static final long WAIT = TimeUnit.SECONDS.toNanos(30L * TestLinks.PATIENCE);
  static final Duration TIMEOUT = Duration.ofSeconds(2L * TestLinks.PATIENCE);

  final BufferPool pool = new BufferPool(SlabSource.HOST, 1 << 20, Long.MAX_VALUE);
  final BufferPool sharedPool = new BufferPool(new SharedSlabs(), 1 << 20, Long.MAX_VALUE);
  final List<AutoCloseable> toClose = new ArrayList<>();
  final TestClock clock = new TestClock();
  Duration timeout = TIMEOUT;
  Transport a;
  Transport b;
  Mailbox atA;
  Mailbox atB;

  abstract Link newLink() throws IOException;

  /** Matches the path that must have carried the bytes. */
  abstract String path();

  @BeforeEach
  void connect() throws IOException {
    a = newTransport("a");
    b = newTransport("b");
    atA = a.open("test");
    atB = b.open("test");
  }

  @AfterEach
  void nothingLeaks() throws Exception {
    for (AutoCloseable closeable : toClose) {
      closeable.close();
    }
    eventually(() -> pool.leaks().isEmpty() && sharedPool.leaks().isEmpty());
    pool.close();
    sharedPool.close();
  }

  Transport newTransport(String name) throws IOException {
    Transport transport = TestLinks.transport(name, TIMEOUT, clock, List.of(newLink()));
    toClose.add(transport);
    return transport;
  }

  PooledBuffer buffer(long bytes) {
    PooledBuffer buffer = pool.allocate(bytes);
    toClose.add(buffer);
    return buffer;
  }

  PooledBuffer filled(int bytes, long seed) {
    PooledBuffer buffer = buffer(bytes);
    buffer.write(0, pattern(bytes, seed));
    return buffer;
  }

  PooledBuffer shared(int bytes, long seed) {
    PooledBuffer buffer = sharedPool.allocate(bytes);
    toClose.add(buffer);
    buffer.write(0, pattern(bytes, seed));
    return buffer;
  }

  static byte[] pattern(int bytes, long seed) {
    byte[] content = new byte[bytes];
    new SplittableRandom(seed).nextBytes(content);
    return content;
  }

  static void assertHolds(PooledBuffer buffer, int bytes, long seed) {
    byte[] content = new byte[bytes];
    buffer.read(0, content);
    assertThat(Arrays.mismatch(content, pattern(bytes, seed))).as("first wrong byte").isEqualTo(-1);
  }

  /** Waits for each transfer, and throws if one fails or does not end. */
  static void finish(Transfer... transfers) throws IOException {
    for (Transfer transfer : transfers) {
      assertThat(transfer.await(WAIT)).isTrue();
    }
  }

  public static void eventually(BooleanSupplier condition) throws InterruptedException {
    for (long start = System.nanoTime(); !condition.getAsBoolean(); Thread.sleep(5)) {
      assertThat(System.nanoTime() - start).as("time waited for the condition").isLessThan(WAIT);
    }
  }

  /** Speeds up the clock, for a test in which a peer will not answer at all. */
  TestClock.FastForward fastForwardToTimeout() {
    return clock.fastForward(20, a, b);
  }

  OutgoingMessage sendToB(long tag, PooledBuffer payload) {
    return atA.send(b.self(), atB.id(), tag, MessageLabel.NONE, payload);
  }

  /** Sends a message from a to b, and checks its bytes. */
  void exchange(int bytes) throws IOException {
    PooledBuffer target = buffer(bytes);
    finish(sendToB(-1, filled(bytes, 5)), atB.receive(a.self(), -1, target));
    assertHolds(target, bytes, 5);
  }

  /** Returns whether a message gets from a to b. One that fails leaves nothing behind. */
  boolean getsThrough() {
    try (Mailbox inbox = b.open("test")) {
      IncomingMessage receive = inbox.receive(a.self(), 0, buffer(100_000));
      finish(atA.send(b.self(), inbox.id(), 0, MessageLabel.NONE, buffer(100_000)));
      return receive.await(TIMEOUT.toNanos()); // A send that is done may not have arrived.
    } catch (IOException e) {
      return false;
    }
  }

  void reconnect(List<Link> linksOfA, List<Link> linksOfB) throws IOException {
    a = TestLinks.transport("a", timeout, clock, linksOfA);
    b = TestLinks.transport("b", timeout, clock, linksOfB);
    toClose.addAll(List.of(a, b));
    atA = a.open("test");
    atB = b.open("test");
  }

  /** Breaks a's connection to b, as a network would. */
  void cut() {
    cut(a, b);
  }

  static void cut(Transport from, Transport to) {
    FaultInjection.cut(from, to.self());
  }
}
