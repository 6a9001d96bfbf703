package io.busbar.transport.internal.netty;

import static java.util.Objects.requireNonNull;

import io.busbar.transport.internal.Link;
import io.busbar.transport.internal.Peer;
import io.netty.channel.Channel;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import org.apache.spark.network.TransportContext;
import org.apache.spark.network.client.RpcResponseCallback;
import org.apache.spark.network.client.TransportClient;
import org.apache.spark.network.client.TransportClientFactory;
import org.apache.spark.network.server.OneForOneStreamManager;
import org.apache.spark.network.server.RpcHandler;
import org.apache.spark.network.server.StreamManager;
import org.apache.spark.network.server.TransportServer;
import org.apache.spark.network.util.NettyUtils;
import org.jspecify.annotations.Nullable;

/**
 * Carries messages over Spark's Netty stack, with Spark's authentication and encryption. Each side
 * of a pair sends over a connection of its own; {@link NettyStream} has the protocol.
 */
public final class NettyLink implements Link {
  private static final int CONNECTOR_THREADS = 8;

  private final NettyOptions options;
  private final Map<Channel, NettyStream> streams = new HashMap<>();

  /** Connecting and authenticating block. The queue holds at most an attempt for each peer. */
  private final ThreadPoolExecutor connector =
      new ThreadPoolExecutor(
          CONNECTOR_THREADS,
          CONNECTOR_THREADS,
          10,
          TimeUnit.SECONDS,
          new LinkedBlockingQueue<>(),
          NettyUtils.createThreadFactory("busbar-connect"));

  private final TransportContext context;
  private final TransportClientFactory clients;
  private @Nullable TransportServer server;
  private @Nullable Host host;

  public NettyLink(NettyOptions options) {
    this.options = options;
    connector.allowCoreThreadTimeOut(true);
    context = new TransportContext(options.conf(), new Inbound());
    clients = context.createClientFactory(options.clientBootstraps());
  }

  @Override
  public String name() {
    return "netty";
  }

  @Override
  public String start(Host host) throws IOException {
    this.host = host;
    for (int retry = 0; ; retry++) {
      try {
        server =
            context.createServer(
                options.bindAddress(), options.port() + retry, options.serverBootstraps());
        return options.host() + " " + server.getPort();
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
    String address = requireNonNull(peer.addresses().get(name()));
    int space = address.indexOf(' ');
    int port = Integer.parseInt(address.substring(space + 1));
    Host transport = requireNonNull(host);
    NettyStream stream = new NettyStream(transport);
    stream.identify(peer.id(), epoch);
    connector.execute(
        () -> {
          try {
            Channel channel =
                clients.createUnmanagedClient(address.substring(0, space), port).getChannel();
            transport.locked(
                () -> {
                  streams.put(channel, stream);
                  attach(stream, channel);
                });
          } catch (Throwable failure) {
            transport.locked(() -> stream.fail(failure));
          }
        });
    return stream;
  }

  @Override
  public void close() {
    connector.shutdownNow();
    if (host != null) {
      host.locked(() -> List.copyOf(streams.values()).forEach(NettyStream::close));
    }
    if (server != null) {
      server.close();
    }
    clients.close();
    context.close();
  }

  @SuppressWarnings("FutureReturnValueIgnored") // It is the future that was passed in.
  private void attach(NettyStream stream, Channel channel) {
    stream.attach(channel);
    channel
        .closeFuture()
        .addListener(
            closed ->
                requireNonNull(host)
                    .locked(
                        () -> {
                          streams.remove(channel);
                          stream.fail(new IOException("the connection was closed"));
                        }));
  }

  private final class Inbound extends RpcHandler {
    private final StreamManager noStreams = new OneForOneStreamManager();

    @Override
    public void receive(TransportClient client, ByteBuffer frame) {
      Host transport = requireNonNull(host);
      transport.locked(
          () -> {
            NettyStream stream = streams.get(client.getChannel());
            if (stream == null) {
              stream = new NettyStream(transport);
              streams.put(client.getChannel(), stream);
              attach(stream, client.getChannel());
            }
            stream.onFrame(frame);
          });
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
