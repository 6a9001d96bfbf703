package io.busbar.transport.internal;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.busbar.memory.internal.cuda.Gpu;
import io.busbar.memory.internal.cuda.TestGpus;
import io.busbar.memory.internal.pool.BufferPool;
import io.busbar.memory.internal.pool.PooledBuffer;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Arrays;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** What every link must do: messages and calls, and beyond them shared memory and regions. */
abstract class TransportContract extends RpcContract {
  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void aBorrowerReadsSharedMemoryInPlaceWhereItCan(boolean messageFirst) throws Exception {
    int bytes = 300_000;
    PooledBuffer payload = shared(bytes, 1);
    PooledBuffer fallback = filled(bytes, 2);
    OutgoingMessage send = messageFirst ? sendToB(1, payload) : null;
    exchange(1);
    IncomingMessage borrow = atB.borrow(a.self(), 1, fallback, 0, bytes);
    send = messageFirst ? send : sendToB(1, payload);
    finish(borrow);

    PooledBuffer seen = buffer(bytes);
    seen.copyFromMemory(0, null, borrow.address(), bytes);
    assertHolds(seen, bytes, 1);
    if (maps()) {
      assertHolds(fallback, bytes, 2);
      assertThat(send.isDone()).isFalse();
    }
    assertThat(borrow.release()).isTrue();
    finish(send);
    assertThat(send.path()).matches(maps() ? oneSidedPath() : path());
  }

  @ParameterizedTest
  @ValueSource(ints = {0, 1, 5000, 3_000_001})
  void aPutWritesOnlyItsRangeInEveryKindOfHostMemory(int bytes) throws Exception {
    try (Gpu gpu = TestGpus.open()) {
      for (Transport owner : List.of(a, b)) {
        for (BufferPool there : List.of(pool, sharedPool, gpu.pinnedPool())) {
          try (Mailbox exposer = owner.open("test");
              PooledBuffer memory = there.allocate(bytes + 20L)) {
            ByteBuffer expected = ByteBuffer.wrap(pattern(bytes + 20, 0)).putLong(0, 0);
            memory.write(0, expected.order(ByteOrder.nativeOrder()).array());
            MemoryRegion region = exposer.expose(a.self(), 0, memory);
            for (int seed = 1; seed <= 3; seed++) {
              finish(
                  atA.putAndSignal(
                      owner.self(), region.key(), 9, filled(bytes, seed), bytes, 0, seed),
                  region.whenSignalled(0, seed));
              expected.putLong(0, seed).put(9, pattern(bytes, seed));
              assertThat(Arrays.mismatch(bytesOf(memory), expected.array())).isEqualTo(-1);
            }
          }
        }
      }
    }
  }

  @Test
  void aPutTakesTheMostDirectPath() throws Exception {
    PooledBuffer memory = signalled(1008);
    MemoryRegion region = atB.expose(a.self(), 1, memory);
    awaitGrant(region);
    OutgoingMessage put = atA.putAndSignal(b.self(), region.key(), 8, filled(1000, 1), 1000, 0, 2);
    finish(put, region.whenSignalled(0, 2));
    assertThat(put.path()).matches(maps() ? oneSidedPath() : path());
  }

  @ParameterizedTest
  @ValueSource(ints = {0, 24, 1_000_000})
  void whoeverSeesASignalSeesItsBytes(int bytes) throws Exception {
    PooledBuffer memory = signalled(8 + bytes);
    MemoryRegion region = atB.expose(a.self(), 1, memory);
    try (PooledBuffer data = memory.slice(8, bytes)) {
      for (int round = 1; round <= 12; round++) {
        Transfer asleep = round % 2 == 0 ? region.whenSignalled(0, round) : null;
        assertThat(region.signal(0)).isEqualTo(round - 1);
        Transfer put =
            atA.putAndSignal(b.self(), region.key(), 8, filled(bytes, round), bytes, 0, round);
        if (asleep != null || !region.pollSignal(0, round)) {
          finish(asleep != null ? asleep : region.whenSignalled(0, round));
        }
        assertHolds(data, bytes, round);
        finish(put);
        Thread.sleep(round == 2 ? 20 : 0); // From then on, the grant has come.
      }
    }
  }

  @Test
  void aPeerReachesOnlyWhatWasExposedToIt() throws Exception {
    PooledBuffer around = shared(3000, 1);
    around.write(1000, new long[] {0});
    MemoryRegion region;
    try (PooledBuffer memory = around.slice(1000, 1000)) {
      region = atB.expose(a.self(), 1, memory);
    }
    awaitGrant(region);
    byte[] before = bytesOf(around);
    long key = region.key();
    PooledBuffer source = filled(1 << 20, 2);

    for (long offset : new long[] {901, 1000, Long.MAX_VALUE - 50}) {
      finish(atA.putAndSignal(b.self(), key, offset, source, 100, 0, 2));
    }
    finish(
        atA.putAndSignal(b.self(), key, 8, source, 1 << 20, 0, 2),
        atA.putAndSignal(b.self(), key, 8, source, 8, 1000, 2),
        atA.putAndSignal(b.self(), key + 1, 8, source, 8, 0, 2),
        newTransport("c").open("test").putAndSignal(b.self(), key, 8, source, 8, 0, 2));
    assertThatThrownBy(() -> atA.putAndSignal(b.self(), key, -8, source, 1, 0, 2))
        .hasMessageContaining("-8");
    Thread.sleep(100L * TestLinks.PATIENCE);
    assertThat(bytesOf(around)).isEqualTo(before);
  }

  @Test
  void deviceMemoryIsRefusedAsARegion() {
    try (Gpu gpu = TestGpus.open();
        PooledBuffer memory = gpu.devicePool().allocate(8)) {
      assertThatThrownBy(() -> atB.expose(a.self(), 1, memory)).hasMessageContaining("host memory");
    }
  }

  @Test
  void aClosedRegionFailsItsWaitsAndIsFreedOnceThePeerReleasesIt() throws Exception {
    MemoryRegion region;
    try (PooledBuffer memory = sharedPool.allocate(64)) {
      memory.write(0, new long[] {0});
      region = atB.expose(a.self(), 1, memory);
    }
    awaitGrant(region);
    Transfer wait = region.whenSignalled(0, 2);
    region.close();

    assertThatThrownBy(() -> finish(wait)).hasMessageContaining("closed");
    eventually(() -> sharedPool.usedBytes() == 0);
  }

  @Test
  void theWaitForASignalFailsWithItsPeer() throws Exception {
    MemoryRegion region = atB.expose(a.self(), 1, signalled(8));
    awaitGrant(region);
    a.close();
    try (var ignored = fastForwardToTimeout()) {
      assertThatThrownBy(() -> finish(region.whenSignalled(0, 2)))
          .hasMessageContaining("with a failed");
    }
  }

  /**
   * Puts 1 into the signal at offset 0, and waits briefly for the GRANT that answers a first put.
   */
  void awaitGrant(MemoryRegion region) throws Exception {
    finish(
        atA.putAndSignal(b.self(), region.key(), 0, buffer(0), 0, 0, 1),
        region.whenSignalled(0, 1));
    Thread.sleep(50);
  }

  /** Returns shared memory that starts with a signal. */
  private PooledBuffer signalled(int bytes) {
    PooledBuffer memory = shared(bytes, 0);
    memory.write(0, new long[] {0});
    return memory;
  }

  private boolean maps() {
    return oneSidedPath().endsWith("/mapped");
  }

  private static byte[] bytesOf(PooledBuffer buffer) {
    byte[] bytes = new byte[(int) buffer.length()];
    buffer.read(0, bytes);
    return bytes;
  }
}
