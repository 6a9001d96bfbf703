package io.busbar.transport.internal.shard;

import io.busbar.memory.internal.pool.BufferPool;
import io.busbar.transport.internal.Mailbox;
import io.busbar.transport.internal.Peer;
import io.busbar.transport.internal.RpcCall;
import io.busbar.transport.internal.RpcRequest;
import io.busbar.transport.internal.TrafficCounters;
import io.busbar.transport.internal.Transport;
import io.busbar.transport.internal.TransportOptions;
import io.busbar.transport.internal.link.Link;
import io.busbar.transport.internal.progress.ProgressWorkerGroup;
import io.busbar.transport.internal.rpc.IncomingReply;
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

/**
 * The implementation of {@link Transport}. It spreads its peers over shards, each with its own lock
 * and progress thread, so that threads seldom contend.
 */
public final class ShardedTransport implements Transport {
  private final TransportContext context;
  private final ProgressWorkerGroup workers;
  private final List<TransportShard> shards = new ArrayList<>();
  private final Peer self;
  private final AtomicBoolean closed = new AtomicBoolean();

  /**
   * Takes ownership of the links, which are ordered fastest first. At most one of them may need
   * polling.
   */
  public ShardedTransport(TransportOptions options, List<Link> links) throws IOException {
    context = new TransportContext(options, links);
    workers = new ProgressWorkerGroup(options.workers());
    for (int i = 0; i < options.workers(); i++) {
      shards.add(new TransportShard(context, workers.worker(i)));
    }
    self = new Peer(context.control.selfId(), options.name(), startLinks());
    context.control.setSelf(self, links);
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
    return new ShardedMailbox(context, shards, purpose, false);
  }

  @Override
  public Service serve(int number, String purpose, Consumer<RpcRequest> handler) {
    return context.services.add(number, purpose, handler);
  }

  @Override
  public RpcCall call(
      Peer to,
      int service,
      byte[] request,
      int maxReplyBytes,
      BufferPool memory,
      RpcCall.Listener onEnd) {
    if (request.length > MAX_REQUEST_BYTES) {
      throw new IllegalArgumentException("A request is at most " + MAX_REQUEST_BYTES + " bytes.");
    }
    var reply = new IncomingReply(memory, maxReplyBytes);
    TransportShard shard = shardOf(to);
    shard.worker().lock();
    try {
      return shard
          .routes()
          .to(to)
          .rpcClient()
          .call(service, request, reply, onEnd, shard.closeReason());
    } finally {
      shard.worker().unlock();
    }
  }

  @Override
  public boolean fallBack(Peer peer, String reason) {
    TransportShard shard = shardOf(peer);
    shard.worker().lock();
    try {
      return shard.closeReason() == null && shard.routes().to(peer).session().fallBack(reason);
    } finally {
      shard.worker().unlock();
    }
  }

  @Override
  public void sleepUntil(BooleanSupplier condition, long timeoutNanos) {
    workers.sleep(condition, timeoutNanos);
  }

  @Override
  public TrafficCounters traffic() {
    return context.traffic;
  }

  @Override
  public void close() {
    if (closed.compareAndSet(false, true)) {
      var reason = new IOException("Busbar has stopped on " + self + ".");
      shards.forEach(shard -> shard.shutDown(reason));
      context.stagingThreads.stop();
      shards.forEach(shard -> shard.worker().stop());
      context.links.forEach(Link::close);
      shards.forEach(TransportShard::close);
      context.control.close();
    }
  }

  List<TransportShard> shards() {
    return shards;
  }

  TransportShard shardOf(Peer peer) {
    return shards.get(Link.shardOf(peer.id(), shards.size()));
  }

  private Map<String, String> startLinks() throws IOException {
    Map<String, String> addresses = new HashMap<>();
    try {
      for (Link link :
          Stream.concat(Stream.of(context.loopback), context.links.stream()).toList()) {
        List<Link.Host> hosts = shards.stream().map(shard -> shard.hostOf(link)).toList();
        addresses.put(link.name(), link.start(context.control.selfId(), hosts));
      }
    } catch (IOException | RuntimeException e) {
      context.links.forEach(Link::close);
      context.control.close();
      throw e;
    }
    return addresses;
  }

  private Link.@Nullable Poller pollerOf(int shard) {
    return context.links.stream()
        .map(link -> link.poller(shard))
        .filter(Objects::nonNull)
        .findAny()
        .orElse(null);
  }
}
