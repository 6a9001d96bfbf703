package io.busbar.transport.internal;

import io.busbar.memory.MemoryKind;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.List;

/**
 * What every message starts with, on every link. Fields may be added at the end, never changed.
 *
 * <pre>
 *  0  version   1  type   2  memory kind   3  1 if rendezvous   4  sequence
 *  8  sender
 * 16  mailbox
 * 24  tag; in a CREDIT, the bytes that were claimed
 * 32  label, first half
 * 40  label, second half
 * 48  payload length
 * 56  epoch
 * </pre>
 *
 * Numbers are big-endian.
 *
 * @param rendezvous whether the payload waits at the sender until the receiver says where it goes
 * @param sequence counts the messages of one connection, and wraps
 * @param epoch counts the connections between the two peers
 */
public record Header(
    Type type,
    MemoryKind kind,
    boolean rendezvous,
    int sequence,
    long sender,
    long mailbox,
    long tag,
    Label label,
    long length,
    int epoch) {
  public static final int BYTES = 60;
  static final byte VERSION = 1;

  /** The most bytes that travel without waiting for the receiver. */
  public static final int MAX_EAGER_BYTES = 64 << 10;

  /** What a message is for. */
  public enum Type {
    DATA,
    /** Opens a connection, and carries the sender's {@link Peer}. */
    HELLO,
    /** Asks for a sign of life. */
    PING,
    /** Answers a HELLO or a PING. */
    PONG,
    /** Lets the receiver of this message send more eager bytes. */
    CREDIT
  }

  /** The position in these lists is the code on the wire. */
  private static final List<Type> TYPES =
      List.of(Type.DATA, Type.HELLO, Type.PING, Type.PONG, Type.CREDIT);

  private static final List<MemoryKind> KINDS =
      List.of(MemoryKind.HOST, MemoryKind.PINNED, MemoryKind.DEVICE);

  /** Writes the header at the buffer's position, and advances it. */
  public void writeTo(ByteBuffer out) {
    out.put(VERSION)
        .put((byte) TYPES.indexOf(type))
        .put((byte) KINDS.indexOf(kind))
        .put((byte) (rendezvous ? 1 : 0))
        .putInt(sequence)
        .putLong(sender)
        .putLong(mailbox)
        .putLong(tag)
        .putLong(label.first())
        .putLong(label.second())
        .putLong(length)
        .putInt(epoch);
  }

  /** Reads and checks a header at the buffer's position, and advances it. */
  public static Header readFrom(ByteBuffer in) throws IOException {
    if (in.hasRemaining() && in.get(in.position()) != VERSION) {
      throw new IOException(
          "A peer speaks version "
              + in.get(in.position())
              + " of Busbar's protocol, but this executor speaks "
              + VERSION
              + ". Give every executor the same Busbar jar.");
    }
    if (in.remaining() < BYTES) {
      throw new IOException("A header has " + in.remaining() + " of " + BYTES + " bytes.");
    }
    in.get();
    Header header =
        new Header(
            decode(TYPES, in.get()),
            decode(KINDS, in.get()),
            in.get() != 0,
            in.getInt(),
            in.getLong(),
            in.getLong(),
            in.getLong(),
            new Label(in.getLong(), in.getLong()),
            in.getLong(),
            in.getInt());
    if (header.length < 0
        || (header.rendezvous ? header.type != Type.DATA : header.length > MAX_EAGER_BYTES)) {
      throw new IOException("A header is damaged: " + header);
    }
    return header;
  }

  private static <T> T decode(List<T> values, byte code) throws IOException {
    if (code < 0 || code >= values.size()) {
      throw new IOException("A header is damaged: " + code + " is none of " + values);
    }
    return values.get(code);
  }
}
