package io.busbar.transport.internal.shard;

import io.busbar.transport.internal.PolledSockets;
import io.busbar.transport.internal.TrafficCounters;
import io.busbar.transport.internal.TransportOptions;
import io.busbar.transport.internal.link.Link;
import io.busbar.transport.internal.link.LoopbackLink;
import io.busbar.transport.internal.peer.ControlMessages;
import io.busbar.transport.internal.peer.CreditBudget;
import io.busbar.transport.internal.rpc.RpcServices;
import io.busbar.transport.internal.staging.StagingThreads;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;

/** What the shards of one transport share. Each part is thread-safe. */
final class TransportContext {
  final TransportOptions options;
  final List<Link> links;
  final Link loopback = new LoopbackLink();
  final TrafficCounters traffic = new TrafficCounters();
  final ControlMessages control = new ControlMessages();
  final CreditBudget creditBudget = new CreditBudget();
  final RpcServices services = new RpcServices();
  final StagingThreads stagingThreads = new StagingThreads();

  /** Counts the peers that have had a lease, so that each gets its own generation counter. */
  final AtomicInteger readers = new AtomicInteger();

  final AtomicLong mailboxes = new AtomicLong();

  TransportContext(TransportOptions options, List<Link> links) {
    this.options = options;
    this.links = List.copyOf(links);
  }

  @Nullable PolledSockets openSockets(long mailbox) {
    return links.stream()
        .map(link -> link.openSockets(mailbox))
        .filter(Objects::nonNull)
        .findFirst()
        .orElse(null);
  }

  long nowNanos() {
    return options.clock().getAsLong();
  }
}
