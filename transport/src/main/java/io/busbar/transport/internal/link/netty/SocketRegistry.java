package io.busbar.transport.internal.link.netty;

import static java.util.Objects.requireNonNull;

import io.busbar.transport.internal.Peer;
import io.busbar.transport.internal.PolledSocket;
import io.busbar.transport.internal.PolledSockets;
import io.netty.channel.Channel;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.ClosedChannelException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/**
 * Makes {@link PolledSocket}s from the connections of a {@link NettyLink}, and holds them for the
 * open mailboxes. Thread-safe.
 *
 * <p>Netty makes a connection, and Spark authenticates it. Then the side that has connected has
 * Spark encrypt a {@link SocketGreeting}, takes the socket from Netty, and only then writes that.
 * The other side takes its own socket from Netty when it reads the greeting, and answers with one
 * byte. So Netty never reads a byte of the user's.
 */
@SuppressWarnings("FutureReturnValueIgnored") // Each callback passes its failure to the socket.
final class SocketRegistry {
  /** How many connections one mailbox accepts. */
  private static final int MAX_ACCEPTED = 4096;

  /** What the registry needs of its link. */
  interface Connector {
    boolean offersSocketsTo(Peer peer);

    /** Returns a new channel, once Spark has authenticated it. */
    CompletableFuture<Channel> connect(Peer peer);
  }

  private record Source(long sender, int tag) {}

  private final long selfId;
  private final boolean encrypts;
  private final Connector connector;
  private final Map<Long, MailboxSockets> open = new ConcurrentHashMap<>();

  SocketRegistry(long selfId, boolean encrypts, Connector connector) {
    this.selfId = selfId;
    this.encrypts = encrypts;
    this.connector = connector;
  }

  PolledSockets open(long mailbox) {
    return open.computeIfAbsent(mailbox, MailboxSockets::new);
  }

  /** Returns whether a frame is a greeting, with keys if and only if Spark encrypts. */
  boolean isGreeting(ByteBuffer frame) {
    return SocketGreeting.isIn(frame, encrypts ? EncryptedSocket.KEYS_BYTES : 0);
  }

  /** Takes over an accepted channel. Called on its event loop. */
  void onGreeting(SocketGreeting greeting, Channel channel) {
    MailboxSockets mailbox = greeting.receiver() == selfId ? open.get(greeting.mailbox()) : null;
    if (mailbox == null) {
      channel.close();
      return;
    }
    PendingSocket socket = mailbox.from(new Source(greeting.sender(), greeting.tag()));
    DetachedSocket.detach(channel)
        .thenAccept(accepted -> socket.onAccepted(accepted, greeting))
        .exceptionally(cause -> fail(socket, cause));
  }

  void close() {
    open.values().forEach(MailboxSockets::close);
  }

  private static CompletableFuture<Void> greet(
      Channel channel, SocketGreeting greeting, PendingSocket socket) {
    return FrameCapture.encode(channel, greeting.toBytes())
        .thenCompose(
            encoded ->
                DetachedSocket.detach(channel)
                    .thenAccept(connected -> socket.onConnected(connected, encoded, greeting)));
  }

  private static @Nullable Void fail(PendingSocket socket, Throwable cause) {
    socket.fail(cause instanceof CompletionException ? requireNonNull(cause.getCause()) : cause);
    return null;
  }

  private final class MailboxSockets implements PolledSockets {
    private final long id;
    private final Map<Source, PendingSocket> accepted = new HashMap<>();
    private final List<PendingSocket> all = new ArrayList<>();
    private boolean closed;

    MailboxSockets(long id) {
      this.id = id;
    }

    @Override
    public boolean reach(Peer peer) {
      return peer.id() != selfId && connector.offersSocketsTo(peer);
    }

    @Override
    public PolledSocket connect(Peer to, long mailbox, int tag) {
      PendingSocket socket = newSocket();
      byte[] keys = encrypts ? EncryptedSocket.newKeys() : new byte[0];
      var greeting = new SocketGreeting(to.id(), mailbox, selfId, tag, keys);
      connector
          .connect(to)
          .thenCompose(channel -> greet(channel, greeting, socket))
          .exceptionally(cause -> fail(socket, cause));
      return socket;
    }

    @Override
    public PolledSocket accept(Peer from, int tag) {
      return from(new Source(from.id(), tag));
    }

    @Override
    public synchronized void close() {
      closed = true;
      open.remove(id);
      all.forEach(socket -> socket.fail(new ClosedChannelException()));
      all.clear();
    }

    synchronized PendingSocket from(Source source) {
      if (accepted.size() == MAX_ACCEPTED && !accepted.containsKey(source)) {
        return failed(new IOException("a mailbox takes at most " + MAX_ACCEPTED + " connections"));
      }
      return accepted.computeIfAbsent(source, unknown -> newSocket());
    }

    private synchronized PendingSocket newSocket() {
      if (closed) {
        return failed(new ClosedChannelException());
      }
      var socket = new PendingSocket();
      all.add(socket);
      return socket;
    }

    private static PendingSocket failed(IOException cause) {
      var socket = new PendingSocket();
      socket.fail(cause);
      return socket;
    }
  }
}
