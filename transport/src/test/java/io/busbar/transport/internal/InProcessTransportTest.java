package io.busbar.transport.internal;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.busbar.memory.internal.pool.PooledBuffer;
import io.busbar.transport.internal.link.Link;
import io.busbar.transport.internal.link.MessageHeader;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The contract, and the faults that only a simulated network can cause on demand. */
class InProcessTransportTest extends TransportContract {
  private final InProcessNetwork network = new InProcessNetwork(1);

  @Override
  Link newLink() {
    return network.newLink("in-process");
  }

  @Override
  String path() {
    return "in-process";
  }

  @Override
  String oneSidedPath() {
    return TrafficCounters.MAPPED;
  }

  @Test
  void aDuplicateIsAnError() throws Exception {
    Transfer other = atB.receive(a.self(), 2, buffer(1));
    network.duplicate = header -> header.type == MessageHeader.Type.DATA;
    sendToB(1, buffer(1));
    assertThatThrownBy(() -> finish(other)).hasMessageContaining("duplicate");
  }

  @Test
  void aStoppedPeersLateWriteCannotCorruptReusedMemory() throws Exception {
    OutgoingMessage send = sendToB(1, filled(1 << 20, 1));
    exchange(10);
    Thread.sleep(100);
    network.hold();
    long usedBefore = pool.usedBytes();
    Transfer receive;
    try (PooledBuffer target = pool.allocate(1 << 20)) {
      receive = atB.receive(a.self(), 1, target);
    }
    try (var ignored = fastForwardToTimeout()) {
      assertThatThrownBy(() -> finish(receive)).hasMessageContaining("silent for 2000 ms");
      assertThatThrownBy(() -> finish(send)).hasMessageContaining("silent");
    }
    assertThat(pool.usedBytes()).isEqualTo(usedBefore + (1 << 20));

    PooledBuffer nextJob = filled(1 << 20, 2);
    network.resume();
    eventually(() -> pool.usedBytes() == usedBefore + (1 << 20));
    assertHolds(nextJob, 1 << 20, 2);
    exchange(1 << 20);
  }

  @Test
  void aSilentLinkFallsBackToTheNextAndLosesNothing() throws Exception {
    InProcessNetwork blocked = new InProcessNetwork(2);
    blocked.drop = header -> true;
    reconnect(
        List.of(blocked.newLink("fast"), newLink()), List.of(blocked.newLink("fast"), newLink()));
    exchange(100);
    assertThat(a.traffic().byPath("test")).containsOnlyKeys("in-process");
  }

  @Test
  void aPairUsesTheFastestLinkThatBothHave() throws Exception {
    reconnect(List.of(network.newLink("fast"), newLink()), List.of(newLink()));
    exchange(100);
    assertThat(a.traffic().byPath("test")).containsOnlyKeys("in-process");
  }

  @Test
  void aPeerFollowsAFallBack() throws Exception {
    reconnect(
        List.of(network.newLink("fast"), newLink()), List.of(network.newLink("fast"), newLink()));
    exchange(100);
    assertThat(b.fallBack(a.self(), "test")).isTrue();
    assertThat(b.fallBack(a.self(), "test")).isFalse();
    finish(atB.send(a.self(), atA.id(), 1, MessageLabel.NONE, buffer(1)));
    finish(atA.receive(b.self(), 1, buffer(1)));
    exchange(50);
    assertThat(a.traffic().byPath("test")).isEqualTo(Map.of("fast", 100L, "in-process", 50L));
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void theWaitForAnAnswerEndsWhenEitherSideGivesUpTheConnection(boolean asker) throws Exception {
    reconnect(
        List.of(network.newLink("fast"), newLink()), List.of(network.newLink("fast"), newLink()));
    exchange(100);
    Transfer answer = atA.receive(b.self(), 1, buffer(1));
    Mailbox bystander = a.open("test");
    Transfer unrelated = bystander.receive(b.self(), 1, buffer(1));
    assertThat(asker ? a.fallBack(b.self(), "test") : b.fallBack(a.self(), "test")).isTrue();
    assertThatThrownBy(() -> finish(answer)).hasMessageContaining("with b failed");
    finish(atB.send(a.self(), bystander.id(), 1, MessageLabel.NONE, buffer(1)), unrelated);
  }

  @Test
  void aStoppedReaderLearnsThatItsLeaseWasRevoked() throws Exception {
    OutgoingMessage send = sendToB(1, shared(100_000, 1));
    IncomingMessage borrow = atB.borrow(a.self(), 1, buffer(100_000), 0, 100_000);
    finish(borrow);
    network.hold();
    try (var ignored = fastForwardToTimeout()) {
      assertThatThrownBy(() -> finish(send)).hasMessageContaining("silent");
    }
    assertThat(borrow.release()).isFalse();
  }

  @Test
  void aLeaseRevokedInTransitFailsItsReceive() throws Exception {
    exchange(1);
    network.hold();
    sendToB(1, shared(100_000, 1));
    cut();
    IncomingMessage receive = atB.receive(a.self(), 1, buffer(100_000));
    network.resume();
    assertThatThrownBy(() -> finish(receive)).hasMessageContaining("revoked its lease");
  }

  @Test
  void memoryThatThePeerCannotMapIsCopied() throws Exception {
    network.tamper = (header, payload) -> header.memory ^= 1L << 40;
    PooledBuffer target = buffer(100_000);
    finish(sendToB(1, shared(100_000, 1)), atB.receive(a.self(), 1, target));
    assertHolds(target, 100_000, 1);
    assertThat(a.traffic().byPath("test")).containsOnlyKeys("in-process");
  }

  @Test
  void aLeaseBeyondItsSegmentIsAnError() throws Exception {
    network.tamper = (header, payload) -> header.offset += 1 << 20;
    IncomingMessage receive = atB.receive(a.self(), 1, buffer(100_000));
    sendToB(1, shared(100_000, 1));
    assertThatThrownBy(() -> finish(receive)).hasMessageContaining("outside its shared memory");
  }

  @Test
  void aRegionThatAStoppedPeerCanWriteIsNotReused() throws Exception {
    MemoryRegion region;
    try (PooledBuffer memory = sharedPool.allocate(64)) {
      memory.write(0, new long[] {0});
      region = atB.expose(a.self(), 1, memory);
    }
    awaitGrant(region);
    network.hold();
    region.close();
    finish(atA.putAndSignal(b.self(), region.key(), 8, buffer(56), 56, 0, 2));
    assertThat(sharedPool.usedBytes()).isEqualTo(64);
    network.resume();
    eventually(() -> sharedPool.usedBytes() == 0);
  }

  @Test
  void aPeerThatExceedsItsCreditIsDisconnected() throws Exception {
    Transfer other = atB.receive(a.self(), -1, buffer(1));
    network.tamper =
        (header, bytes) ->
            header.tag = header.type == MessageHeader.Type.CREDIT ? 1L << 40 : header.tag;
    PooledBuffer payload = buffer(60_000);
    for (int tag = 0; tag < 25; tag++) {

      finish(sendToB(tag, payload));
    }
    assertThatThrownBy(() -> finish(other)).hasMessageContaining("more unexpected messages");
  }

  @Test
  void aMailboxKnowsWhetherAMessageMayHaveBeenLost() throws Exception {
    exchange(1);
    assertThat(atB.mayHaveLostMessages(a.self())).isFalse();
    cut();
    exchange(1);
    assertThat(atB.mayHaveLostMessages(a.self())).isTrue();
    assertThat(b.open("test").mayHaveLostMessages(a.self())).isFalse();
  }

  @Test
  void anInPlaceReaderLearnsThatTheReplyWasRevoked() throws Exception {
    serve(List.of(shared(100_000, 1)), true);
    try (RpcReply reply = replyOf(call(100_000))) {
      assertHolds(reply, 100_000, 1);
      network.hold();
      try (var ignored = fastForwardToTimeout()) {
        eventually(() -> ended.get() == 1);
      }
      assertThatThrownBy(() -> reply.read(0, new byte[1], 0, 1))
          .hasMessageContaining("revoked its lease");
    }
  }

  @Test
  void aReplyThatTheCallerCannotMapIsSent() throws Exception {
    network.tamper =
        (header, payload) -> {
          if (header.type == MessageHeader.Type.LEASED) {
            payload[2 * Integer.BYTES + 2] ^= 1; // In the name of the first range's segment.
          }
        };
    serve(List.of(shared(100_000, 1)), true);
    try (RpcReply reply = replyOf(call(100_000))) {
      assertHolds(reply, 100_000, 1);
    }
    eventually(() -> ended.get() == 1);
    assertThat(b.traffic().byPath("test")).containsOnlyKeys("in-process");
  }

  @Test
  void aReplyThatIsLargerThanItsCallAllowsTakesNoMemory() {
    network.tamper =
        (header, payload) -> header.span += header.type == MessageHeader.Type.PIECE ? 1L << 30 : 0;
    serve(List.of(buffer(100)), true);
    assertThatThrownBy(() -> finish(call(100))).hasMessageContaining("does not fit its call");
    assertThat(pool.usedBytes()).isLessThan(1000);
  }
}
