package io.busbar.transport.internal.link.netty;

import io.netty.buffer.Unpooled;
import java.nio.ByteBuffer;

/**
 * The first and only frame of a connection that becomes a {@link PolledSocket}.
 *
 * <pre>
 * | kind (1) | receiver (8) | mailbox (8) | sender (8) | tag (4) |
 * </pre>
 *
 * @param receiver the id of the process that is meant, since another may have taken over its port
 */
record SocketGreeting(long receiver, long mailbox, long sender, int tag) {
  /** Differs from the kinds of {@link NettyStream}'s frames. */
  private static final byte KIND = 4;

  private static final int BYTES = 3 * Long.BYTES + Integer.BYTES;

  static boolean isIn(ByteBuffer frame) {
    return frame.remaining() == 1 + BYTES && frame.get(frame.position()) == KIND;
  }

  static SocketGreeting readFrom(ByteBuffer frame) {
    ByteBuffer fields = frame.slice(frame.position() + 1, BYTES);
    return new SocketGreeting(
        fields.getLong(), fields.getLong(), fields.getLong(), fields.getInt());
  }

  /** Returns the frame as it goes on the wire, with Spark's framing. */
  ByteBuffer toBytes() {
    ByteBuffer frame = NettyFrameWriter.newHead(KIND, BYTES);
    frame.putLong(receiver).putLong(mailbox).putLong(sender).putInt(tag).flip();
    NettyFrameWriter.setFraming(Unpooled.wrappedBuffer(frame), 0);
    return frame;
  }
}
