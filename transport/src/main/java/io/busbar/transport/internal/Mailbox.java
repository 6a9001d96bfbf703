package io.busbar.transport.internal;

import static java.util.Objects.requireNonNull;

import io.busbar.memory.MemoryKind;
import io.busbar.memory.internal.PooledBuffer;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * An end point for messages, which it matches to receives by sender and tag. A message and its
 * receive may come in either order. Messages may overtake each other.
 *
 * <p>A message to a mailbox that is not open is dropped, so a late one can harm nothing.
 *
 * <p>A mailbox can also {@link #expose} memory to one peer, which may then put and get there
 * without any call on this side. One-sided operations have no order among themselves.
 */
public final class Mailbox implements AutoCloseable {
  /** Shared, because every fetch closes a mailbox, and a task's stack is slow to record. */
  @SuppressWarnings("StaticAssignmentOfThrowable")
  private static final IOException CLOSED = new IOException("The mailbox was closed.");

  private static final int MAX_SPARES = 256;

  /** For each peer, the connection that this mailbox last sent over. */
  final Map<Route, Object> lastConnectionTo = new HashMap<>();

  private final LinkTransport transport;
  private final long id;
  private final String purpose;
  private final long openedNanos = System.nanoTime();
  private final Transport.@Nullable Handler handler;
  private final List<Transfer> receives = new ArrayList<>();
  private final List<Unclaimed> unclaimed = new ArrayList<>();
  private final List<Transfer> spares = new ArrayList<>();
  private final List<Region> regions = new ArrayList<>();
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
    return send(to, mailbox, tag, label, payload, 0, payload.length());
  }

  /** Sends a range of {@code payload}. */
  public Transfer send(
      Peer to, long mailbox, long tag, Label label, PooledBuffer payload, long offset, long bytes) {
    if (mailbox < Transport.SERVICE_IDS
        && (bytes > Transport.MAX_REQUEST_BYTES || payload.kind() == MemoryKind.DEVICE)) {
      throw new IllegalArgumentException(
          "A request is at most " + Transport.MAX_REQUEST_BYTES + " bytes of host memory.");
    }
    payload.awaitReadable();
    progress().lock();
    try {
      return send(transport.routeTo(to), mailbox, tag, label, payload, offset, bytes);
    } finally {
      progress().unlock();
    }
  }

  /** Receives one message into the start of {@code target}, after the GPU has finished with it. */
  public Transfer receive(Peer from, long tag, PooledBuffer target) {
    return receive(from, tag, target, 0, target.length());
  }

  /** Receives into a range of {@code target}. */
  public Transfer receive(Peer from, long tag, PooledBuffer target, long offset, long bytes) {
    return receive(Transfer.Role.RECEIVE, from, tag, target, offset, bytes);
  }

  /**
   * Receives, but leaves the message with its sender if the CPU can read it there. The caller reads
   * at {@link Transfer#address}, and must then {@link Transfer#release} it.
   */
  public Transfer borrow(Peer from, long tag, PooledBuffer target, long offset, long bytes) {
    return receive(Transfer.Role.BORROW, from, tag, target, offset, bytes);
  }

  /**
   * Lets one peer read and write {@code memory}, until the region or this mailbox is closed.
   *
   * @param number the peer names the region by {@link Region#key} of this mailbox and this number
   */
  public Region expose(Peer to, int number, PooledBuffer memory) {
    memory.awaitWritable();
    progress().lock();
    try {
      Region region = transport.routeTo(to).regions().add(this, Region.key(id, number), memory);
      regions.add(region);
      if (closed) {
        region.close();
      }
      return region;
    } finally {
      progress().unlock();
    }
  }

  /** Writes all of {@code source} to a peer's region. Done when the bytes are there. */
  public Transfer put(Peer to, long region, long offset, PooledBuffer source) {
    source.awaitReadable();
    progress().lock();
    try {
      return transport.routeTo(to).oneSided().put(this, region, offset, source);
    } finally {
      progress().unlock();
    }
  }

  /**
   * Writes the first {@code bytes} of {@code source} to a peer's region, and then a positive value
   * to the signal at {@code signalOffset}. Whoever sees the value sees the bytes. Like a send, it
   * is done when the source may be overwritten, and is dropped if there is no such region.
   */
  public Transfer putAndSignal(
      Peer to,
      long region,
      long offset,
      PooledBuffer source,
      long bytes,
      long signalOffset,
      long value) {
    if (value <= 0 || signalOffset < 0 || signalOffset % Long.BYTES != 0) {
      throw new IllegalArgumentException("A signal is a positive long at a multiple of 8 bytes.");
    }
    source.awaitReadable();
    progress().lock();
    try {
      return transport
          .routeTo(to)
          .oneSided()
          .putAndSignal(this, region, offset, source, bytes, signalOffset, value);
    } finally {
      progress().unlock();
    }
  }

  /** Fills {@code target} from a peer's region. */
  public Transfer get(Peer from, long region, long offset, PooledBuffer target) {
    target.awaitWritable();
    progress().lock();
    try {
      return transport.routeTo(from).oneSided().get(this, region, offset, target);
    } finally {
      progress().unlock();
    }
  }

  /**
   * Returns whether a connection to the peer has broken since this mailbox was opened. If so, a
   * message that the peer believes to have sent may never come.
   */
  public boolean mayHaveLost(Peer from) {
    progress().lock();
    try {
      return transport.routeTo(from).hasBrokenSince(openedNanos);
    } finally {
      progress().unlock();
    }
  }

  /** Fails the receives that have met no message, drops unclaimed messages, and closes regions. */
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
      receives.remove(receives.size() - 1).finish(reason);
    }
    while (!unclaimed.isEmpty()) {
      Unclaimed message = unclaimed.remove(unclaimed.size() - 1);
      message.route.unhold(message.header);
      message.route.drop(message.header, message.offer);
    }
    while (!regions.isEmpty()) {
      regions.get(regions.size() - 1).close();
    }
  }

  /** Takes a message that has either a payload or an offer. */
  void deliver(Route from, Header header, @Nullable ByteBuffer payload, Link.@Nullable Offer offer)
      throws IOException {
    if (handler != null && payload != null) {
      byte[] request = new byte[payload.remaining()];
      payload.get(request);
      handler.onRequest(from.peer(), request);
      return;
    }
    for (int i = 0; i < receives.size(); i++) {
      Transfer receive = receives.get(i);
      if (receive.route == from
          && receive.tag == header.tag
          && receive.role != Transfer.Role.SIGNAL) {
        receives.remove(i);
        match(receive, header, payload, offer);
        return;
      }
    }
    unclaimed.add(transport.spares().hold(from, header, payload, offer));
    from.hold(header);
  }

  /** Ends the waits that a region's signals now satisfy. */
  void signalled(Region region) {
    for (int i = receives.size() - 1; i >= 0; i--) {
      Transfer wait = receives.get(i);
      if (wait.role == Transfer.Role.SIGNAL && wait.region == region.key() && region.ends(wait)) {
        receives.remove(i);
        wait.finish(region.isClosed() ? new IOException("The region was closed.") : null);
      }
    }
  }

  Transfer send(
      Route to,
      long mailbox,
      long tag,
      Label label,
      PooledBuffer payload,
      long offset,
      long bytes) {
    Transfer send = begin(to, Transfer.Role.SEND, tag, payload, offset, bytes);
    send.destination = mailbox;
    send.labelFirst = label.first();
    send.labelSecond = label.second();
    to.send(send);
    return send;
  }

  /** Returns a new outstanding transfer; one that has failed already, if this mailbox is closed. */
  Transfer begin(
      Route route, Transfer.Role role, long tag, PooledBuffer buffer, long offset, long bytes) {
    Transfer transfer = spares.isEmpty() ? new Transfer(this) : spares.remove(spares.size() - 1);
    transfer.begin(route, role, tag, buffer, offset, bytes);
    route.remember(transfer);
    if (closed) {
      transfer.finish(transport.refusal());
    }
    return transfer;
  }

  /** Keeps a receive, or a wait for a signal, until what it waits for comes. */
  void post(Transfer receive) {
    if (!receive.isDone()) {
      receives.add(receive);
    }
  }

  void withdraw(Transfer receive) {
    receives.remove(receive);
  }

  void forget(Region region) {
    regions.remove(region);
  }

  void reuse(Transfer transfer) {
    if (spares.size() < MAX_SPARES) {
      spares.add(transfer);
    }
  }

  private Transfer receive(
      Transfer.Role role, Peer from, long tag, PooledBuffer target, long offset, long bytes) {
    target.awaitWritable();
    progress().lock();
    try {
      Transfer receive = begin(transport.routeTo(from), role, tag, target, offset, bytes);
      if (!receive.isDone() && !claimEarlyMessage(receive)) {
        post(receive);
      }
      return receive;
    } finally {
      progress().unlock();
    }
  }

  private boolean claimEarlyMessage(Transfer receive) {
    for (int i = 0; i < unclaimed.size(); i++) {
      Unclaimed message = unclaimed.get(i);
      if (message.route == receive.route && message.header.tag == receive.tag) {
        unclaimed.remove(i);
        message.route.unhold(message.header);
        match(receive, message.header, message.payload(), message.offer);
        transport.spares().reuse(message);
        return true;
      }
    }
    return false;
  }

  private void match(
      Transfer receive, Header header, @Nullable ByteBuffer payload, Link.@Nullable Offer offer) {
    Route route = receive.route;
    receive.labelFirst = header.labelFirst;
    receive.labelSecond = header.labelSecond;
    receive.length = header.messageBytes();
    IOException failure = objectionTo(receive);
    if (failure != null) {
      receive.finish(failure);
      route.drop(header, offer);
    } else if (offer != null) {
      route.pull(header, offer, receive);
    } else {
      try {
        receive.buffer.copyFrom(0, requireNonNull(payload));
      } catch (RuntimeException e) {
        failure = route.failure(e);
      }
      receive.finish(failure);
      route.claimed(header);
    }
  }

  private static @Nullable IOException objectionTo(Transfer receive) {
    if (receive.length > receive.buffer.length()) {
      return new IOException(
          String.format(
              Locale.ROOT,
              "%s sent %,d bytes, but the receive has room for %,d.",
              receive.route.peer(),
              receive.length,
              receive.buffer.length()));
    }
    return receive.role == Transfer.Role.ANSWER ? OneSided.refusalIn(receive) : null;
  }
}
