package io.busbar.transport.internal;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.busbar.memory.internal.Gpu;
import io.busbar.memory.internal.Pool;
import io.busbar.memory.internal.PooledBuffer;
import io.busbar.memory.internal.TestGpus;
import java.util.Arrays;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** What every link must do: messages, and beyond them shared memory and one-sided operations. */
abstract class TransportContract extends MessageContract {
  /** Returns the path of a put or get on shared slabs, once the peer has granted what it can. */
  abstract String oneSidedPath();

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void aBorrowerReadsSharedMemoryInPlaceWhereItCan(boolean messageFirst) throws Exception {
    int bytes = 300_000;
    PooledBuffer payload = shared(bytes, 1);
    PooledBuffer fallback = filled(bytes, 2);
    Transfer send = messageFirst ? sendToB(1, payload) : null;
    exchange(1);
    Transfer borrow = atB.borrow(a.self(), 1, fallback, 0, bytes);
    send = messageFirst ? send : sendToB(1, payload);
    finish(borrow);

    PooledBuffer seen = buffer(bytes);
    seen.copyFromMemory(0, null, borrow.address(), bytes);
    assertHolds(seen, bytes, 1);
    if (oneSidedPath().equals(Traffic.MAPPED)) {
      assertHolds(fallback, bytes, 2);
      assertThat(send.isDone()).isFalse();
    }
    assertThat(borrow.release()).isTrue();
    finish(send);
    assertThat(send.path())
        .matches(oneSidedPath().equals(Traffic.MAPPED) ? Traffic.MAPPED : path());
  }

  @ParameterizedTest
  @ValueSource(ints = {0, 1, 5000, 3_000_001})
  void putsAndGetsTouchJustTheirRange(int bytes) throws Exception {
    int number = 0;
    for (PooledBuffer memory : List.of(buffer(bytes + 20L), shared(bytes + 20, 0))) {
      byte[] expected = pattern(bytes + 20, 0);
      memory.write(0, expected);
      try (Region region = atB.expose(a.self(), number++, memory)) {
        for (int seed = 1; seed <= 3; seed++) {
          finish(atA.put(b.self(), region.key(), 9, filled(bytes, seed)));
          System.arraycopy(pattern(bytes, seed), 0, expected, 9, bytes);
          assertThat(Arrays.mismatch(bytesOf(memory), expected)).isEqualTo(-1);
          PooledBuffer target = buffer(bytes);
          finish(atA.get(b.self(), region.key(), 9, target));
          assertHolds(target, bytes, seed);
        }
      }
    }
  }

  @Test
  void oneSidedOperationsTakeTheMostDirectPath() throws Exception {
    Region region = atB.expose(a.self(), 1, shared(1000, 0));
    awaitGrant(region);
    Transfer put = atA.put(b.self(), region.key(), 0, filled(1000, 1));
    finish(put);
    PooledBuffer target = buffer(1000);
    finish(atA.get(b.self(), region.key(), 0, target));

    assertHolds(target, 1000, 1);
    assertThat(a.traffic().byPath("test")).containsKey(oneSidedPath());
    if (!oneSidedPath().matches(path())) {
      assertThat(put.path()).isEqualTo(oneSidedPath());
      assertThat(b.traffic().byPath("test").values())
          .as("bytes that the owner sent")
          .allMatch(n -> n == 0);
    }
  }

  @ParameterizedTest
  @ValueSource(ints = {0, 24, 1_000_000})
  void whoeverSeesASignalSeesItsBytes(int bytes) throws Exception {
    PooledBuffer memory = shared(8 + bytes, 0);
    memory.write(0, new long[] {0});
    Region region = atB.expose(a.self(), 1, memory);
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
        awaitGrant(region);
      }
    }
  }

  @Test
  void aPeerReachesOnlyWhatWasExposedToIt() throws Exception {
    PooledBuffer around = shared(3000, 1);
    Region region;
    try (PooledBuffer memory = around.slice(1000, 1000)) {
      region = atB.expose(a.self(), 1, memory);
    }
    awaitGrant(region);
    Mailbox stranger = newTransport("c").open("test");

    for (long offset : new long[] {901, 1000, Long.MAX_VALUE - 50}) {
      assertThatThrownBy(() -> finish(atA.put(b.self(), region.key(), offset, buffer(100))))
          .hasMessageContainingAll("100 bytes", "which has 1,000");
      assertThatThrownBy(() -> finish(atA.get(b.self(), region.key(), offset, buffer(100))))
          .hasMessageContaining("do not fit");
    }
    assertThatThrownBy(() -> finish(atA.put(b.self(), region.key(), 0, buffer(1 << 20))))
        .hasMessageContaining("do not fit");
    assertThatThrownBy(() -> atA.put(b.self(), region.key(), -8, buffer(1)))
        .hasMessageContaining("-8");
    finish(atA.putAndSignal(b.self(), region.key(), 0, buffer(8), 8, 1000, 1));
    assertThatThrownBy(() -> finish(atA.get(b.self(), region.key() + 1, 0, buffer(1))))
        .hasMessageContaining("no such region");
    assertThatThrownBy(() -> finish(stranger.put(b.self(), region.key(), 0, buffer(1))))
        .hasMessageContaining("no such region");
    assertThatThrownBy(() -> finish(stranger.get(b.self(), region.key(), 0, buffer(1))))
        .hasMessageContaining("no such region");
    assertHolds(around, 3000, 1);
  }

  @Test
  void aClosedRegionEndsItsWaitsAndIsFreedOnceThePeerHasLetGo() throws Exception {
    Region region;
    try (PooledBuffer memory = sharedPool.allocate(64)) {
      memory.write(0, new long[] {0});
      region = atB.expose(a.self(), 1, memory);
    }
    awaitGrant(region);
    Transfer wait = region.whenSignalled(0, 1);
    region.close();

    assertThatThrownBy(() -> finish(wait)).hasMessageContaining("closed");
    eventually(() -> sharedPool.usedBytes() == 0);
    assertThatThrownBy(() -> finish(atA.put(b.self(), region.key(), 0, buffer(1))))
        .hasMessageContaining("no such region");
  }

  @Test
  void theWaitForASignalFailsWithItsPeer() throws Exception {
    PooledBuffer memory = shared(8, 0);
    memory.write(0, new long[] {0});
    Region region = atB.expose(a.self(), 1, memory);
    awaitGrant(region);
    a.close();
    assertThatThrownBy(() -> finish(region.whenSignalled(0, 1)))
        .hasMessageContaining("with a failed");
  }

  @ParameterizedTest
  @ValueSource(ints = {100, 700_000})
  void aRegionMayBeOfAnyKindAndOneselfItsPeer(int bytes) throws Exception {
    try (Gpu gpu = TestGpus.open()) {
      List<Pool> pools = List.of(sharedPool, gpu.pinnedPool(), gpu.devicePool());
      int seed = 0;
      for (Transport owner : List.of(a, b)) {
        for (Pool there : pools) {
          for (Pool here : pools) {
            try (Mailbox exposer = owner.open("test");
                var memory = there.allocate(bytes);
                var source = here.allocate(bytes);
                var target = here.allocate(bytes)) {
              long key = exposer.expose(a.self(), 0, memory).key();
              source.write(0, pattern(bytes, ++seed));
              finish(atA.put(owner.self(), key, 0, source));
              finish(atA.get(owner.self(), key, 0, target));
              assertHolds(memory, bytes, seed);
              assertHolds(target, bytes, seed);
            }
          }
        }
      }
    }
  }

  /** A grant follows the first access; a round trip later it has come, even if overtaken. */
  void awaitGrant(Region region) throws Exception {
    finish(atA.get(b.self(), region.key(), 0, buffer(0)));
    Thread.sleep(20);
    finish(atA.get(b.self(), region.key(), 0, buffer(0)));
  }

  private static byte[] bytesOf(PooledBuffer buffer) {
    byte[] bytes = new byte[(int) buffer.length()];
    buffer.read(0, bytes);
    return bytes;
  }
}
