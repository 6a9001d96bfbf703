package io.busbar.transport.internal;

import static java.util.Objects.requireNonNull;

import io.busbar.memory.MemoryKind;
import io.busbar.memory.internal.PooledBuffer;
import org.jspecify.annotations.Nullable;

/** Carries a process's messages to itself, by one copy, or by none to a receiver that borrows. */
final class LoopbackLink implements Link, Link.Connection {
  private @Nullable Host host;

  /** Null while in use: a delivery may cause another send. */
  private @Nullable Header spare;

  @Override
  public String name() {
    return "loopback";
  }

  @Override
  public String start(Host host) {
    this.host = host;
    return "";
  }

  @Override
  public Connection connect(Peer peer, int epoch) {
    return this;
  }

  @Override
  public String path(MemoryKind kind) {
    return Traffic.SAME_EXECUTOR;
  }

  @Override
  public void send(Header outgoing, PooledBuffer payload, Completion sent) {
    Header header = spare != null ? spare.set(outgoing) : outgoing.copy();
    spare = null;
    if (header.rendezvous) {
      requireNonNull(host).onOffer(header, new LocalOffer(payload, sent));
    } else {
      requireNonNull(host).onMessage(header, payload.view(0, (int) payload.length()));
      sent.onDone(null);
    }
    spare = header;
  }

  @Override
  public void close() {}

  private record LocalOffer(PooledBuffer payload, Completion sent) implements Offer {
    @Override
    public long address() {
      return payload.kind() == MemoryKind.DEVICE ? 0 : payload.address();
    }

    @Override
    public void pull(PooledBuffer target, Completion received) {
      RuntimeException failure = null;
      try {
        target.copyFrom(0, payload, 0, payload.length());
      } catch (RuntimeException e) {
        failure = e;
      }
      sent.onDone(failure);
      received.onDone(failure);
    }

    @Override
    public void discard() {
      sent.onDone(null);
    }
  }
}
