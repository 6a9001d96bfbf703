package io.busbar.transport.internal.peer;

import io.busbar.memory.internal.pool.PooledBuffer;
import io.busbar.transport.internal.IncomingMessage;
import io.busbar.transport.internal.MemoryRegion;
import io.busbar.transport.internal.TrafficCounters;
import io.busbar.transport.internal.link.Link;
import io.busbar.transport.internal.link.MessageHeader;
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
public final class MessageMatcher {
  private static final int MAX_SPARES = 256;

  private final String purpose;
  private final TrafficCounters traffic;
  private final boolean urgent;
  private final UnexpectedMessage.Spares spareMessages;
  private final List<ReceiveRequest> receives = new ArrayList<>();
  private final List<UnexpectedMessage> unclaimed = new ArrayList<>();
  private final ArrayDeque<SendRequest> spareSends = new ArrayDeque<>();
  private final ArrayDeque<ReceiveRequest> spareReceives = new ArrayDeque<>();
  private final Set<MemoryRegion> regions = new HashSet<>();

  /** For each peer, the generation of the connection that this mailbox last sent over. */
  private final Long2LongHashMap lastConnections = new Long2LongHashMap(-1);

  /** Why it is closed. */
  private @Nullable IOException refusal;

  /** The sends of an urgent inbox go past the cap on those in flight, which may wait for them. */
  public MessageMatcher(
      String purpose,
      TrafficCounters traffic,
      boolean urgent,
      UnexpectedMessage.Spares spareMessages) {
    this.purpose = purpose;
    this.traffic = traffic;
    this.urgent = urgent;
    this.spareMessages = spareMessages;
  }

  /** Returns a send that has yet to be queued; one that has failed, if this inbox is closed. */
  public SendRequest newSend(
      SendQueue to,
      MessageHeader.Type type,
      long tag,
      PooledBuffer payload,
      long offset,
      long bytes) {
    SendRequest send = spareSends.isEmpty() ? new SendRequest(this) : spareSends.removeLast();
    send.begin(to, type, tag, payload, offset, bytes);
    if (refusal != null) {
      send.abort(refusal);
    }
    return send;
  }

  public IncomingMessage receive(
      PeerSession from, long tag, PooledBuffer target, long offset, long bytes, boolean borrows) {
    ReceiveRequest receive =
        spareReceives.isEmpty() ? new ReceiveRequest(this) : spareReceives.removeLast();
    receive.begin(from, tag, target, offset, bytes, borrows);
    if (refusal != null) {
      receive.abort(refusal);
      return receive;
    }
    for (int i = 0; i < unclaimed.size(); i++) {
      if (unclaimed.get(i).isFor(receive)) {
        UnexpectedMessage message = unclaimed.remove(i);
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
      CreditFlowControl from,
      MessageHeader header,
      @Nullable ByteBuffer payload,
      Link.@Nullable Offer offer)
      throws IOException {
    for (int i = 0; i < receives.size(); i++) {
      if (receives.get(i).wants(header)) {
        receives.remove(i).match(from, header, payload, offer);
        return;
      }
    }
    UnexpectedMessage message = spareMessages.take(from);
    unclaimed.add(message);
    message.hold(header, payload, offer);
  }

  /** Closes a region with this inbox, unless it is {@link #detach detached} first. */
  public void attach(MemoryRegion region) {
    regions.add(region);
    if (refusal != null) {
      region.close();
    }
  }

  public void detach(MemoryRegion region) {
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
    List.copyOf(regions).forEach(MemoryRegion::close);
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

  void withdraw(ReceiveRequest receive) {
    int index = receives.lastIndexOf(receive);
    if (index >= 0) {
      receives.remove(index);
    }
  }

  void reuse(SendRequest send) {
    if (spareSends.size() < MAX_SPARES) {
      spareSends.add(send);
    }
  }

  void reuse(ReceiveRequest receive) {
    if (spareReceives.size() < MAX_SPARES) {
      spareReceives.add(receive);
    }
  }
}
