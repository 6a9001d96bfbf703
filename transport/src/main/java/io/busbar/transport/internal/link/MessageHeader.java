package io.busbar.transport.internal.link;

import io.busbar.memory.MemoryKind;
import io.busbar.transport.internal.TransportOptions;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.Locale;

/**
 * The header of every message, on every link. Within a version, fields may be added at the end, but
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
 * Numbers are big-endian. Header objects are mutable and reused, to avoid garbage. Code that needs
 * a header after the call that passed it must keep a {@link #copy}.
 */
public final class MessageHeader {
  public static final int BYTES = 60;
  public static final int MAX_BYTES = 88;
  public static final byte VERSION = 2;

  /** The maximum size of a PIECE that is sent eagerly. */
  public static final int MAX_PIECE_BYTES = 1 << 20;

  /** The message types. A type's ordinal is its code on the wire. */
  public enum Type {
    /** A message to a mailbox. */
    DATA,
    /** Opens a connection, and carries the sender's {@link Peer}. */
    HELLO,
    /** Asks the peer to show that it is alive. */
    PING,
    /** Answers a HELLO or a PING. */
    PONG,
    /** Asks the peer for an initial CREDIT. */
    WINDOW,
    /** Allows the peer to send more eager bytes. The tag is their number. */
    CREDIT,
    /**
     * Ends the LEASE whose sequence is the tag. A nonzero label means that the segment could not be
     * mapped, and asks for the bytes as DATA.
     */
    RETURN,
    /**
     * Answers the STAGED whose sequence is the tag. The mailbox will receive the chunks, or is 0 if
     * the message is not wanted.
     */
    ACCEPT,
    /** Revokes the GRANT for the region whose key is the tag. */
    REVOKE,
    /** Answers a REVOKE, once the writer no longer touches the region. */
    RELEASE,
    /**
     * Wakes the owner of the region whose key is the tag, after a signal was written through shared
     * memory.
     */
    WAKE,
    /**
     * Starts an RPC. The tag is the call's id, the mailbox is the service, and the label is the
     * maximum size of the reply.
     */
    REQUEST,
    /** Answers a REQUEST for a service that is not running. */
    NO_SERVICE,
    /** Returns a call's LEASED ranges to the server. The label is a {@code ReadOutcome}. */
    READ,
    /**
     * Answers a READ: the ranges were still leased when it arrived, so the bytes read by RDMA are
     * valid.
     */
    CONFIRM,
    /**
     * Like DATA, but the bytes stay in the sender's shared segment, where the receiver reads them.
     */
    LEASE,
    /**
     * Like DATA, but the bytes are in device memory, and follow in pinned chunks after an ACCEPT.
     */
    STAGED,
    /** Writes to a region. The label's halves are a signal's offset and value. */
    PUT,
    /**
     * Allows the peer to map the region whose key is the tag, and write to it through shared
     * memory.
     */
    GRANT,
    /**
     * Part of an RPC's reply. The offset is its position in the reply, and the span is the whole
     * reply's length.
     */
    PIECE,
    /**
     * Like PIECE, but the payload lists ranges that the caller reads itself. A nonzero offset
     * allows it to keep them and read in place.
     */
    LEASED
  }

  private static final Type[] TYPES = Type.values();
  private static final MemoryKind[] KINDS = {MemoryKind.HOST, MemoryKind.PINNED, MemoryKind.DEVICE};

  public Type type = Type.DATA;
  public MemoryKind kind = MemoryKind.HOST;

  /** Whether the payload waits at the sender until the receiver says where it goes. */
  public boolean rendezvous;

  /** The message's number within its connection. It wraps around. */
  public int sequence;

  public long sender;
  public long mailbox;
  public long tag;
  public long labelFirst;
  public long labelSecond;

  /** The length of the payload that the link carries. */
  public long length;

  /**
   * The number of the connection attempt between the two peers. Messages from an older epoch are
   * stale.
   */
  public int epoch;

  public long memory;
  public long offset;
  public long span;
  public int generation;

  /** Returns the length of the message, wherever its bytes are. */
  public long messageBytes() {
    return type == Type.LEASE || type == Type.STAGED ? span : length;
  }

  /** Clears the fields that depend on the type, to reuse this object for a new message. */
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
        rendezvous ? " by rendezvous" : "");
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
