package io.busbar.transport.internal.shard;

import io.busbar.memory.MemoryKind;
import io.busbar.memory.internal.pool.PooledBuffer;
import io.busbar.transport.internal.IncomingMessage;
import io.busbar.transport.internal.Mailbox;
import io.busbar.transport.internal.MemoryRegion;
import io.busbar.transport.internal.MessageLabel;
import io.busbar.transport.internal.OutgoingMessage;
import io.busbar.transport.internal.Peer;
import io.busbar.transport.internal.PolledSockets;
import io.busbar.transport.internal.link.Link;
import io.busbar.transport.internal.link.MessageHeader;
import io.busbar.transport.internal.peer.MessageMatcher;
import io.busbar.transport.internal.peer.PeerSession;
import io.busbar.transport.internal.peer.SendQueue;
import io.busbar.transport.internal.peer.SendRequest;
import java.io.IOException;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The implementation of {@link Mailbox}. Each method checks its arguments, waits for pending GPU
 * work on the buffer, and then works in the peer's shard, under that shard's lock.
 */
final class ShardedMailbox implements Mailbox {
  /** One shared instance, because a task's deep stack trace is slow to record. */
  @SuppressWarnings("StaticAssignmentOfThrowable")
  private static final IOException CLOSED = new IOException("The mailbox was closed.");

  private final long id;
  private final long openedNanos;
  private final TransportShard[] shards;
  private final MessageMatcher[] matchers;
  private final @Nullable PolledSockets sockets;

  /**
   * If {@code shards} is only one of the transport's shards, the mailbox serves just that shard's
   * peers, and never takes another shard's lock.
   */
  ShardedMailbox(
      TransportContext context, List<TransportShard> shards, String purpose, boolean urgent) {
    id = context.mailboxes.incrementAndGet();
    openedNanos = context.nowNanos();
    sockets = urgent ? null : context.openSockets(id);
    this.shards = shards.toArray(TransportShard[]::new);
    matchers = new MessageMatcher[shards.size()];
    for (int i = 0; i < matchers.length; i++) {
      TransportShard shard = lock(i);
      try {
        matchers[i] = shard.openMatcher(id, purpose, urgent);
      } finally {
        shard.worker().unlock();
      }
    }
  }

  @Override
  public long id() {
    return id;
  }

  @Override
  public OutgoingMessage send(
      Peer to,
      long mailbox,
      long tag,
      MessageLabel label,
      PooledBuffer payload,
      long offset,
      long bytes) {
    payload.awaitReadable();
    int index = indexOf(to);
    TransportShard shard = lock(index);
    try {
      SendQueue queue = shard.routes().to(to).sends();
      SendRequest send =
          matchers[index].newSend(queue, MessageHeader.Type.DATA, tag, payload, offset, bytes);
      send.header().mailbox = mailbox;
      send.header().labelFirst = label.first();
      send.header().labelSecond = label.second();
      queue.add(send);
      return send;
    } finally {
      shard.worker().unlock();
    }
  }

  @Override
  public IncomingMessage receive(
      Peer from, long tag, PooledBuffer target, long offset, long bytes) {
    return receive(from, tag, target, offset, bytes, false);
  }

  @Override
  public IncomingMessage borrow(Peer from, long tag, PooledBuffer target, long offset, long bytes) {
    return receive(from, tag, target, offset, bytes, true);
  }

  @Override
  public MemoryRegion expose(Peer to, int number, PooledBuffer memory) {
    checkIsOnHost(memory);
    memory.awaitWritable();
    int index = indexOf(to);
    TransportShard shard = lock(index);
    try {
      return shard
          .routes()
          .to(to)
          .regions()
          .add(matchers[index], MemoryRegion.key(id, number), memory);
    } finally {
      shard.worker().unlock();
    }
  }

  @Override
  public OutgoingMessage putAndSignal(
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
    if (offset < 0) {
      throw new IllegalArgumentException("An offset in a region cannot be " + offset + ".");
    }
    checkIsOnHost(source);
    source.awaitReadable();
    int index = indexOf(to);
    TransportShard shard = lock(index);
    try {
      Route route = shard.routes().to(to);
      SendRequest put =
          matchers[index].newSend(route.sends(), MessageHeader.Type.PUT, 0, source, 0, bytes);
      route.regionWriter().put(put, region, offset, signalOffset, value);
      return put;
    } finally {
      shard.worker().unlock();
    }
  }

  @Override
  public boolean mayHaveLostMessages(Peer from) {
    TransportShard shard = lock(indexOf(from));
    try {
      return shard.routes().to(from).session().hasBrokenSince(openedNanos);
    } finally {
      shard.worker().unlock();
    }
  }

  @Override
  public @Nullable PolledSockets sockets() {
    return sockets;
  }

  @Override
  public void close() {
    if (sockets != null) {
      sockets.close();
    }
    for (TransportShard shard : shards) {
      shard.worker().locked(() -> shard.closeMatcher(id, CLOSED));
    }
  }

  private IncomingMessage receive(
      Peer from, long tag, PooledBuffer target, long offset, long bytes, boolean borrows) {
    target.awaitWritable();
    int index = indexOf(from);
    TransportShard shard = lock(index);
    try {
      PeerSession session = shard.routes().to(from).session();
      return matchers[index].receive(session, tag, target, offset, bytes, borrows);
    } finally {
      shard.worker().unlock();
    }
  }

  private int indexOf(Peer peer) {
    return shards.length == 1 ? 0 : Link.shardOf(peer.id(), shards.length);
  }

  private TransportShard lock(int index) {
    shards[index].worker().lock();
    return shards[index];
  }

  private static void checkIsOnHost(PooledBuffer memory) {
    if (memory.kind() == MemoryKind.DEVICE) {
      throw new IllegalArgumentException("Regions and puts are for host memory. Send it instead.");
    }
  }
}
