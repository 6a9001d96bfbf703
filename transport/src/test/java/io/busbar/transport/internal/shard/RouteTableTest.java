package io.busbar.transport.internal.shard;

import static org.assertj.core.api.Assertions.assertThat;

import io.busbar.memory.internal.pool.BufferPool;
import io.busbar.memory.internal.pool.SlabSource;
import io.busbar.transport.internal.FallbackListener;
import io.busbar.transport.internal.InProcessNetwork;
import io.busbar.transport.internal.Mailbox;
import io.busbar.transport.internal.MessageLabel;
import io.busbar.transport.internal.Peer;
import io.busbar.transport.internal.RpcCall;
import io.busbar.transport.internal.Transport;
import io.busbar.transport.internal.TransportFixture;
import io.busbar.transport.internal.TransportOptions;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.LongStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

/** Routes come and go by a clock that the test moves. */
class RouteTableTest {
  private final InProcessNetwork network = new InProcessNetwork(1);
  private final AtomicLong clock = new AtomicLong();
  private final BufferPool pool = new BufferPool(SlabSource.HOST, 4096, 1 << 20);
  private final List<Transport> transports = new ArrayList<>();

  @AfterEach
  void close() {
    transports.forEach(Transport::close);
    network.close();
    pool.close();
  }

  @Test
  void aRouteIsDroppedAMinuteAfterItsConnectionAndThePeerIsStillReached() throws Exception {
    Transport a = newTransport();
    Transport b = newTransport();
    b.serve(1, "test", request -> request.reply(MessageLabel.NONE));
    call(a, b);
    Mailbox older = a.open("test");
    FaultInjection.cut(a, b.self());
    Thread.sleep(300);
    assertThat(FaultInjection.hasRoute(a, b.self())).isTrue();

    clock.addAndGet(TimeUnit.SECONDS.toNanos(61));
    TransportFixture.eventually(() -> !FaultInjection.hasRoute(a, b.self()));
    assertThat(older.mayHaveLostMessages(b.self())).isTrue();
    call(a, b);
  }

  @Test
  void beyondTheCapTheLeastRecentlyUsedRoutesAreDropped() throws Exception {
    Transport a = newTransport();
    List<Peer> peers =
        LongStream.range(0, RouteTable.MAX_ROUTES + 100)
            .mapToObj(id -> new Peer(id, "peer " + id, Map.of()))
            .toList();
    Mailbox mailbox = a.open("test");
    peers.subList(0, 100).forEach(mailbox::mayHaveLostMessages);
    clock.addAndGet(TimeUnit.SECONDS.toNanos(2));
    peers.subList(100, peers.size()).forEach(mailbox::mayHaveLostMessages);

    TransportFixture.eventually(
        () -> peers.subList(0, 100).stream().noneMatch(peer -> FaultInjection.hasRoute(a, peer)));
    assertThat(peers.subList(100, peers.size())).allMatch(peer -> FaultInjection.hasRoute(a, peer));
  }

  private void call(Transport from, Transport to) throws IOException {
    try (RpcCall call = from.call(to.self(), 1, new byte[0], 0, pool, RpcCall.Listener.NONE)) {
      assertThat(call.await(TimeUnit.SECONDS.toNanos(30))).isTrue();
    }
  }

  private Transport newTransport() throws IOException {
    var options =
        new TransportOptions(
            "test",
            Duration.ofSeconds(30),
            true,
            1,
            TransportOptions.Thresholds.MEASURED,
            false,
            FallbackListener.LOG_ONLY,
            clock::get);
    transports.add(new ShardedTransport(options, List.of(network.newLink("in-process"))));
    return transports.get(transports.size() - 1);
  }
}
