package io.busbar.transport.internal.peer;

import io.busbar.memory.internal.pool.PooledBuffer;
import io.busbar.transport.internal.Incoming;
import io.busbar.transport.internal.Region;
import io.busbar.transport.internal.Traffic;
import io.busbar.transport.internal.link.Header;
import io.busbar.transport.internal.link.Link;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import org.agrona.collections.Long2LongHashMap;
import org.jspecify.annotations.Nullable;

/**
 * A mailbox's part in one shard: it matches the messages of that shard's peers to receives. Guarded
 * by the shard's lock.
 */
public final class Inbox {
  private static final int MAX_SPARES = 256;

  private final String purpose;
  private final Traffic traffic;
  private final boolean urgent;
  private final Unclaimed.Spares spareMessages;
  private final List<Receive> receives = new ArrayList<>();
  private final List<Unclaimed> unclaimed = new ArrayList<>();
  private final ArrayDeque<Send> spareSends = new ArrayDeque<>();
  private final ArrayDeque<Receive> spareReceives = new ArrayDeque<>();
  private final Set<Region> regions = new HashSet<>();

  /** For each peer, the generation of the connection that this mailbox last sent over. */
  private final Long2LongHashMap lastConnections = new Long2LongHashMap(-1);

  /** Why it is closed. */
  private @Nullable IOException refusal;

  /** The sends of an urgent inbox go past the cap on those in flight, which may wait for them. */
  public Inbox(String purpose, Traffic traffic, boolean urgent, Unclaimed.Spares spareMessages) {
    this.purpose = purpose;
    this.traffic = traffic;
    this.urgent = urgent;
    this.spareMessages = spareMessages;
  }

  /** Returns a send that has yet to be queued; one that has failed, if this inbox is closed. */
  public Send newSend(
      SendQueue to, Header.Type type, long tag, PooledBuffer payload, long offset, long bytes) {
    Send send = spareSends.isEmpty() ? new Send(this) : spareSends.removeLast();
    send.begin(to, type, tag, payload, offset, bytes);
    if (refusal != null) {
      send.abort(refusal);
    }
    return send;
  }

  public Incoming receive(
      PeerSession from, long tag, PooledBuffer target, long offset, long bytes, boolean borrows) {
    Receive receive = spareReceives.isEmpty() ? new Receive(this) : spareReceives.removeLast();
    receive.begin(from, tag, target, offset, bytes, borrows);
    if (refusal != null) {
      receive.abort(refusal);
      return receive;
    }
    for (int i = 0; i < unclaimed.size(); i++) {
      if (unclaimed.get(i).isFor(receive)) {
        Unclaimed message = unclaimed.remove(i);
        message.handTo(receive);
        spareMessages.give(message);
        return receive;
      }
    }
    receives.add(receive);
    return receive;
  }

  /** Takes a message that has either a payload or an offer. */
  public void deliver(
      Credit from, Header header, @Nullable ByteBuffer payload, Link.@Nullable Offer offer)
      throws IOException {
    for (int i = 0; i < receives.size(); i++) {
      if (receives.get(i).wants(header)) {
        receives.remove(i).match(from, header, payload, offer);
        return;
      }
    }
    Unclaimed message = spareMessages.take(from);
    unclaimed.add(message);
    message.hold(header, payload, offer);
  }

  /** Closes a region with this inbox, unless it is {@link #detach detached} first. */
  public void attach(Region region) {
    regions.add(region);
    if (refusal != null) {
      region.close();
    }
  }

  public void detach(Region region) {
    regions.remove(region);
  }

  public boolean hasSentOver(PeerSession session) {
    return lastConnections.get(session.peer().id()) == session.generation();
  }

  public void close(IOException reason) {
    refusal = refusal != null ? refusal : reason;
    while (!receives.isEmpty()) {
      receives.get(receives.size() - 1).abort(reason);
    }
    while (!unclaimed.isEmpty()) {
      unclaimed.remove(unclaimed.size() - 1).drop();
    }
    List.copyOf(regions).forEach(Region::close);
  }

  boolean isUrgent() {
    return urgent;
  }

  void noteSendOver(PeerSession session) {
    lastConnections.put(session.peer().id(), session.generation());
  }

  void count(String path, long bytes) {
    traffic.add(purpose, path, bytes);
  }

  void withdraw(Receive receive) {
    int index = receives.lastIndexOf(receive);
    if (index >= 0) {
      receives.remove(index);
    }
  }

  void reuse(Send send) {
    if (spareSends.size() < MAX_SPARES) {
      spareSends.add(send);
    }
  }

  void reuse(Receive receive) {
    if (spareReceives.size() < MAX_SPARES) {
      spareReceives.add(receive);
    }
  }
}
