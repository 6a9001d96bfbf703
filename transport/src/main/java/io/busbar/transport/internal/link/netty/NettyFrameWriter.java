package io.busbar.transport.internal.link.netty;

import io.busbar.transport.internal.link.Link;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import io.netty.channel.Channel;
import io.netty.channel.ChannelFuture;
import io.netty.channel.DefaultFileRegion;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.util.Queue;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.atomic.AtomicBoolean;
import org.agrona.concurrent.ManyToOneConcurrentLinkedQueue;
import org.apache.spark.network.buffer.NettyManagedBuffer;
import org.apache.spark.network.protocol.Message;
import org.apache.spark.network.protocol.OneWayMessage;

/**
 * Writes one connection's frames, in order, as Spark's {@code OneWayMessage}s. Callers hold the
 * shard's lock; the writes happen later on the channel's event loop, without it.
 *
 * <p>On an unencrypted channel this class does Spark's framing itself. Spark's encoder would wrap
 * each frame in its own {@code FileRegion}, which Netty can neither gather with other writes nor
 * pass to {@code sendfile}.
 */
// The future of a frame's last write covers the whole frame.
@SuppressWarnings("FutureReturnValueIgnored")
final class NettyFrameWriter {
  /** The size of Spark's framing: the frame's length, the message type and the body's length. */
  private static final int FRAMING_BYTES = Long.BYTES + 1 + Integer.BYTES;

  /** A frame: its head, and a body that is a {@code ByteBuf} or a file region. */
  private record Frame(ByteBuf head, Object body, int bodyBytes, Link.Completion written) {}

  private final Link.Host host;
  private final Channel channel;
  private final boolean isPlain;
  private final Queue<Frame> frames = new ManyToOneConcurrentLinkedQueue<>();
  private final AtomicBoolean scheduled = new AtomicBoolean();

  NettyFrameWriter(Link.Host host, Channel channel, boolean isPlain) {
    this.host = host;
    this.channel = channel;
    this.isPlain = isPlain;
  }

  /** Returns a buffer for the start of a frame, with room before it for Spark's framing. */
  static ByteBuffer newHead(byte kind, int moreBytes) {
    return ByteBuffer.allocate(FRAMING_BYTES + 1 + moreBytes).position(FRAMING_BYTES).put(kind);
  }

  /** Fills in Spark's framing at the start of a head from {@link #newHead}. */
  private static void setFraming(ByteBuf head, int bodyBytes) {
    int length = head.readableBytes() + bodyBytes;
    head.setLong(0, length);
    head.setByte(Long.BYTES, Message.Type.OneWayMessage.id());
    head.setInt(Long.BYTES + 1, length - FRAMING_BYTES);
  }

  boolean sendsFiles() {
    return isPlain;
  }

  void write(ByteBuffer head, ByteBuffer body, Link.Completion written) {
    add(head, Unpooled.wrappedBuffer(body), body.remaining(), written);
  }

  void write(ByteBuffer head, FileChannel file, long position, int bytes, Link.Completion written) {
    var region =
        new DefaultFileRegion(file, position, bytes) {
          @Override
          protected void deallocate() {} // The caller closes the file.
        };
    add(head, region, bytes, written);
  }

  void close() {
    channel.close();
  }

  private void add(ByteBuffer head, Object body, int bodyBytes, Link.Completion written) {
    frames.add(new Frame(Unpooled.wrappedBuffer(head.flip()), body, bodyBytes, written));
    if (scheduled.compareAndSet(false, true)) {
      host.afterUnlock(this::schedule);
    }
  }

  private void schedule() {
    try {
      channel.eventLoop().execute(this::drain);
    } catch (RejectedExecutionException stopped) {
      host.locked(
          () -> {
            for (Frame frame = frames.poll(); frame != null; frame = frames.poll()) {
              frame.written.onDone(stopped);
            }
            scheduled.set(false);
          });
    }
  }

  private void drain() {
    scheduled.set(false);
    for (Frame frame = frames.poll(); frame != null; frame = frames.poll()) {
      Link.Completion written = frame.written;
      (isPlain ? writePlain(frame) : writeThroughSpark(frame))
          .addListener(result -> host.locked(() -> written.onDone(result.cause())));
    }
    channel.flush();
  }

  private ChannelFuture writePlain(Frame frame) {
    setFraming(frame.head, frame.bodyBytes);
    ChannelFuture head = channel.write(frame.head);
    return frame.bodyBytes == 0 ? head : channel.write(frame.body);
  }

  private ChannelFuture writeThroughSpark(Frame frame) {
    ByteBuf whole =
        Unpooled.wrappedBuffer(frame.head.skipBytes(FRAMING_BYTES), (ByteBuf) frame.body);
    return channel.write(new OneWayMessage(new NettyManagedBuffer(whole)));
  }
}
