package io.busbar.transport.internal;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.busbar.memory.internal.FakeCudaDriver;
import io.busbar.memory.internal.Gpu;
import io.busbar.memory.internal.Pool;
import io.busbar.memory.internal.PooledBuffer;
import io.busbar.memory.internal.SlabSource;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.SplittableRandom;
import java.util.concurrent.TimeUnit;
import java.util.function.BooleanSupplier;
import java.util.stream.LongStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** What every link must do under a {@link LinkTransport}. */
abstract class TransportContract {
  static final long WAIT = TimeUnit.SECONDS.toNanos(30);
  static final Duration TIMEOUT = Duration.ofSeconds(2);

  final Pool pool = new Pool(SlabSource.HOST, 1 << 20, Long.MAX_VALUE);
  final List<AutoCloseable> toClose = new ArrayList<>();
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
    eventually(() -> pool.leaks().isEmpty());
    pool.close();
  }

  Transport newTransport(String name) throws IOException {
    Transport transport =
        new LinkTransport(new LinkTransport.Options(name, TIMEOUT, true), List.of(newLink()));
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

  static void finish(Transfer... transfers) throws IOException {
    for (Transfer transfer : transfers) {
      assertThat(transfer.await(WAIT)).isTrue();
    }
  }

  static void eventually(BooleanSupplier condition) throws InterruptedException {
    for (long start = System.nanoTime(); !condition.getAsBoolean(); Thread.sleep(5)) {
      assertThat(System.nanoTime() - start).as("time waited for the condition").isLessThan(WAIT);
    }
  }

  Transfer sendToB(long tag, PooledBuffer payload) {
    return atA.send(b.self(), atB.id(), tag, Label.NONE, payload);
  }

  void exchange(int bytes) throws IOException {
    PooledBuffer target = buffer(bytes);
    finish(sendToB(-1, filled(bytes, 5)), atB.receive(a.self(), -1, target));
    assertHolds(target, bytes, 5);
  }

  @ParameterizedTest
  @ValueSource(ints = {0, 1, 9000, Header.MAX_EAGER_BYTES, Header.MAX_EAGER_BYTES + 1, 5_000_003})
  void aMessageAndItsReceiveMayComeInEitherOrder(int bytes) throws Exception {
    PooledBuffer first = buffer(bytes + 7L);
    PooledBuffer second = buffer(bytes);
    Transfer early = atB.receive(a.self(), 1, first);
    Transfer unclaimed = sendToB(2, filled(bytes, 2));
    finish(atA.send(b.self(), atB.id(), 1, new Label(3, -4), filled(bytes, 1)), early);
    finish(atB.receive(a.self(), 2, second), unclaimed);

    assertThat(early.length()).isEqualTo(bytes);
    assertThat(early.label()).isEqualTo(new Label(3, -4));
    assertHolds(first, bytes, 1);
    assertHolds(second, bytes, 2);
    assertThat(a.traffic().byPath("test")).hasSize(1).containsValue(2L * bytes);
    assertThat(a.traffic().byPath("test").firstKey()).matches(path());
  }

  @Test
  void aLargeMessageWaitsForItsReceiveLongerThanTheTimeout() throws Exception {
    Transfer send = sendToB(1, filled(1 << 20, 1));
    assertThat(send.await(TIMEOUT.toNanos() * 3 / 2)).isFalse();
    finish(atB.receive(a.self(), 1, buffer(1 << 20)), send);
  }

  @ParameterizedTest
  @ValueSource(ints = {0, 10_000})
  void aSlowReceiverSlowsItsSenderAndLosesNothing(int bytes) throws Exception {
    int count = 6000;
    PooledBuffer payload = filled(bytes, 1);
    List<Transfer> sends =
        LongStream.range(0, count).mapToObj(tag -> sendToB(tag, payload)).toList();
    finish(sends.get(0));
    assertThat(sends.get(count - 1).await(TimeUnit.MILLISECONDS.toNanos(300))).isFalse();
    assertThat(sends.stream().filter(Transfer::isDone).count() * Math.max(256, bytes))
        .isLessThanOrEqualTo(Route.EAGER_WINDOW_BYTES);

    PooledBuffer target = buffer(bytes);
    for (int tag = 0; tag < count; tag++) {
      finish(atB.receive(a.self(), tag, target), sends.get(tag));
    }
    assertHolds(target, bytes, 1);
  }

  @ParameterizedTest
  @ValueSource(ints = {1000, 1_000_000})
  void aReceiveThatIsTooSmallGivesBothSizes(int bytes) throws Exception {
    Transfer send = sendToB(1, buffer(bytes));
    assertThatThrownBy(() -> finish(atB.receive(a.self(), 1, buffer(999))))
        .hasMessageContainingAll(String.format(Locale.ROOT, "%,d bytes", bytes), "999");
    finish(send);
    exchange(bytes);
  }

  @Test
  void sendersAreToldApart() throws Exception {
    Transport c = newTransport("c");
    Transfer fromC = c.open("test").send(b.self(), atB.id(), 1, Label.NONE, filled(100, 3));
    PooledBuffer first = buffer(100);
    PooledBuffer second = buffer(100);
    finish(
        fromC,
        sendToB(1, filled(100, 1)),
        atB.receive(a.self(), 1, first),
        atB.receive(c.self(), 1, second));
    assertHolds(first, 100, 1);
    assertHolds(second, 100, 3);
  }

  @Test
  void bothSidesMayConnectAtOnce() throws Exception {
    PooledBuffer payload = filled(200_000, 1);
    PooledBuffer inA = buffer(200_000);
    PooledBuffer inB = buffer(200_000);
    finish(
        sendToB(1, payload),
        atB.send(a.self(), atA.id(), 1, Label.NONE, payload),
        atA.receive(b.self(), 1, inA),
        atB.receive(a.self(), 1, inB));
    assertHolds(inA, 200_000, 1);
    assertHolds(inB, 200_000, 1);
  }

  @Test
  void aServiceAnswersAPeerThatItDidNotKnow() throws Exception {
    PooledBuffer answer = filled(300_000, 9);
    Mailbox replies = b.open("test");
    b.serve(
        7, "test", (from, request) -> replies.send(from, atA.id(), request[0], Label.NONE, answer));
    PooledBuffer question = buffer(1);
    question.write(0, new byte[] {42});
    PooledBuffer target = buffer(300_000);
    finish(atA.send(b.self(), 7, 0, Label.NONE, question), atA.receive(b.self(), 42, target));
    assertHolds(target, 300_000, 9);
  }

  @Test
  void aClosedMailboxFailsItsReceivesAndReleasesItsSenders() throws Exception {
    Transfer unclaimed = sendToB(1, buffer(1 << 20));
    exchange(10);
    Transfer receive = atB.receive(a.self(), 2, buffer(1));
    atB.close();
    assertThatThrownBy(() -> finish(receive)).hasMessageContaining("closed");
    assertThatThrownBy(() -> finish(atB.receive(a.self(), 3, buffer(1))))
        .hasMessageContaining("closed");
    finish(unclaimed, sendToB(4, buffer(1 << 20)));
  }

  @Test
  void aDeadPeerFailsEverythingOutstandingByName() throws Exception {
    exchange(10);
    Transfer receive = atA.receive(b.self(), 1, buffer(1));
    b.close();
    Transfer send = sendToB(2, buffer(1 << 20));
    assertThatThrownBy(() -> finish(receive)).hasMessageContaining("with b failed");
    assertThatThrownBy(() -> finish(send)).hasMessageContaining("with b failed");
  }

  @Test
  void aClosedTransportRefusesNewWork() {
    a.close();
    assertThatThrownBy(() -> finish(sendToB(1, buffer(1)))).hasMessageContaining("stopped");
    assertThatThrownBy(() -> finish(a.open("test").receive(b.self(), 1, buffer(1))))
        .hasMessageContaining("stopped");
  }

  @Test
  void theNextTransferAfterAFailureReconnects() throws Exception {
    for (int round = 0; round < 3; round++) {
      exchange(1 << 20);
      LinkTransport broken = (LinkTransport) a;
      broken
          .progress()
          .locked(() -> broken.routeTo(b.self()).session().fail(new IOException("cut")));
      // The other side may yet notice the cut, and fail what it has outstanding then.
      Thread.sleep(200);
    }
    exchange(1 << 20);
    assertThat(a.traffic().byPath("test").firstKey()).matches(path());
  }

  @ParameterizedTest
  @ValueSource(ints = {100, 700_000})
  void everyPairOfMemoryKindsWorksToAPeerAndToOneself(int bytes) throws Exception {
    FakeCudaDriver driver = new FakeCudaDriver();
    try (Gpu gpu = new Gpu(driver, TIMEOUT)) {
      List<Pool> pools = List.of(pool, gpu.pinnedPool(), gpu.devicePool());
      long seed = 0;
      for (Transport receiver : List.of(a, b)) {
        Mailbox inbox = receiver.open("test");
        for (Pool from : pools) {
          for (Pool to : pools) {
            try (var payload = from.allocate(bytes);
                var target = to.allocate(bytes)) {
              payload.write(0, pattern(bytes, ++seed));
              finish(
                  atA.send(receiver.self(), inbox.id(), seed, Label.NONE, payload),
                  inbox.receive(a.self(), seed, target));
              assertHolds(target, bytes, seed);
            }
          }
        }
      }
      assertThat(driver.flushes).hasPositiveValue();
      assertThat(a.traffic().byPath("test")).containsEntry(Traffic.SAME_EXECUTOR, 9L * bytes);
    }
  }
}
