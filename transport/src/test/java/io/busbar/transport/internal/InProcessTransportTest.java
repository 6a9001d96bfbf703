package io.busbar.transport.internal;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.busbar.memory.internal.PooledBuffer;
import java.io.IOException;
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

  @Test
  void aDuplicateIsAnError() throws Exception {
    Transfer other = atB.receive(a.self(), 2, buffer(1));
    network.duplicate = header -> header.type() == Header.Type.DATA;
    sendToB(1, buffer(1));
    assertThatThrownBy(() -> finish(other)).hasMessageContaining("duplicate");
  }

  @Test
  void aStoppedPeersLateWriteLandsInMemoryThatNobodyElseHas() throws Exception {
    Transfer send = sendToB(1, filled(1 << 20, 1));
    exchange(10);
    Thread.sleep(100);
    network.hold();
    long usedBefore = pool.usedBytes();
    Transfer receive;
    try (PooledBuffer target = pool.allocate(1 << 20)) {
      receive = atB.receive(a.self(), 1, target);
    }
    assertThatThrownBy(() -> finish(receive)).hasMessageContaining("silent for 2000 ms");
    assertThatThrownBy(() -> finish(send)).hasMessageContaining("silent");
    assertThat(pool.usedBytes()).isEqualTo(usedBefore + (1 << 20));

    PooledBuffer nextJob = filled(1 << 20, 2);
    network.resume();
    eventually(() -> pool.usedBytes() == usedBefore + (1 << 20));
    assertHolds(nextJob, 1 << 20, 2);
    exchange(1 << 20);
  }

  @Test
  void aLinkThatNeverAnswersIsLeftForTheNextAndNothingIsLost() throws Exception {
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
    finish(atB.send(a.self(), atA.id(), 1, Label.NONE, buffer(1)));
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
    finish(atB.send(a.self(), bystander.id(), 1, Label.NONE, buffer(1)), unrelated);
  }

  private void reconnect(List<Link> linksOfA, List<Link> linksOfB) throws IOException {
    a = new LinkTransport(new LinkTransport.Options("a", TIMEOUT, true), linksOfA);
    b = new LinkTransport(new LinkTransport.Options("b", TIMEOUT, true), linksOfB);
    toClose.addAll(List.of(a, b));
    atA = a.open("test");
    atB = b.open("test");
  }
}
