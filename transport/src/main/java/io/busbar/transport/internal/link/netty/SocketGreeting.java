package io.busbar.transport.internal.link.netty;

import io.busbar.transport.internal.PolledSocket;
import java.nio.ByteBuffer;

/**
 * The first and only frame of a connection that becomes a {@link PolledSocket}.
 *
 * <pre>
 * | kind (1) | receiver (8) | mailbox (8) | sender (8) | tag (4) | keys (64, or none) |
 * </pre>
 *
 * @param receiver the id of the process that is meant, since another may have taken over its port
 * @param keys those of an {@link EncryptedSocket}; empty if Spark does not encrypt
 */
record SocketGreeting(long receiver, long mailbox, long sender, int tag, byte[] keys) {
  /** Differs from the kinds of {@link NettyStream}'s frames. */
  private static final byte KIND = 4;

  private static final int BYTES = 1 + 3 * Long.BYTES + Integer.BYTES;

  static boolean isIn(ByteBuffer frame, int keysBytes) {
    return frame.remaining() == BYTES + keysBytes && frame.get(frame.position()) == KIND;
  }

  static SocketGreeting readFrom(ByteBuffer frame) {
    byte[] keys = new byte[frame.remaining() - BYTES];
    ByteBuffer fields = frame.slice().get(BYTES, keys).position(1);
    return new SocketGreeting(
        fields.getLong(), fields.getLong(), fields.getLong(), fields.getInt(), keys);
  }

  ByteBuffer toBytes() {
    ByteBuffer frame = ByteBuffer.allocate(BYTES + keys.length).put(KIND);
    return frame.putLong(receiver).putLong(mailbox).putLong(sender).putInt(tag).put(keys).flip();
  }

  /** Returns the socket through which one side must read and write from now on. */
  DetachedSocket secure(DetachedSocket socket, boolean hasConnected) {
    return keys.length == 0 ? socket : new EncryptedSocket(socket, keys, hasConnected);
  }
}
