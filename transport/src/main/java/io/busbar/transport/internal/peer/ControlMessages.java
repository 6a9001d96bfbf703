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

/**
 * What control messages need: this process's id, the payload of its HELLO, and a pool for other
 * payloads. Thread-safe.
 */
public final class ControlMessages implements AutoCloseable {
  private static final long SLAB_BYTES = 256 << 10;

  private final long selfId = new SecureRandom().nextLong();
  private final BufferPool memory = new BufferPool(SlabSource.HOST, SLAB_BYTES, Long.MAX_VALUE);
  private final PooledBuffer emptyPayload = memory.allocate(0);
  private volatile @Nullable Peer self;
  private volatile List<Link> links = List.of();

  public long selfId() {
    return selfId;
  }

  /** Sets the identity that a HELLO carries. Called once the links have their addresses. */
  public void setSelf(Peer process, List<Link> itsLinks) {
    links = itsLinks;
    self = process;
  }

  @Override
  public void close() {
    emptyPayload.close();
    memory.close();
  }

  byte[] helloPayload(long peerId) {
    Peer whole = requireNonNull(self);
    Map<String, String> addresses = new HashMap<>(whole.addresses());
    for (Link link : links) {
      addresses.computeIfPresent(link.name(), (name, own) -> link.addressFor(peerId, own));
    }
    return new Peer(selfId, whole.name(), addresses).encode();
  }

  /** Returns an empty payload, which the caller does not close. */
  PooledBuffer emptyPayload() {
    return emptyPayload;
  }

  PooledBuffer payloadOf(byte[] bytes) {
    PooledBuffer payload = memory.allocate(bytes.length);
    payload.write(0, bytes);
    return payload;
  }
}
