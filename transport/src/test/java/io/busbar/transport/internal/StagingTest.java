package io.busbar.transport.internal;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.busbar.memory.internal.cuda.FakeCudaDriver;
import io.busbar.memory.internal.cuda.Gpu;
import io.busbar.memory.internal.pool.PooledBuffer;
import io.busbar.transport.internal.link.Link;
import io.busbar.transport.internal.link.MessageHeader;
import io.busbar.transport.internal.peer.SendQueue;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Test;

/** The faults of the staged path, with a GPU and a network that fail on request. */
class StagingTest extends TransportFixture {
  private static final int BYTES = 30_000_000;

  private final InProcessNetwork network = new InProcessNetwork(1);
  private final FakeCudaDriver driver = new FakeCudaDriver();
  private final Gpu gpu = new Gpu(driver, Duration.ofSeconds(30));

  @Override
  Link newLink() {
    return network.newLink("in-process");
  }

  @Override
  String path() {
    return "in-process";
  }

  private PooledBuffer onDevice(int bytes) {
    PooledBuffer buffer = gpu.devicePool().allocate(bytes);
    toClose.add(buffer);
    buffer.write(0, pattern(bytes, 1));
    return buffer;
  }

  @Test
  void aReceiveEndsOnlyAfterItsLastChunkIsOnTheGpu() throws Exception {
    FakeCudaDriver slow = new FakeCudaDriver();
    try (PooledBuffer target =
        new Gpu(slow, Duration.ofSeconds(30)).devicePool().allocate(100_000)) {
      slow.stalled = true;
      IncomingMessage receive = atB.receive(a.self(), 1, target);
      OutgoingMessage send = sendToB(1, onDevice(100_000));
      assertThat(receive.await(TimeUnit.MILLISECONDS.toNanos(300))).isFalse();
      assertThat(send.isDone()).isFalse();
      slow.stalled = false;
      finish(receive, send);
      assertHolds(target, 100_000, 1);
    }
  }

  @Test
  void manyMessagesInBothDirectionsShareAFewThreadsAndChunks() throws Exception {
    PooledBuffer payload = onDevice(BYTES / 3);
    List<Transfer> transfers = new ArrayList<>();
    PooledBuffer target = onDevice(BYTES / 3);
    for (int tag = 0; tag < 12; tag++) {
      transfers.add(sendToB(tag, payload));
      transfers.add(atB.send(a.self(), atA.id(), tag, MessageLabel.NONE, payload));
      transfers.add(atA.receive(b.self(), 11 - tag, target));
      transfers.add(atB.receive(a.self(), 11 - tag, target));
    }
    finish(transfers.toArray(Transfer[]::new));
    assertHolds(target, BYTES / 3, 1);
    assertThat(gpu.pinnedPool().usedBytes()).isZero();
  }

  @Test
  void chunksBypassTheCapOnSendsInFlight() throws Exception {
    PooledBuffer target = onDevice(BYTES);
    Transfer first = sendToB(-1, onDevice(BYTES));
    PooledBuffer small = onDevice(100);
    List<OutgoingMessage> others = new ArrayList<>();
    for (int tag = 0; tag < SendQueue.MAX_IN_FLIGHT + 10; tag++) {
      others.add(sendToB(tag, small));
    }
    target.write(0, new byte[BYTES]);
    finish(atB.receive(a.self(), -1, target), first);
    assertHolds(target, BYTES, 1);
    for (int tag = 0; tag < others.size(); tag++) {
      PooledBuffer copy = buffer(100);
      finish(atB.receive(a.self(), tag, copy), others.get(tag));
      assertHolds(copy, 100, 1);
      assertThat(others.get(tag).path()).endsWith(TrafficCounters.STAGED);
    }
  }

  @Test
  void aFailedGpuFailsBothSides() throws Exception {
    OutgoingMessage send = sendToB(1, onDevice(BYTES));
    driver.broken = true;
    IncomingMessage receive = atB.receive(a.self(), 1, buffer(BYTES));
    assertThatThrownBy(() -> finish(send)).hasMessageContaining("ILLEGAL_ADDRESS");
    assertThatThrownBy(() -> finish(receive)).hasMessageContaining("with a failed");
  }

  @Test
  void aCutInTheMiddleFailsBothSidesAndFreesTheChunks() throws Exception {
    PooledBuffer payload = onDevice(BYTES);
    PooledBuffer target = onDevice(BYTES);
    network.drop = header -> header.type == MessageHeader.Type.LEASE && header.tag == 3;
    OutgoingMessage send = sendToB(1, payload);
    IncomingMessage receive = atB.receive(a.self(), 1, target);
    assertThat(receive.await(TimeUnit.MILLISECONDS.toNanos(300))).isFalse();
    cut();
    assertThatThrownBy(() -> finish(send)).hasMessageContaining("cut");
    assertThatThrownBy(() -> finish(receive)).hasMessageContaining("with a failed");
    eventually(() -> gpu.pinnedPool().usedBytes() == 0);
  }

  @Test
  void aMessageToAClosedMailboxIsNotCopied() throws Exception {
    PooledBuffer payload = onDevice(BYTES);
    long copies = gpu.copyTimer().count();
    atB.close();
    finish(sendToB(1, payload));
    assertThat(gpu.copyTimer().count()).isEqualTo(copies);
  }
}
