package io.busbar.transport.internal.link.ucx;

import static org.assertj.core.api.Assertions.assertThat;

import io.busbar.memory.internal.pool.BufferPool;
import io.busbar.memory.internal.pool.PooledBuffer;
import io.busbar.memory.internal.pool.SlabSource;
import io.busbar.transport.internal.link.ProcessLocation;
import org.junit.jupiter.api.Test;

class BufferQuarantineTest {
  private static final long PEER = 7;

  private final BufferPool pool = new BufferPool(SlabSource.HOST, 4096, 4096);
  private final ProcessLocation here = new ProcessLocation("host", "ipc", "net", "pids", 1);
  private final BufferQuarantine quarantine = new BufferQuarantine(here);

  @Test
  void hostMemoryIsFreedAtOnceOnAConnectedTransport() {
    quarantine.watch(PEER, here, false);
    failATransfer();
    assertThat(pool.usedBytes()).isZero();
  }

  @Test
  void hostMemoryIsHeldForARemotePeerOnAConnectionlessTransport() {
    quarantine.watch(
        PEER, new ProcessLocation("other", "ipc", "net", "pids", Integer.MAX_VALUE), true);
    failATransfer();
    assertThat(pool.usedBytes()).isPositive();
    quarantine.close();
    assertThat(pool.usedBytes()).isZero();
  }

  @Test
  void heldMemoryIsFreedOnceThePeerHasEnded() {
    quarantine.watch(
        PEER, new ProcessLocation("host", "ipc", "net", "pids", Integer.MAX_VALUE), true);
    failATransfer();
    assertThat(pool.usedBytes()).isZero();
  }

  private void failATransfer() {
    try (PooledBuffer buffer = pool.allocate(64)) {
      quarantine.onFailed(PEER, buffer);
    }
    quarantine.reclaim();
  }
}
