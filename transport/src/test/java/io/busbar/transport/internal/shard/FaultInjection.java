package io.busbar.transport.internal.shard;

import io.busbar.transport.internal.Peer;
import io.busbar.transport.internal.Transport;
import io.busbar.transport.internal.peer.PeerSession;
import io.busbar.transport.internal.progress.ProgressWorker;
import java.io.IOException;
import java.util.function.Consumer;

/** Does to a transport what a network, a pause or a faulty peer would. */
public final class FaultInjection {
  private FaultInjection() {}

  /** Breaks the connection to a peer. */
  public static void cut(Transport from, Peer to) {
    withSession(from, to, session -> session.fail(new IOException("cut")));
  }

  /** Returns the worker whose lock stops all work with a peer. */
  public static ProgressWorker workerOf(Transport transport, Peer peer) {
    return ((ShardedTransport) transport).shardOf(peer).worker();
  }

  public static void withSession(Transport from, Peer to, Consumer<PeerSession> action) {
    TransportShard shard = ((ShardedTransport) from).shardOf(to);
    shard.worker().locked(() -> action.accept(shard.routes().to(to).session()));
  }

  public static boolean hasRoute(Transport from, Peer to) {
    TransportShard shard = ((ShardedTransport) from).shardOf(to);
    shard.worker().lock();
    try {
      return shard.routes().find(to.id()) != null;
    } finally {
      shard.worker().unlock();
    }
  }

  /** Runs every shard's periodic work now, without waiting for its progress thread. */
  public static void tick(Transport transport) {
    for (TransportShard shard : ((ShardedTransport) transport).shards()) {
      shard.worker().locked(shard::tick);
    }
  }
}
