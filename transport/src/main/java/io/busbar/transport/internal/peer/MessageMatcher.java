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
 * Tag matching for one mailbox in one shard. As in MPI, it keeps a list of posted receives and a
 * list of unexpected messages, and checks each new receive or message against the other list.
 * Guarded by the shard's lock.
 */
public final class MessageMatcher {
  private static final int MAX_SPARES = 256;

  private final String purpose;
  private final TrafficCounters traffic;
  private final boolean urgent;
  private final UnexpectedMessage.Spares spareMessages;
  private final List<ReceiveRequest> posted = new ArrayList<>();
  private final List<UnexpectedMessage> unexpected = new ArrayList<>();
  private final ArrayDeque<SendRequest> spareSends = new ArrayDeque<>();
  private final ArrayDeque<ReceiveRequest> spareReceives = new ArrayDeque<>();
  private final Set<MemoryRegion> regions = new HashSet<>();

  /** For each peer, the id of the connection that this mailbox last sent over. */
  private final Long2LongHashMap lastConnections = new Long2LongHashMap(-1);

  /** Why this matcher is closed, or null while it is open. */
  private @Nullable IOException closeReason;

  /**
   * If {@code urgent}, sends bypass {@link SendQueue#MAX_IN_FLIGHT}. Staging chunks need that,
   * because the messages that fill the cap may be waiting for them.
   */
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

  /** Returns a send that the caller must queue. It has already failed if this matcher is closed. */
  public SendRequest newSend(
      SendQueue to,
      MessageHeader.Type type,
      long tag,
      PooledBuffer payload,
      long offset,
      long bytes) {
    SendRequest send = spareSends.isEmpty() ? new SendRequest(this) : spareSends.removeLast();
    send.begin(to, type, tag, payload, offset, bytes);
    if (closeReason != null) {
      send.abort(closeReason);
    }
    return send;
  }

  public IncomingMessage receive(
      PeerSession from, long tag, PooledBuffer target, long offset, long bytes, boolean borrows) {
    ReceiveRequest receive =
        spareReceives.isEmpty() ? new ReceiveRequest(this) : spareReceives.removeLast();
    receive.begin(from, tag, target, offset, bytes, borrows);
    if (closeReason != null) {
      receive.abort(closeReason);
      return receive;
    }
    for (int i = 0; i < unexpected.size(); i++) {
      if (unexpected.get(i).isFor(receive)) {
        UnexpectedMessage message = unexpected.remove(i);
        message.handTo(receive);
        spareMessages.give(message);
        return receive;
      }
    }
    posted.add(receive);
    return receive;
  }

  /**
   * Delivers a message, which has either an eager payload or an offer, to a posted receive, or
   * keeps it as unexpected.
   */
  public void deliver(
      CreditFlowControl from,
      MessageHeader header,
      @Nullable ByteBuffer payload,
      Link.@Nullable Offer offer)
      throws IOException {
    for (int i = 0; i < posted.size(); i++) {
      if (posted.get(i).wants(header)) {
        posted.remove(i).match(from, header, payload, offer);
        return;
      }
    }
    UnexpectedMessage message = spareMessages.take(from);
    unexpected.add(message);
    message.hold(header, payload, offer);
  }

  /** Closes a region when this matcher closes, unless it is {@link #detach detached} first. */
  public void attach(MemoryRegion region) {
    regions.add(region);
    if (closeReason != null) {
      region.close();
    }
  }

  public void detach(MemoryRegion region) {
    regions.remove(region);
  }

  public boolean hasSentOver(PeerSession session) {
    return lastConnections.get(session.peer().id()) == session.connectionId();
  }

  public void close(IOException reason) {
    closeReason = closeReason != null ? closeReason : reason;
    while (!posted.isEmpty()) {
      posted.get(posted.size() - 1).abort(reason);
    }
    while (!unexpected.isEmpty()) {
      unexpected.remove(unexpected.size() - 1).drop();
    }
    List.copyOf(regions).forEach(MemoryRegion::close);
  }

  boolean isUrgent() {
    return urgent;
  }

  void noteSendOver(PeerSession session) {
    lastConnections.put(session.peer().id(), session.connectionId());
  }

  void count(String path, long bytes) {
    traffic.add(purpose, path, bytes);
  }

  void withdraw(ReceiveRequest receive) {
    int index = posted.lastIndexOf(receive);
    if (index >= 0) {
      posted.remove(index);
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
