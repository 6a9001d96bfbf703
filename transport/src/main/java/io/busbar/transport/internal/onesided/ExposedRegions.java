package io.busbar.transport.internal.onesided;

import static java.util.Objects.requireNonNull;

import io.busbar.memory.internal.pool.PooledBuffer;
import io.busbar.transport.internal.MemoryRegion;
import io.busbar.transport.internal.link.Link;
import io.busbar.transport.internal.link.MessageHeader;
import io.busbar.transport.internal.peer.MessageMatcher;
import io.busbar.transport.internal.peer.PeerSession;
import java.nio.ByteBuffer;
import java.util.List;
import org.agrona.collections.Long2ObjectHashMap;
import org.jspecify.annotations.Nullable;

/**
 * The regions that this process has exposed to one peer. Guarded by the shard's lock.
 *
 * <p>The peer names a region and an offset, never an address, and each range is checked here. If
 * the peer can map the region, its first put is answered with a GRANT, and it then writes through
 * shared memory.
 */
public final class ExposedRegions {
  private final PeerSession session;

  /** The open regions, and the closed ones whose GRANT the peer has not yet released. */
  private final Long2ObjectHashMap<ExposedRegion> byKey = new Long2ObjectHashMap<>();

  public ExposedRegions(PeerSession session) {
    this.session = session;
  }

  public MemoryRegion add(MessageMatcher owner, long key, PooledBuffer memory) {
    if (byKey.containsKey(key)) {
      throw new IllegalArgumentException(
          "This mailbox has exposed a region of that number already.");
    }
    var region = new ExposedRegion(this, session, owner, key, memory);
    byKey.put(key, region);
    owner.attach(region);
    return region;
  }

  public boolean isEmpty() {
    return byKey.isEmpty();
  }

  /**
   * Repeats the REVOKEs and rechecks the signals, because messages on the last connection may have
   * been lost.
   */
  public void onConnected() {
    for (ExposedRegion region : List.copyOf(byKey.values())) {
      if (region.isClosed()) {
        withdraw(region);
      } else {
        region.checkWaits();
      }
    }
  }

  public void onRelease(MessageHeader header) {
    ExposedRegion region = byKey.get(header.tag);
    if (region != null && region.isClosed()) {
      free(region);
    }
  }

  public void onWake(MessageHeader header) {
    ExposedRegion region = byKey.get(header.tag);
    if (region != null) {
      region.checkWaits();
    }
  }

  public void onPut(
      MessageHeader header, @Nullable ByteBuffer payload, Link.@Nullable Offer offer) {
    ExposedRegion region = byKey.get(header.memory);
    if (region == null
        || region.isClosed()
        || !region.contains(header.offset, header.length)
        || !region.hasSignalAt(header.labelFirst)) {
      if (offer != null) {
        offer.discard();
        session.worker().wakeIfAsleep();
      }
      return;
    }
    if (offer == null) {
      region.memory().copyFrom(header.offset, requireNonNull(payload));
      region.grant();
      region.setSignal(header.labelFirst, header.labelSecond);
      return;
    }
    MessageHeader put = header.copy();
    PooledBuffer target = region.memory().slice(put.offset, put.length);
    offer.pull(
        target,
        failure -> {
          target.close();
          if (failure == null) {
            region.setSignal(put.labelFirst, put.labelSecond);
          } else if (session.isCurrent(put)) {
            session.fail(failure); // Otherwise a waiter would wait for a signal that never comes.
          }
        });
    session.worker().wakeIfAsleep();
  }

  /**
   * Frees the closed regions if the peer's process has ended, since it can no longer write to them.
   */
  public void tick() {
    if (!session.isReady() && !byKey.isEmpty()) {
      List<ExposedRegion> closed =
          List.copyOf(byKey.values()).stream().filter(ExposedRegion::isClosed).toList();
      if (!closed.isEmpty() && session.hasEnded()) {
        closed.forEach(this::free);
      }
    }
  }

  /** Frees all regions. The transport has stopped, so no RELEASE can arrive any more. */
  public void close() {
    List.copyOf(byKey.values()).forEach(this::free);
  }

  void withdraw(ExposedRegion region) {
    if (!region.wasGranted()) {
      free(region);
    } else if (session.isReady()) {
      session.sendControl(MessageHeader.Type.REVOKE, region.key());
    }
  }

  private void free(ExposedRegion region) {
    byKey.remove(region.key());
    region.memory().close();
  }
}
