package io.busbar.transport.internal;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.busbar.memory.internal.pool.PooledBuffer;
import io.busbar.transport.internal.shard.FaultInjection;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** What every link must do with calls. */
abstract class RpcContract extends MessageContract {
  static final int SERVICE = 7;

  /** Counts the replies whose {@code onEnd} has run. */
  final AtomicInteger ended = new AtomicInteger();

  /** Matches the path of a reply from shared slabs. */
  abstract String oneSidedPath();

  @ParameterizedTest
  @ValueSource(ints = {0, 1, 9000, 70_000, 5_000_003})
  void aServiceAnswersAPeerThatItDidNotKnowFromMemoryOfAnyKind(int bytes) throws Exception {
    List<PooledBuffer> parts =
        List.of(filled(bytes, 1), shared(bytes, 2), filled(3, 3), shared(bytes, 4));
    serve(parts, true);
    try (RpcReply reply = replyOf(call(3 * bytes + 100))) {
      assertThat(reply.label()).isEqualTo(new MessageLabel(42, -1));
      assertThat(reply.length()).isEqualTo(3 * bytes + 3);
      byte[] all = new byte[reply.length() + 1];
      reply.read(0, all, 1, reply.length());
      ByteBuffer expected = ByteBuffer.allocate(all.length).put((byte) 0);
      for (int i = 0; i < parts.size(); i++) {
        expected.put(pattern((int) parts.get(i).length(), i + 1));
      }
      assertThat(Arrays.mismatch(all, expected.array())).isEqualTo(-1);
    }
    eventually(() -> ended.get() == 1);
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void storedBytesTakeTheMostDirectPathAndArePinnedWhileTheyAreRead(boolean mayReadInPlace)
      throws Exception {
    serve(List.of(shared(300_000, 1)), mayReadInPlace);
    long before = pool.usedBytes();
    try (RpcReply reply = replyOf(call(4 << 20))) {
      boolean stays = mayReadInPlace && oneSidedPath().endsWith("/mapped");
      assertThat(pool.usedBytes() - before).isBetween(stays ? 0 : 300_000L, stays ? 0 : 310_000L);
      if (stays) {
        Thread.sleep(100);
        assertThat(ended).hasValue(0);
      }
      assertHolds(reply, 300_000, 1);
    }
    eventually(() -> ended.get() == 1);
    assertThat(b.traffic().byPath("test")).hasSize(1).containsValue(300_000L);
    assertThat(b.traffic().byPath("test").firstKey()).matches(oneSidedPath());
  }

  @Test
  void manyCallsAreUnderWayAtOnceAndAreAnsweredInAnyOrder() throws Exception {
    BlockingQueue<RpcRequest> requests = new LinkedBlockingQueue<>();
    b.serve(SERVICE, "test", requests::add);
    List<RpcCall> calls = new ArrayList<>();
    for (int i = 0; i < 100; i++) {
      calls.add(
          a.call(b.self(), SERVICE, new byte[] {(byte) i}, 100_000, pool, RpcCall.Listener.NONE));
    }
    eventually(() -> requests.size() == 100);
    List<RpcRequest> shuffled = new ArrayList<>(requests);
    Collections.shuffle(shuffled, new Random(1));
    for (RpcRequest request : shuffled) {
      int number = request.bytes()[0];
      assertThat(request.from().id()).isEqualTo(a.self().id());
      var part = new RpcReplyPart.InMemory(filled(1000 * number, number));
      request.reply(MessageLabel.NONE, List.of(part), true, ended::incrementAndGet);
    }
    for (int i = 0; i < 100; i++) {
      try (RpcReply reply = replyOf(calls.get(i))) {
        assertHolds(reply, 1000 * i, i);
      }
    }
    eventually(() -> ended.get() == 100);
  }

  @Test
  void aCancelledCallFreesMemoryOnBothSides() throws Exception {
    serve(List.of(shared(2 << 20, 1), filled(2 << 20, 2)), true);
    replyOf(call(4 << 20)).close();
    long before = pool.usedBytes();
    for (int i = 0; i < 20; i++) {
      RpcCall call = call(4 << 20);
      LockSupport.parkNanos(100_000L * i);
      call.close();
    }
    eventually(() -> ended.get() == 21 && pool.usedBytes() == before);
  }

  @Test
  void aCallFailsWithItsConnectionAndALateReplyIsDropped() throws Exception {
    var asked = new CompletableFuture<RpcRequest>();
    b.serve(SERVICE, "test", asked::complete);
    var heard = new CountDownLatch(1);
    RpcCall call =
        a.call(b.self(), SERVICE, new byte[0], 100_000, pool, (label, bytes) -> heard.countDown());
    RpcRequest request = asked.get(WAIT, TimeUnit.NANOSECONDS);
    cut(b, a);
    assertThatThrownBy(() -> finish(call)).hasMessageContaining("with b failed");
    assertThat(heard.await(WAIT, TimeUnit.NANOSECONDS)).isTrue();
    var part = new RpcReplyPart.InMemory(shared(100_000, 1));
    request.reply(MessageLabel.NONE, List.of(part), true, ended::incrementAndGet);
    eventually(() -> ended.get() == 1);
  }

  @Test
  void aDeadCallersLeasesAreRevoked() throws Exception {
    serve(List.of(shared(300_000, 1)), true);
    RpcReply reply = replyOf(call(300_000));
    a.close();
    try (var ignored = fastForwardToTimeout()) {
      eventually(() -> ended.get() == 1);
    }
    reply.close();
  }

  @Test
  void aMissingServiceAndOneThatThrowsFailTheCall() {
    assertThatThrownBy(() -> finish(call(0))).hasMessageContaining("does not run the service");
    serve(List.of(buffer(11)), false);
    assertThatThrownBy(() -> finish(call(10))).hasMessageContaining("with b failed");
  }

  @Test
  void aProcessCanCallItself() throws Exception {
    serve(List.of(shared(300_000, 1)), true);
    try (RpcReply reply =
        replyOf(b.call(b.self(), SERVICE, new byte[1], 300_000, pool, RpcCall.Listener.NONE))) {
      assertHolds(reply, 300_000, 1);
    }
  }

  void serve(List<PooledBuffer> parts, boolean mayReadInPlace) {
    List<RpcReplyPart> reply =
        parts.stream().<RpcReplyPart>map(RpcReplyPart.InMemory::new).toList();
    b.serve(
        SERVICE,
        "test",
        request -> {
          assertThat(FaultInjection.workerOf(b, request.from()).isHeld()).isFalse();
          request.reply(
              new MessageLabel(request.bytes()[0], -1),
              reply,
              mayReadInPlace,
              ended::incrementAndGet);
        });
  }

  RpcCall call(int maxReplyBytes) {
    return a.call(b.self(), SERVICE, new byte[] {42}, maxReplyBytes, pool, RpcCall.Listener.NONE);
  }

  static RpcReply replyOf(RpcCall call) throws IOException {
    finish(call);
    return call.take();
  }

  static void assertHolds(RpcReply reply, int bytes, long seed) throws IOException {
    byte[] content = new byte[reply.length()];
    reply.read(0, content, 0, content.length);
    assertThat(Arrays.mismatch(content, pattern(bytes, seed))).as("first wrong byte").isEqualTo(-1);
  }
}
