package io.busbar.transport.internal.link;

import static java.util.Objects.requireNonNull;

import io.busbar.memory.MemoryKind;
import io.busbar.memory.internal.pool.PooledBuffer;
import io.busbar.transport.internal.Peer;
import io.busbar.transport.internal.TrafficCounters;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Carries a process's messages to itself, with one copy, or with none if the receiver borrows them.
 */
public final class LoopbackLink implements Link, Link.Connection {
  private @Nullable Host host;

  /** A reusable header. Null while in use, because a delivery may cause a nested send. */
  private @Nullable MessageHeader spare;

  @Override
  public String name() {
    return "loopback";
  }

  @Override
  public String start(long selfId, List<Host> shards) {
    host = shards.get(Link.shardOf(selfId, shards.size()));
    return "";
  }

  @Override
  public Connection connect(Peer peer, int epoch) {
    return this;
  }

  @Override
  public String path(MemoryKind kind) {
    return TrafficCounters.SAME_EXECUTOR;
  }

  @Override
  public void send(MessageHeader outgoing, PooledBuffer payload, Completion sent) {
    Host shard = requireNonNull(host);
    MessageHeader header = spare != null ? spare.set(outgoing) : outgoing.copy();
    spare = null;
    if (header.rendezvous) {
      shard.onOffer(header, new LocalOffer(shard, payload, sent));
    } else {
      shard.onMessage(header, payload.view(0, (int) payload.length()));
      sent.onDone(null);
    }
    spare = header;
  }

  @Override
  public void close() {}

  private record LocalOffer(Host host, PooledBuffer payload, Completion sent) implements Offer {
    @Override
    public long address() {
      return payload.kind() == MemoryKind.DEVICE ? 0 : payload.address();
    }

    @Override
    public void pull(PooledBuffer target, Completion received) {
      host.afterUnlock(
          () -> {
            RuntimeException failure = copyTo(target);
            host.locked(
                () -> {
                  sent.onDone(failure);
                  received.onDone(failure);
                });
          });
    }

    @Override
    public void discard() {
      sent.onDone(null);
    }

    private @Nullable RuntimeException copyTo(PooledBuffer target) {
      try {
        target.copyFrom(0, payload, 0, payload.length());
        return null;
      } catch (RuntimeException e) {
        return e;
      }
    }
  }
}
