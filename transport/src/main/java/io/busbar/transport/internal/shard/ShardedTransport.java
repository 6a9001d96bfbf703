package io.busbar.transport.internal.shard;

import io.busbar.memory.internal.pool.BufferPool;
import io.busbar.transport.internal.Call;
import io.busbar.transport.internal.Mailbox;
import io.busbar.transport.internal.Peer;
import io.busbar.transport.internal.Request;
import io.busbar.transport.internal.Traffic;
import io.busbar.transport.internal.Transport;
import io.busbar.transport.internal.TransportOptions;
import io.busbar.transport.internal.call.IncomingReply;
import io.busbar.transport.internal.link.Link;
import io.busbar.transport.internal.progress.WorkerGroup;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The {@link Transport}: spreads its peers over shards, so that threads seldom share a lock. */
public final class ShardedTransport implements Transport {
  private final Commons commons;
  private final WorkerGroup workers;
  private final List<Shard> shards = new ArrayList<>();
  private final Peer self;
  private final AtomicBoolean closed = new AtomicBoolean();

  /** Takes over the links, which come fastest first. At most one of them needs polling. */
  public ShardedTransport(TransportOptions options, List<Link> links) throws IOException {
    commons = new Commons(options, links);
    workers = new WorkerGroup(options.workers());
    for (int i = 0; i < options.workers(); i++) {
      shards.add(new Shard(commons, workers.worker(i)));
    }
    self = new Peer(commons.control.selfId(), options.name(), startLinks());
    commons.control.greetAs(self, links);
    for (int i = 0; i < options.workers(); i++) {
      workers.worker(i).start("busbar-progress-" + i, pollerOf(i), shards.get(i));
    }
  }

  @Override
  public Peer self() {
    return self;
  }

  @Override
  public Mailbox open(String purpose) {
    return new ShardedMailbox(commons, shards, purpose, false);
  }

  @Override
  public Service serve(int number, String purpose, Consumer<Request> handler) {
    return commons.services.add(number, purpose, handler);
  }

  @Override
  public Call call(
      Peer to, int service, byte[] request, int maxReplyBytes, BufferPool memory, Call.Listener onEnd) {
    if (request.length > MAX_REQUEST_BYTES) {
      throw new IllegalArgumentException("A request is at most " + MAX_REQUEST_BYTES + " bytes.");
    }
    var reply = new IncomingReply(memory, maxReplyBytes);
    Shard shard = shardOf(to);
    shard.worker().lock();
    try {
      return shard.routes().to(to).caller().call(service, request, reply, onEnd, shard.refusal());
    } finally {
      shard.worker().unlock();
    }
  }

  @Override
  public boolean fallBack(Peer peer, String reason) {
    Shard shard = shardOf(peer);
    shard.worker().lock();
    try {
      return shard.refusal() == null && shard.routes().to(peer).session().fallBack(reason);
    } finally {
      shard.worker().unlock();
    }
  }

  @Override
  public void sleepUntil(BooleanSupplier condition, long timeoutNanos) {
    workers.sleep(condition, timeoutNanos);
  }

  @Override
  public Traffic traffic() {
    return commons.traffic;
  }

  @Override
  public void close() {
    if (closed.compareAndSet(false, true)) {
      var reason = new IOException("Busbar has stopped on " + self + ".");
      shards.forEach(shard -> shard.refuse(reason));
      commons.stagingThreads.stop();
      shards.forEach(shard -> shard.worker().stop());
      commons.links.forEach(Link::close);
      shards.forEach(Shard::close);
      commons.control.close();
    }
  }

  Shard shardOf(Peer peer) {
    return shards.get(Link.shardOf(peer.id(), shards.size()));
  }

  private Map<String, String> startLinks() throws IOException {
    Map<String, String> addresses = new HashMap<>();
    try {
      for (Link link :
          Stream.concat(Stream.of(commons.loopback), commons.links.stream()).toList()) {
        List<Link.Host> hosts = shards.stream().map(shard -> shard.hostOf(link)).toList();
        addresses.put(link.name(), link.start(commons.control.selfId(), hosts));
      }
    } catch (IOException | RuntimeException e) {
      commons.links.forEach(Link::close);
      commons.control.close();
      throw e;
    }
    return addresses;
  }

  private Link.@Nullable Poller pollerOf(int shard) {
    return commons.links.stream()
        .map(link -> link.poller(shard))
        .filter(Objects::nonNull)
        .findAny()
        .orElse(null);
  }
}
