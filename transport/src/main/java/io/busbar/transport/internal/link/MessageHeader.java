package io.busbar.transport.internal.link;

import io.busbar.memory.MemoryKind;
import io.busbar.transport.internal.TransportOptions;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.Locale;

/**
 * What every message starts with, on every link. Within a version, fields may be added at the end,
 * never changed.
 *
 * <pre>
 *  0  version   1  type   2  memory kind   3  1 if rendezvous   4  sequence
 *  8  sender
 * 16  mailbox
 * 24  tag
 * 32  label, first half
 * 40  label, second half
 * 48  payload length
 * 56  epoch
 * and for the types from LEASE on, which name a range of memory:
 * 60  memory: a shared segment, or a region
 * 68  offset
 * 76  span
 * 84  generation
 * </pre>
 *
 * Numbers are big-endian. One object serves message after message, so that they make no garbage:
 * whoever needs a header beyond the call that passed it keeps a {@link #copy}.
 */
public final class MessageHeader {
  public static final int BYTES = 60;
  public static final int MAX_BYTES = 88;
  public static final byte VERSION = 2;

  /** The most bytes in a PIECE that does not wait for a rendezvous. */
  public static final int MAX_PIECE_BYTES = 1 << 20;

  /** What a message is for. The position here is the code on the wire. */
  public enum Type {
    /** A message to a mailbox. */
    DATA,
    /** Opens a connection, and carries the sender's {@link Peer}. */
    HELLO,
    /** Asks for a sign of life. */
    PING,
    /** Answers a HELLO or a PING. */
    PONG,
    /** Asks for a first CREDIT. */
    WINDOW,
    /** Lets the receiver of this message send as many more eager bytes as the tag says. */
    CREDIT,
    /** Ends the LEASE whose sequence is the tag. A label asks for the bytes as DATA instead. */
    RETURN,
    /** Answers the STAGED whose sequence is the tag, with the mailbox for its chunks, or none. */
    ACCEPT,
    /** Takes back the GRANT for the region in the tag. */
    REVOKE,
    /** Answers a REVOKE, once nothing touches the region any more. */
    RELEASE,
    /** Says that a signal has been written directly to the region in the tag. */
    WAKE,
    /**
     * Starts the call in the tag. The mailbox is the service, and the label the room for a reply.
     */
    REQUEST,
    /** Answers a REQUEST that no service takes. */
    NO_SERVICE,
    /** Ends the call's LEASED ranges. The label says how. */
    READ,
    /** Answers a READ: the ranges were still leased when it came, so what was read is good. */
    CONFIRM,
    /** As DATA, but the bytes stay in a shared segment, for the receiver to read there. */
    LEASE,
    /** As DATA, but the bytes are in device memory, and follow in chunks once they are wanted. */
    STAGED,
    /** Writes to a region. The label has a signal's offset and value. */
    PUT,
    /** Allows direct writes to the region in the tag, which lies in a shared segment. */
    GRANT,
    /** The bytes at an offset of the call's reply, whose whole length is the span. */
    PIECE,
    /** As PIECE, but lists ranges for the caller to read. With an offset, it may take its time. */
    LEASED
  }

  private static final Type[] TYPES = Type.values();
  private static final MemoryKind[] KINDS = {MemoryKind.HOST, MemoryKind.PINNED, MemoryKind.DEVICE};

  public Type type = Type.DATA;
  public MemoryKind kind = MemoryKind.HOST;

  /** Whether the payload waits at the sender until the receiver says where it goes. */
  public boolean rendezvous;

  /** Counts the messages of one connection, and wraps. */
  public int sequence;

  public long sender;
  public long mailbox;
  public long tag;
  public long labelFirst;
  public long labelSecond;

  /** Of the payload that the link carries. */
  public long length;

  /** Counts the connections between the two peers. */
  public int epoch;

  public long memory;
  public long offset;
  public long span;
  public int generation;

  /** Returns the length of the message, wherever its bytes are. */
  public long messageBytes() {
    return type == Type.LEASE || type == Type.STAGED ? span : length;
  }

  /** Starts a new message, with no fields of the last one. */
  public MessageHeader reset(Type newType, long newTag) {
    type = newType;
    tag = newTag;
    rendezvous = false;
    mailbox = 0;
    labelFirst = 0;
    labelSecond = 0;
    memory = 0;
    offset = 0;
    span = 0;
    generation = 0;
    return this;
  }

  public MessageHeader copy() {
    return new MessageHeader().set(this);
  }

  public MessageHeader set(MessageHeader other) {
    type = other.type;
    kind = other.kind;
    rendezvous = other.rendezvous;
    sequence = other.sequence;
    sender = other.sender;
    mailbox = other.mailbox;
    tag = other.tag;
    labelFirst = other.labelFirst;
    labelSecond = other.labelSecond;
    length = other.length;
    epoch = other.epoch;
    memory = other.memory;
    offset = other.offset;
    span = other.span;
    generation = other.generation;
    return this;
  }

  /** Writes the header at the buffer's position, and advances it. */
  @SuppressWarnings("EnumOrdinal") // WireFormatTest pins the codes.
  public void writeTo(ByteBuffer out) {
    out.put(VERSION)
        .put((byte) type.ordinal())
        .put((byte) (kind == MemoryKind.HOST ? 0 : kind == MemoryKind.PINNED ? 1 : 2))
        .put((byte) (rendezvous ? 1 : 0))
        .putInt(sequence)
        .putLong(sender)
        .putLong(mailbox)
        .putLong(tag)
        .putLong(labelFirst)
        .putLong(labelSecond)
        .putLong(length)
        .putInt(epoch);
    if (namesMemory()) {
      out.putLong(memory).putLong(offset).putLong(span).putInt(generation);
    }
  }

  /** Reads and checks a header at the buffer's position, and advances it. */
  public MessageHeader readFrom(ByteBuffer in) throws IOException {
    int available = in.remaining();
    if (available > 0 && in.get(in.position()) != VERSION) {
      throw new IOException(
          "A peer speaks version "
              + in.get(in.position())
              + " of Busbar's protocol, but this executor speaks "
              + VERSION
              + ". Give every executor the same Busbar jar.");
    }
    expect(BYTES, available);
    in.get();
    reset(decode(TYPES, in.get()), 0);
    kind = decode(KINDS, in.get());
    rendezvous = in.get() != 0;
    sequence = in.getInt();
    sender = in.getLong();
    mailbox = in.getLong();
    tag = in.getLong();
    labelFirst = in.getLong();
    labelSecond = in.getLong();
    length = in.getLong();
    epoch = in.getInt();
    if (namesMemory()) {
      expect(MAX_BYTES, available);
      memory = in.getLong();
      offset = in.getLong();
      span = in.getLong();
      generation = in.getInt();
    }
    if ((length | offset | span) < 0 || !mayCarryItsPayload()) {
      throw new IOException("A header is damaged: " + this);
    }
    return this;
  }

  @Override
  public String toString() {
    return String.format(
        Locale.ROOT,
        "%s %d.%d from %x to mailbox %d, tag %d, with %,d bytes of %s memory%s",
        type,
        epoch,
        sequence,
        sender,
        mailbox,
        tag,
        length,
        kind,
        rendezvous ? " on offer" : "");
  }

  private boolean mayCarryItsPayload() {
    if (type == Type.PIECE) {
      return rendezvous || length <= MAX_PIECE_BYTES;
    }
    return rendezvous
        ? type == Type.DATA || type == Type.PUT
        : length <= TransportOptions.Thresholds.MAX_EAGER_BYTES;
  }

  private boolean namesMemory() {
    return type.compareTo(Type.LEASE) >= 0;
  }

  private static void expect(int bytes, int available) throws IOException {
    if (available < bytes) {
      throw new IOException("A header has " + available + " of " + bytes + " bytes.");
    }
  }

  private static <T> T decode(T[] values, byte code) throws IOException {
    if (code < 0 || code >= values.length) {
      throw new IOException(
          "A header is damaged: " + code + " is none of " + Arrays.toString(values));
    }
    return values[code];
  }
}
