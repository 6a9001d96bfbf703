package io.busbar.transport.internal.peer;

import static java.util.Objects.requireNonNull;

import io.busbar.memory.internal.pool.BufferPool;
import io.busbar.memory.internal.pool.PooledBuffer;
import io.busbar.memory.internal.pool.SlabSource;
import io.busbar.transport.internal.Peer;
import io.busbar.transport.internal.link.Link;
import java.security.SecureRandom;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** This process's name on the wire, and the memory of the protocol's own messages. Thread-safe. */
public final class ControlMessages implements AutoCloseable {
  private static final long SLAB_BYTES = 256 << 10;

  private final long selfId = new SecureRandom().nextLong();
  private final BufferPool memory = new BufferPool(SlabSource.HOST, SLAB_BYTES, Long.MAX_VALUE);
  private final PooledBuffer nothing = memory.allocate(0);
  private volatile @Nullable Peer self;
  private volatile List<Link> links = List.of();

  public long selfId() {
    return selfId;
  }

  /** Sets what peers are greeted with, once the links have their addresses. */
  public void greetAs(Peer process, List<Link> itsLinks) {
    links = itsLinks;
    self = process;
  }

  @Override
  public void close() {
    nothing.close();
    memory.close();
  }

  byte[] greeting(long peerId) {
    Peer whole = requireNonNull(self);
    Map<String, String> addresses = new HashMap<>(whole.addresses());
    for (Link link : links) {
      addresses.computeIfPresent(link.name(), (name, own) -> link.addressFor(peerId, own));
    }
    return new Peer(selfId, whole.name(), addresses).encode();
  }

  /** Returns an empty payload, which the caller does not close. */
  PooledBuffer nothing() {
    return nothing;
  }

  PooledBuffer payloadOf(byte[] bytes) {
    PooledBuffer payload = memory.allocate(bytes.length);
    payload.write(0, bytes);
    return payload;
  }
}
