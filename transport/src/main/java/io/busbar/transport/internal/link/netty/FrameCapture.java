package io.busbar.transport.internal.link.netty;

import io.netty.buffer.ByteBuf;
import io.netty.channel.Channel;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelOutboundHandlerAdapter;
import io.netty.channel.ChannelPromise;
import io.netty.channel.FileRegion;
import io.netty.util.ReferenceCountUtil;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.Channels;
import java.util.concurrent.CompletableFuture;
import org.apache.spark.network.buffer.NioManagedBuffer;
import org.apache.spark.network.protocol.OneWayMessage;

/** Takes what Spark's encoder and cipher make of a frame, in place of the socket. */
final class FrameCapture extends ChannelOutboundHandlerAdapter {
  private final ByteArrayOutputStream captured = new ByteArrayOutputStream();

  private FrameCapture() {}

  /**
   * Returns the bytes that would go on the wire, and closes the channel if that fails. The channel
   * writes nothing from now on.
   */
  @SuppressWarnings("FutureReturnValueIgnored") // The result reports every outcome.
  static CompletableFuture<ByteBuffer> encode(Channel channel, ByteBuffer frame) {
    var encoded = new CompletableFuture<ByteBuffer>();
    var capture = new FrameCapture();
    channel.pipeline().addFirst(capture);
    channel
        .writeAndFlush(new OneWayMessage(new NioManagedBuffer(frame)))
        .addListener(
            written -> {
              if (written.isSuccess()) {
                encoded.complete(ByteBuffer.wrap(capture.captured.toByteArray()));
              } else {
                channel.close();
                encoded.completeExceptionally(written.cause());
              }
            });
    return encoded;
  }

  @Override
  public void write(ChannelHandlerContext context, Object message, ChannelPromise promise)
      throws IOException {
    try {
      if (message instanceof FileRegion region) {
        while (region.transferred() < region.count()) {
          region.transferTo(Channels.newChannel(captured), region.transferred());
        }
      } else {
        ((ByteBuf) message).readBytes(captured, ((ByteBuf) message).readableBytes());
      }
    } finally {
      ReferenceCountUtil.release(message);
    }
    promise.trySuccess();
  }
}
