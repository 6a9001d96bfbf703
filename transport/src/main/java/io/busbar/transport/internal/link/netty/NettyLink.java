package io.busbar.transport.internal.link.netty;

import static java.util.Objects.requireNonNull;

import io.busbar.transport.internal.Peer;
import io.busbar.transport.internal.PolledSockets;
import io.busbar.transport.internal.link.Link;
import io.busbar.transport.internal.link.MessageHeader;
import io.busbar.transport.internal.link.ProcessLocation;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import io.netty.channel.AdaptiveRecvByteBufAllocator;
import io.netty.channel.Channel;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.SimpleChannelInboundHandler;
import io.netty.handler.ssl.SslHandler;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import org.apache.spark.network.TransportContext;
import org.apache.spark.network.client.RpcResponseCallback;
import org.apache.spark.network.client.TransportClient;
import org.apache.spark.network.client.TransportClientFactory;
import org.apache.spark.network.protocol.OneWayMessage;
import org.apache.spark.network.server.OneForOneStreamManager;
import org.apache.spark.network.server.RpcHandler;
import org.apache.spark.network.server.StreamManager;
import org.apache.spark.network.server.TransportChannelHandler;
import org.apache.spark.network.server.TransportServer;
import org.apache.spark.network.util.NettyUtils;
import org.apache.spark.network.util.TransportConf;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Carries messages over Spark's Netty stack, with Spark's authentication and encryption. Each side
 * of a pair sends over a connection of its own; {@link NettyStream} has the protocol.
 */
public final class NettyLink implements Link {
  private static final Logger LOG = LoggerFactory.getLogger(NettyLink.class);

  /**
   * The maximum size of one socket read. With Netty's default of 64 KiB, a reply would take many
   * system calls.
   */
  private static final int READ_BYTES = 512 << 10;

  private static final long CLOSE_MS = 1000;

  private final NettyOptions options;
  private final boolean offersSockets;
  private volatile @Nullable SocketRegistry sockets;
  private final Set<Channel> channels = ConcurrentHashMap.newKeySet();

  /**
   * Connecting and authenticating block, for as long as Spark's timeouts if the peer is
   * unreachable. So each attempt gets its own thread, and none waits for another.
   */
  private final ExecutorService connector =
      Executors.newCachedThreadPool(NettyUtils.createThreadFactory("busbar-connect"));

  private final TransportContext context;
  private final TransportClientFactory clients;
  private @Nullable TransportServer server;
  private volatile List<Host> shards = List.of();

  /** Null if no peer may map this process's memory. */
  private final @Nullable ProcessLocation location;

  public NettyLink(NettyOptions options) {
    this(options, null, true);
  }

  /**
   * With a location, peers that are in the same one and have one too read each other's memory in
   * place.
   *
   * @param isFastest whether no faster link reaches other hosts
   */
  public NettyLink(NettyOptions options, @Nullable ProcessLocation location, boolean isFastest) {
    this.options = options;
    // Whoever asks for TLS may be bound to that protocol, which cannot leave Netty's event loop.
    offersSockets =
        isFastest && !Boolean.parseBoolean(options.conf().get("spark.ssl.rpc.enabled", "false"));
    this.location = location;
    context = new TransportContext(options.conf(), new FirstFrameHandler());
    clients = context.createClientFactory(options.clientBootstraps());
  }

  @Override
  public String name() {
    return "netty";
  }

  @Override
  public String start(long selfId, List<Host> hosts) throws IOException {
    shards = hosts;
    sockets =
        offersSockets
            ? new SocketRegistry(selfId, encryptsItself(options.conf()), new SocketConnector())
            : null;
    for (int retry = 0; ; retry++) {
      try {
        server =
            context.createServer(
                options.bindAddress(), options.port() + retry, options.serverBootstraps());
        return new NettyAddress(options.host(), server.getPort(), offersSockets, location)
            .toString();
      } catch (Exception e) { // Netty throws checked exceptions without declaring them.
        if (options.port() == 0 || retry >= options.portRetries()) {
          throw new IOException(
              "Busbar cannot listen on "
                  + options.bindAddress()
                  + ", port "
                  + options.port()
                  + ": "
                  + e,
              e);
        }
      }
    }
  }

  @Override
  public Connection connect(Peer peer, int epoch) {
    NettyAddress address = addressOf(peer);
    boolean sharesMemory =
        location != null
            && address.location() != null
            && location.sharesMemoryWith(address.location());
    Host shard = shardOf(peer.id());
    NettyStream stream = new NettyStream(shard, peer.id(), epoch, sharesMemory);
    connector.execute(
        () -> {
          try {
            attach(stream, shard, newChannel(address));
          } catch (Throwable failure) {
            stream.fail(failure);
          }
        });
    return stream;
  }

  @Override
  public @Nullable PolledSockets openSockets(long mailbox) {
    SocketRegistry registry = sockets;
    return registry == null ? null : registry.open(mailbox);
  }

  @Override
  public void close() {
    connector.shutdownNow();
    Optional.ofNullable(sockets).ifPresent(SocketRegistry::close);
    channels.forEach(channel -> channel.close().awaitUninterruptibly(CLOSE_MS));
    if (server != null) {
      server.close();
    }
    clients.close();
    context.close();
  }

  private NettyAddress addressOf(Peer peer) {
    return NettyAddress.parse(requireNonNull(peer.addresses().get(name())));
  }

  /** Connects and authenticates, which blocks. */
  private Channel newChannel(NettyAddress address) throws IOException, InterruptedException {
    return clients.createUnmanagedClient(address.host(), address.port()).getChannel();
  }

  private static boolean encryptsItself(TransportConf conf) {
    return conf.encryptionEnabled() || conf.saslEncryption();
  }

  private boolean isPlain(Channel channel) {
    return !encryptsItself(options.conf()) && !hasTls(channel);
  }

  private static boolean hasTls(Channel channel) {
    return channel.pipeline().get(SslHandler.class) != null;
  }

  private Host shardOf(long peerId) {
    return shards.get(Link.shardOf(peerId, shards.size()));
  }

  /** Routes an authenticated channel's frames to a stream. */
  @SuppressWarnings("FutureReturnValueIgnored") // It is the future that was passed in.
  private void attach(NettyStream stream, Host shard, Channel channel) {
    boolean isPlain = isPlain(channel);
    String sparkHandler = channel.pipeline().context(TransportChannelHandler.class).name();
    channel.pipeline().addBefore(sparkHandler, "busbar", new FrameHandler(stream));
    channel
        .config()
        .setRecvByteBufAllocator(new AdaptiveRecvByteBufAllocator(256, 4096, READ_BYTES));
    channels.add(channel);
    shard.locked(() -> stream.attach(channel, isPlain));
    channel
        .closeFuture()
        .addListener(
            closed -> {
              channels.remove(channel);
              stream.fail(new IOException("the connection was closed"));
            });
  }

  private final class SocketConnector implements SocketRegistry.Connector {
    @Override
    public boolean offersSocketsTo(Peer peer) {
      return peer.addresses().containsKey(name()) && addressOf(peer).offersSockets();
    }

    @Override
    @SuppressWarnings("FutureReturnValueIgnored") // Nothing depends on the refused channel.
    public CompletableFuture<Channel> connect(Peer peer) {
      var connected = new CompletableFuture<Channel>();
      connector.execute(
          () -> {
            try {
              Channel channel = newChannel(addressOf(peer));
              if (hasTls(channel)) {
                channel.close();
                throw new IOException("it has TLS, but no setting of Spark's says so");
              }
              connected.complete(channel);
            } catch (Throwable failure) {
              connected.completeExceptionally(failure);
            }
          });
      return connected;
    }
  }

  /** Intercepts frames ahead of Spark's handler, which would copy each into one heap buffer. */
  private static final class FrameHandler extends SimpleChannelInboundHandler<OneWayMessage> {
    private final NettyStream stream;

    FrameHandler(NettyStream stream) {
      this.stream = stream;
    }

    @Override
    protected void channelRead0(ChannelHandlerContext context, OneWayMessage message)
        throws IOException {
      ByteBuf frame = (ByteBuf) message.body().convertToNetty();
      try {
        stream.onFrame(frame);
      } finally {
        frame.release();
        message.body().release();
      }
    }
  }

  /**
   * Handles the first frame of an accepted connection, which identifies the peer, and attaches a
   * stream for the rest.
   */
  private final class FirstFrameHandler extends RpcHandler {
    private final StreamManager noStreams = new OneForOneStreamManager();

    @Override
    @SuppressWarnings("FutureReturnValueIgnored") // Nothing depends on the channel yet.
    public void receive(TransportClient client, ByteBuffer frame) {
      SocketRegistry registry = sockets;
      if (registry != null && registry.isGreeting(frame) && !hasTls(client.getChannel())) {
        registry.onGreeting(SocketGreeting.readFrom(frame), client.getChannel());
        return;
      }
      try {
        MessageHeader first = NettyStream.peekFirstHeader(frame);
        Host shard = shardOf(first.sender);
        var stream = new NettyStream(shard, first.sender, first.epoch, false);
        attach(stream, shard, client.getChannel());
        stream.onFrame(Unpooled.wrappedBuffer(frame));
      } catch (IOException e) {
        LOG.warn(
            "Busbar refuses a connection from {}: {}", client.getSocketAddress(), e.getMessage());
        client.getChannel().close();
      }
    }

    @Override
    public void receive(TransportClient client, ByteBuffer message, RpcResponseCallback callback) {
      callback.onFailure(new IOException("Busbar's port takes no calls."));
    }

    @Override
    public StreamManager getStreamManager() {
      return noStreams;
    }
  }
}
