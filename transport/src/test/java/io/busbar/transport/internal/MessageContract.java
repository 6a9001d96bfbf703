package io.busbar.transport.internal;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.busbar.memory.internal.cuda.FakeCudaDriver;
import io.busbar.memory.internal.cuda.Gpu;
import io.busbar.memory.internal.cuda.TestGpus;
import io.busbar.memory.internal.pool.BufferPool;
import io.busbar.memory.internal.pool.PooledBuffer;
import io.busbar.transport.internal.peer.CreditBudget;
import io.busbar.transport.internal.progress.ProgressWorker;
import io.busbar.transport.internal.shard.FaultInjection;
import io.busbar.transport.internal.shard.ShardedTransport;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Locale;
import java.util.Random;
import java.util.concurrent.TimeUnit;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** What every link must do with messages. */
abstract class MessageContract extends TransportFixture {
  @ParameterizedTest
  @ValueSource(
      ints = {
        0,
        1,
        9000,
        TransportOptions.Thresholds.MAX_EAGER_BYTES,
        TransportOptions.Thresholds.MAX_EAGER_BYTES + 1,
        5_000_003
      })
  void aMessageAndItsReceiveMayComeInEitherOrder(int bytes) throws Exception {
    PooledBuffer first = buffer(bytes + 7L);
    PooledBuffer second = buffer(bytes);
    IncomingMessage early = atB.receive(a.self(), 1, first);
    Transfer unexpected = sendToB(2, filled(bytes, 2));
    finish(atA.send(b.self(), atB.id(), 1, new MessageLabel(3, -4), filled(bytes, 1)), early);
    finish(atB.receive(a.self(), 2, second), unexpected);

    assertThat(early.length()).isEqualTo(bytes);
    assertThat(early.label()).isEqualTo(new MessageLabel(3, -4));
    assertHolds(first, bytes, 1);
    assertHolds(second, bytes, 2);
    assertThat(a.traffic().byPath("test")).hasSize(1).containsValue(2L * bytes);
    assertThat(a.traffic().byPath("test").firstKey()).matches(path());
  }

  @Test
  void aLargeMessageWaitsForItsReceiveLongerThanTheTimeout() throws Exception {
    exchange(10);
    OutgoingMessage send = sendToB(1, filled(1 << 20, 1));
    long start = clock.getAsLong();
    try (var ignored = clock.fastForward(4, a, b)) {
      while (clock.getAsLong() - start < TIMEOUT.toNanos() * 3 / 2) {
        assertThat(send.await(TimeUnit.MILLISECONDS.toNanos(20))).isFalse();
      }
    }
    finish(atB.receive(a.self(), 1, buffer(1 << 20)), send);
  }

  @ParameterizedTest
  @ValueSource(ints = {0, 10_000})
  void aSlowReceiverSlowsItsSenderAndLosesNothing(int bytes) throws Exception {
    int count = 6000;
    PooledBuffer payload = filled(bytes, 1);
    List<OutgoingMessage> sends =
        LongStream.range(0, count).mapToObj(tag -> sendToB(tag, payload)).toList();
    finish(sends.get(0));
    assertThat(sends.get(count - 1).await(TimeUnit.MILLISECONDS.toNanos(300))).isFalse();
    assertThat(sends.stream().filter(Transfer::isDone).count() * Math.max(256, bytes))
        .isLessThanOrEqualTo(CreditBudget.MAX_WINDOW_BYTES);

    PooledBuffer target = buffer(bytes);
    // In batches: this thread polls one side at a time, and each switch can cost a standby period.
    int batch = 50;
    for (int first = 0; first < count; first += batch) {
      finish(
          LongStream.range(first, first + batch)
              .mapToObj(tag -> atB.receive(a.self(), tag, target))
              .toArray(Transfer[]::new));
      finish(sends.subList(first, first + batch).toArray(Transfer[]::new));
    }
    assertHolds(target, bytes, 1);
  }

  @ParameterizedTest
  @ValueSource(ints = {1000, 1_000_000})
  void aReceiveThatIsTooSmallGivesBothSizes(int bytes) throws Exception {
    OutgoingMessage send = sendToB(1, buffer(bytes));
    assertThatThrownBy(() -> finish(atB.receive(a.self(), 1, buffer(999))))
        .hasMessageContainingAll(String.format(Locale.ROOT, "%,d bytes", bytes), "999");
    finish(send);
    exchange(bytes);
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void aMessageMayExceedTwoGibibytes(boolean inSharedMemory) throws Exception {
    assumeTrue(Boolean.getBoolean("busbar.test.slow"), "slow");
    long bytes = (2L << 30) + 12_345;
    try (PooledBuffer payload = (inSharedMemory ? sharedPool : pool).allocate(bytes);
        PooledBuffer target = pool.allocate(bytes)) {
      long[] marks = {0, 1L << 30, Integer.MAX_VALUE - 500L, bytes - 1000};
      for (long mark : marks) {
        payload.write(mark, pattern(1000, mark));
      }
      reconnectWithLongTimeout();
      IncomingMessage receive = atB.receive(a.self(), 1, target);
      finish(sendToB(1, payload), receive);
      assertThat(receive.length()).isEqualTo(bytes);
      for (long mark : marks) {
        try (PooledBuffer piece = target.slice(mark, 1000)) {
          assertHolds(piece, 1000, mark);
        }
      }
    }
  }

  /**
   * Touching gibibytes for the first time can silence a peer for longer than the tests' timeout.
   */
  private void reconnectWithLongTimeout() throws IOException {
    timeout = Duration.ofMinutes(1);
    reconnect(List.of(newLink()), List.of(newLink()));
  }

  @Test
  void sequenceNumbersWrapWithMessagesInFlight() throws Exception {
    PooledBuffer values = filled(300 * 8, 1); // A connection starts 100 below the wrap.
    PooledBuffer target = buffer(values.length());
    for (int i = 0; i < 300; i++) {
      atA.send(b.self(), atB.id(), i, MessageLabel.NONE, values, 8L * i, 8);
    }
    for (int i = 299; i >= 0; i--) {
      finish(atB.receive(a.self(), i, target, 8L * i, 8));
    }
    assertHolds(target, 300 * 8, 1);
    FaultInjection.withSession(
        a, b.self(), session -> assertThat(session.nextSequence()).isNegative());
  }

  @Test
  void sendersAreToldApart() throws Exception {
    Transport c = newTransport("c");
    Transfer fromC = c.open("test").send(b.self(), atB.id(), 1, MessageLabel.NONE, filled(100, 3));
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
        atB.send(a.self(), atA.id(), 1, MessageLabel.NONE, payload),
        atA.receive(b.self(), 1, inA),
        atB.receive(a.self(), 1, inB));
    assertHolds(inA, 200_000, 1);
    assertHolds(inB, 200_000, 1);
  }

  @Test
  void aClosedMailboxFailsItsReceivesAndReleasesItsSenders() throws Exception {
    Transfer unexpected = sendToB(1, buffer(1 << 20));
    exchange(10);
    IncomingMessage receive = atB.receive(a.self(), 2, buffer(1));
    atB.close();
    assertThatThrownBy(() -> finish(receive)).hasMessageContaining("closed");
    assertThatThrownBy(() -> finish(atB.receive(a.self(), 3, buffer(1))))
        .hasMessageContaining("closed");
    finish(unexpected, sendToB(4, buffer(1 << 20)));
  }

  @Test
  void aDeadPeerFailsEverythingOutstandingByName() throws Exception {
    exchange(10);
    IncomingMessage receive = atA.receive(b.self(), 1, buffer(1));
    b.close();
    OutgoingMessage send = sendToB(2, buffer(1 << 20));
    try (var ignored = fastForwardToTimeout()) {
      assertThatThrownBy(() -> finish(receive)).hasMessageContaining("with b failed");
      assertThatThrownBy(() -> finish(send)).hasMessageContaining("with b failed");
    }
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
      cut();
      // The other side may yet notice the cut, and fail what it has outstanding then.
      Thread.sleep(200L * TestLinks.PATIENCE);
    }
    exchange(1 << 20);
    assertThat(a.traffic().byPath("test").firstKey()).matches(path());
  }

  @ParameterizedTest
  @ValueSource(ints = {1, 2, 5})
  void aPeerThatMissedConnectionAttemptsIsReachedByTheNext(int missed) throws Exception {
    exchange(1 << 20);
    ProgressWorker sleeper = FaultInjection.workerOf(b, a.self());
    sleeper.lock();
    try {
      for (int i = 0; i < missed; i++) {
        cut();
        assertThat(sendToB(i, buffer(1 << 20)).await(TimeUnit.MILLISECONDS.toNanos(50))).isFalse();
      }
      cut();
    } finally {
      sleeper.unlock();
    }
    Thread.sleep(200L * TestLinks.PATIENCE);
    exchangeBothWays();
  }

  @Test
  void bothSidesMayBreakTheConnectionInAnyOrder() throws Exception {
    Random random = new Random(1);
    PooledBuffer payload = buffer(100_000);
    for (int step = 0; step < 200; step++) {
      switch (random.nextInt(5)) {
        case 0 -> cut();
        case 1 -> cut(b, a);
        case 2 -> sendToB(step, payload);
        case 3 -> atB.send(a.self(), atA.id(), step, MessageLabel.NONE, payload);
        default -> Thread.sleep(random.nextInt(3));
      }
    }
    cut();
    cut(b, a);
    Thread.sleep(500L * TestLinks.PATIENCE);
    if (!getsThrough()) { // Only the other side may have known the connection to be broken.
      assertThat(getsThrough()).isTrue();
    }
    exchangeBothWays();
  }

  private void exchangeBothWays() throws IOException {
    exchange(1 << 20);
    PooledBuffer target = buffer(1 << 20);
    OutgoingMessage back = atB.send(a.self(), atA.id(), -1, MessageLabel.NONE, filled(1 << 20, 2));
    finish(back, atA.receive(b.self(), -1, target));
    assertHolds(target, 1 << 20, 2);
    assertThat(back.path()).matches(path());
  }

  @ParameterizedTest
  @ValueSource(ints = {100, 700_000})
  void everyPairOfMemoryKindsWorksToAPeerAndToOneself(int bytes) throws Exception {
    try (Gpu gpu = TestGpus.open()) {
      List<BufferPool> pools = List.of(pool, gpu.pinnedPool(), gpu.devicePool());
      long seed = 0;
      for (Transport receiver : List.of(a, b)) {
        Mailbox inbox = receiver.open("test");
        for (BufferPool from : pools) {
          for (BufferPool to : pools) {
            try (var payload = from.allocate(bytes);
                var target = to.allocate(bytes)) {
              payload.write(0, pattern(bytes, ++seed));
              finish(
                  atA.send(receiver.self(), inbox.id(), seed, MessageLabel.NONE, payload),
                  inbox.receive(a.self(), seed, target));
              assertHolds(target, bytes, seed);
            }
          }
        }
      }
      if (gpu.driver() instanceof FakeCudaDriver fake) {
        assertThat(fake.flushes).hasPositiveValue();
      }
      assertThat(a.traffic().byPath("test"))
          .containsEntry(TrafficCounters.SAME_EXECUTOR, 9L * bytes);
    }
  }

  @ParameterizedTest
  @ValueSource(ints = {1, 4 << 20, 21_000_001})
  void deviceMemoryCanBeStagedThroughPinnedChunks(int bytes) throws Exception {
    var staged =
        new TransportOptions(
            "staged",
            TIMEOUT,
            true,
            TestLinks.WORKERS,
            TransportOptions.Thresholds.MEASURED,
            true,
            FallbackListener.LOG_ONLY,
            System::nanoTime);
    try (Gpu gpu = TestGpus.open();
        Transport sender = new ShardedTransport(staged, List.of(newLink()));
        PooledBuffer payload = gpu.devicePool().allocate(bytes)) {
      payload.write(0, pattern(bytes, 1));
      for (BufferPool to : List.of(pool, gpu.devicePool())) {
        try (PooledBuffer target = to.allocate(bytes + 5L)) {
          OutgoingMessage send =
              sender.open("test").send(b.self(), atB.id(), 1, MessageLabel.NONE, payload);
          finish(atB.receive(sender.self(), 1, target), send);
          assertHolds(target, bytes, 1);
          assertThat(send.path()).endsWith(TrafficCounters.STAGED);
        }
      }
      assertThat(gpu.pinnedPool().usedBytes()).isZero();
    }
  }
}
