package io.busbar.transport.internal;

import static java.util.Objects.requireNonNull;

import io.busbar.memory.MemoryKind;
import io.busbar.memory.internal.PooledBuffer;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.HashMap;
import java.util.Iterator;
import java.util.Locale;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * An end point for messages, which it matches to receives by sender and tag. A message and its
 * receive may come in either order. Messages with different tags may overtake each other.
 *
 * <p>A message to a mailbox that is not open is dropped, so a late one can harm nothing.
 */
public final class Mailbox implements AutoCloseable {
  /** A message that came before its receive. It has either its bytes or an offer of them. */
  private record Unclaimed(
      Route route, Header header, byte @Nullable [] bytes, Link.@Nullable Offer offer) {}

  /** Shared, because every fetch closes a mailbox, and a task's stack is slow to record. */
  @SuppressWarnings("StaticAssignmentOfThrowable")
  private static final IOException CLOSED = new IOException("The mailbox was closed.");

  /** For each peer, the connection that this mailbox last sent over. */
  final Map<Route, Object> lastConnectionTo = new HashMap<>();

  private final LinkTransport transport;
  private final long id;
  private final String purpose;
  private final Transport.@Nullable Handler handler;
  private final ArrayDeque<Transfer> receives = new ArrayDeque<>(4);
  private final ArrayDeque<Unclaimed> unclaimed = new ArrayDeque<>(4);
  private boolean closed;

  Mailbox(LinkTransport transport, long id, String purpose, Transport.@Nullable Handler handler) {
    this.transport = transport;
    this.id = id;
    this.purpose = purpose;
    this.handler = handler;
  }

  public long id() {
    return id;
  }

  /**
   * Sends all of {@code payload}, after the GPU has finished writing it. The transfer is done when
   * the payload may be overwritten, which does not mean that it has arrived.
   */
  public Transfer send(Peer to, long mailbox, long tag, Label label, PooledBuffer payload) {
    if (mailbox < Transport.SERVICE_IDS
        && (payload.length() > Transport.MAX_REQUEST_BYTES
            || payload.kind() == MemoryKind.DEVICE)) {
      throw new IllegalArgumentException(
          "A request is at most " + Transport.MAX_REQUEST_BYTES + " bytes of host memory.");
    }
    payload.awaitReadable();
    progress().lock();
    try {
      Transfer send = begin(to, true, tag, payload);
      send.destination = mailbox;
      send.label = label;
      send.length = payload.length();
      if (!send.isDone()) {
        send.route.send(send);
      }
      return send;
    } finally {
      progress().unlock();
    }
  }

  /** Receives one message into the start of {@code target}, after the GPU has finished with it. */
  public Transfer receive(Peer from, long tag, PooledBuffer target) {
    target.awaitWritable();
    progress().lock();
    try {
      Transfer receive = begin(from, false, tag, target);
      if (!receive.isDone() && !claimEarlyMessage(receive)) {
        receives.add(receive);
      }
      return receive;
    } finally {
      progress().unlock();
    }
  }

  /** Fails this mailbox's receives that have met no message, and drops its unclaimed messages. */
  @Override
  public void close() {
    progress().locked(() -> abandon(CLOSED));
  }

  String purpose() {
    return purpose;
  }

  Progress progress() {
    return transport.progress();
  }

  void abandon(IOException reason) {
    closed = true;
    transport.forget(this);
    while (!receives.isEmpty()) {
      receives.remove().finish(reason);
    }
    while (!unclaimed.isEmpty()) {
      Unclaimed message = unclaimed.remove();
      message.route.drop(message.header, message.offer);
    }
  }

  /** Takes a message that has either a payload or an offer. */
  void deliver(
      Route from, Header header, @Nullable ByteBuffer payload, Link.@Nullable Offer offer) {
    if (handler != null && payload != null) {
      handler.onRequest(from.peer(), bytesOf(payload));
      return;
    }
    for (Iterator<Transfer> waiting = receives.iterator(); waiting.hasNext(); ) {
      Transfer receive = waiting.next();
      if (receive.route == from && receive.tag == header.tag()) {
        waiting.remove();
        match(receive, header, payload, offer);
        return;
      }
    }
    unclaimed.add(new Unclaimed(from, header, payload == null ? null : bytesOf(payload), offer));
  }

  void withdraw(Transfer receive) {
    receives.remove(receive);
  }

  private Transfer begin(Peer peer, boolean outgoing, long tag, PooledBuffer buffer) {
    Route route = transport.routeTo(peer);
    Transfer transfer = new Transfer(this, route, outgoing, tag, buffer);
    route.remember(transfer);
    if (closed) {
      transfer.finish(transport.refusal());
    }
    return transfer;
  }

  private boolean claimEarlyMessage(Transfer receive) {
    if (unclaimed.isEmpty()) {
      return false;
    }
    for (Iterator<Unclaimed> early = unclaimed.iterator(); early.hasNext(); ) {
      Unclaimed message = early.next();
      if (message.route == receive.route && message.header.tag() == receive.tag) {
        early.remove();
        match(
            receive,
            message.header,
            message.bytes == null ? null : ByteBuffer.wrap(message.bytes),
            message.offer);
        return true;
      }
    }
    return false;
  }

  private void match(
      Transfer receive, Header header, @Nullable ByteBuffer payload, Link.@Nullable Offer offer) {
    Route route = receive.route;
    receive.label = header.label();
    receive.length = header.length();
    if (header.length() > receive.buffer.length()) {
      receive.finish(
          new IOException(
              String.format(
                  Locale.ROOT,
                  "%s sent %,d bytes, but the receive has room for %,d.",
                  route.peer(),
                  header.length(),
                  receive.buffer.length())));
      route.drop(header, offer);
    } else if (offer != null) {
      route.pull(header, offer, receive);
    } else {
      IOException failure = null;
      try {
        receive.buffer.copyFrom(0, requireNonNull(payload));
      } catch (RuntimeException e) {
        failure = route.failure(e);
      }
      receive.finish(failure);
      route.claimed(header);
    }
  }

  private static byte[] bytesOf(ByteBuffer payload) {
    byte[] bytes = new byte[payload.remaining()];
    payload.get(bytes);
    return bytes;
  }
}
