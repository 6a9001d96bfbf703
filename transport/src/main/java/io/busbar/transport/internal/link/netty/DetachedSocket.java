package io.busbar.transport.internal.link.netty;

import io.busbar.memory.internal.RawMemory;
import io.netty.channel.Channel;
import io.netty.channel.ChannelOption;
import io.netty.channel.epoll.EpollSocketChannel;
import io.netty.channel.nio.AbstractNioChannel;
import io.netty.channel.unix.FileDescriptor;
import io.netty.channel.unix.UnixChannel;
import java.io.IOException;
import java.lang.ref.Reference;
import java.nio.ByteBuffer;
import java.nio.channels.SocketChannel;
import java.util.concurrent.CompletableFuture;
import jdk.net.ExtendedSocketOptions;

/** The socket of a Netty channel that Netty has let go of. No call blocks. Not thread-safe. */
abstract class DetachedSocket {
  /** A rank may compute for long between two calls, and a NAT forgets an idle connection. */
  private static final int KEEP_ALIVE_SECONDS = 60;

  /**
   * Takes a channel from its event loop. Netty reads nothing more from it once the loop has ended
   * its current task.
   */
  @SuppressWarnings("FutureReturnValueIgnored") // The result reports every outcome.
  static CompletableFuture<DetachedSocket> detach(Channel channel) {
    var detached = new CompletableFuture<DetachedSocket>();
    channel.config().setAutoRead(false);
    channel
        .deregister()
        .addListener(
            deregistered -> {
              try {
                if (!deregistered.isSuccess() || !channel.isOpen()) {
                  throw new IOException("it was closed at once", deregistered.cause());
                }
                // Spark's idle timer would keep the channel for ever.
                while (channel.pipeline().first() != null) {
                  channel.pipeline().removeFirst();
                }
                channel.config().setOption(ChannelOption.SO_KEEPALIVE, true);
                detached.complete(
                    channel instanceof UnixChannel unix ? new Unix(unix) : new Nio(channel));
              } catch (IOException | RuntimeException e) {
                channel.close();
                detached.completeExceptionally(e);
              }
            });
    return detached;
  }

  /** Returns -1 at the end of the stream. */
  abstract int read(long address, int maxBytes) throws IOException;

  abstract int write(long address, int maxBytes) throws IOException;

  abstract void close() throws IOException;

  /** Writes a few bytes to a connection whose buffer is empty. */
  void writeFully(ByteBuffer bytes) throws IOException {
    ByteBuffer direct = ByteBuffer.allocateDirect(bytes.remaining()).put(bytes);
    try {
      if (write(RawMemory.addressOf(direct), direct.capacity()) < direct.capacity()) {
        throw new IOException("the kernel has no memory for a new connection");
      }
    } finally {
      Reference.reachabilityFence(direct);
    }
  }

  /** For Spark's I/O modes EPOLL and KQUEUE. */
  private static final class Unix extends DetachedSocket {
    private final FileDescriptor socket;

    Unix(UnixChannel channel) {
      socket = channel.fd();
      if (channel instanceof EpollSocketChannel epoll) {
        epoll.config().setTcpKeepIdle(KEEP_ALIVE_SECONDS);
      }
    }

    @Override
    int read(long address, int maxBytes) throws IOException {
      return socket.readAddress(address, 0, maxBytes);
    }

    @Override
    int write(long address, int maxBytes) throws IOException {
      return socket.writeAddress(address, 0, maxBytes);
    }

    @Override
    void close() throws IOException {
      socket.close();
    }
  }

  /** For Spark's I/O mode NIO. */
  private static final class Nio extends DetachedSocket {
    private final SocketChannel socket;
    private final ByteBuffer view = RawMemory.view(0, 0);

    Nio(Channel channel) throws IOException {
      socket = (SocketChannel) ((AbstractNioChannel) channel).unsafe().ch();
      if (socket.supportedOptions().contains(ExtendedSocketOptions.TCP_KEEPIDLE)) {
        socket.setOption(ExtendedSocketOptions.TCP_KEEPIDLE, KEEP_ALIVE_SECONDS);
      }
    }

    @Override
    int read(long address, int maxBytes) throws IOException {
      return socket.read(RawMemory.repoint(view, address, maxBytes));
    }

    @Override
    int write(long address, int maxBytes) throws IOException {
      return socket.write(RawMemory.repoint(view, address, maxBytes));
    }

    @Override
    void close() throws IOException {
      socket.close();
    }
  }
}
