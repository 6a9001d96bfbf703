package io.busbar.transport.internal.link.netty;

import static java.util.Objects.requireNonNull;

import io.busbar.memory.MemoryKind;
import io.busbar.memory.internal.pool.PooledBuffer;
import io.busbar.transport.internal.link.Link;
import io.busbar.transport.internal.link.MessageHeader;
import io.netty.buffer.ByteBuf;
import io.netty.channel.Channel;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.util.ArrayList;
import java.util.List;
import org.agrona.collections.Int2ObjectHashMap;
import org.jspecify.annotations.Nullable;

/**
 * The frames of one TCP connection. Guarded by the shard's lock, which {@link #onFrame} takes
 * itself so that it can copy without it.
 *
 * <pre>
 * MESSAGE  kind  header  payload      eager; or with no payload, an offer
 * ACCEPT   kind  sequence             the receiver wants the payload of that offer
 * DECLINE  kind  sequence             it does not
 * CHUNK    kind  sequence  bytes      the next piece of an accepted payload
 * </pre>
 *
 * A peer names no address: it can only fill a receive or a reply that this side has matched to it.
 */
final class NettyStream implements Link.Connection {
  private static final byte MESSAGE = 0;
  private static final byte ACCEPT = 1;
  private static final byte DECLINE = 2;
  private static final byte CHUNK = 3;

  private static final int CHUNK_BYTES = 256 << 10;
  private static final ByteBuffer NO_BYTES = ByteBuffer.allocate(0);

  /** A payload on its way in or out. */
  private static final class Flow {
    final int sequence;
    final PooledBuffer buffer;
    final long length;
    final Link.Completion completion;
    long moved;

    Flow(int sequence, PooledBuffer buffer, long length, Link.Completion completion) {
      this.sequence = sequence;
      this.buffer = buffer;
      this.length = length;
      this.completion = completion;
    }
  }

  /** Where the rest of the frame at hand goes, and who hears once it is there. */
  private record Delivery(PooledBuffer target, Link.Completion completion) {}

  private final Link.Host host;
  private final long peerId;
  private final int epoch;
  private final Int2ObjectHashMap<Flow> offered = new Int2ObjectHashMap<>();
  private final Int2ObjectHashMap<Flow> incoming = new Int2ObjectHashMap<>();

  /** Writes made before the connection was up: only a greeting and its answer. */
  private final List<Runnable> early = new ArrayList<>();

  private @Nullable NettyFrameWriter sink;
  private @Nullable Throwable failure;

  /** Set and used by the channel's thread alone. */
  private @Nullable Delivery delivery;

  NettyStream(Link.Host host, long peerId, int epoch) {
    this.host = host;
    this.peerId = peerId;
    this.epoch = epoch;
  }

  /** Returns the header of the frame that a connection starts with, and leaves the frame unread. */
  static MessageHeader greetingIn(ByteBuffer frame) throws IOException {
    if (!frame.hasRemaining() || frame.get(frame.position()) != MESSAGE) {
      throw new IOException("a connection does not start with a message");
    }
    return new MessageHeader().readFrom(frame.slice(frame.position() + 1, frame.remaining() - 1));
  }

  void attach(Channel connected, boolean isPlain) {
    sink = new NettyFrameWriter(host, connected, isPlain);
    if (failure != null) {
      sink.close();
    }
    runEarlyWrites();
  }

  @Override
  public String path(MemoryKind kind) {
    return "netty";
  }

  @Override
  public int streamPieceBytes() {
    return MessageHeader.MAX_PIECE_BYTES;
  }

  @Override
  public boolean sendsFiles() {
    return sink != null && sink.sendsFiles();
  }

  @Override
  public void send(MessageHeader header, PooledBuffer payload, Link.Completion completion) {
    if (!header.rendezvous) {
      write(headOf(header), payload.view(0, (int) payload.length()), completion);
    } else if (failure != null) {
      completion.onDone(failure);
    } else {
      offered.put(
          header.sequence, new Flow(header.sequence, payload, payload.length(), completion));
      write(headOf(header), NO_BYTES, ignored -> {});
    }
  }

  @Override
  public void sendFile(
      MessageHeader header, FileChannel file, long position, Link.Completion completion) {
    if (failure != null) {
      completion.onDone(failure);
    } else {
      requireNonNull(sink)
          .write(headOf(header), file, position, (int) header.length, failsThisFirst(completion));
    }
  }

  /** The host is in the middle of replacing this connection, and must not hear of it again. */
  @Override
  public void close() {
    end(new IOException("the connection was given up"), false);
  }

  /** Ends the connection and all that is under way on it. Takes the lock. */
  void fail(Throwable cause) {
    host.locked(() -> end(cause, true));
  }

  /** Takes a frame on the channel's thread, without the lock. */
  void onFrame(ByteBuf frame) {
    host.locked(() -> decode(frame));
    Delivery due = delivery;
    if (due != null) {
      delivery = null;
      RuntimeException outcome = copy(frame, due.target);
      host.locked(() -> due.completion.onDone(outcome));
    }
  }

  private void end(Throwable cause, boolean tellHost) {
    if (failure != null) {
      return;
    }
    failure = cause;
    if (tellHost) {
      host.onFailure(peerId, epoch, cause);
    }
    if (sink != null) {
      sink.close();
    }
    runEarlyWrites();
    List<Flow> flows = new ArrayList<>(offered.values());
    flows.addAll(incoming.values());
    offered.clear();
    incoming.clear();
    flows.forEach(flow -> flow.completion.onDone(cause));
  }

  private void decode(ByteBuf frame) {
    if (failure != null) {
      return;
    }
    try {
      byte kind = frame.readByte();
      switch (kind) {
        case MESSAGE -> onMessage(frame);
        case ACCEPT -> sendChunk(known(offered.remove(frame.readInt())));
        case DECLINE -> known(offered.remove(frame.readInt())).completion.onDone(null);
        case CHUNK -> onChunk(known(incoming.get(frame.readInt())), frame.readableBytes());
        default -> throw new IOException("a frame is of unknown kind " + kind);
      }
    } catch (IOException | RuntimeException e) {
      end(e, true);
    }
  }

  private void onMessage(ByteBuf frame) throws IOException {
    ByteBuffer head = ByteBuffer.allocate(Math.min(MessageHeader.MAX_BYTES, frame.readableBytes()));
    frame.getBytes(frame.readerIndex(), head.array());
    MessageHeader header = new MessageHeader().readFrom(head);
    frame.skipBytes(head.position());
    if (frame.readableBytes() != (header.rendezvous ? 0 : header.length)) {
      throw new IOException(
          "a payload of " + frame.readableBytes() + " bytes does not match " + header);
    }
    if (header.sender != peerId || header.epoch != epoch) {
      throw new IOException("a message belongs to another connection: " + header);
    }
    if (header.rendezvous) {
      host.onOffer(header, new OfferAtSender(header));
    } else if (header.type == MessageHeader.Type.PIECE) {
      host.onOffer(header, new OfferAtHand());
    } else {
      host.onMessage(header, frame.nioBuffer());
    }
  }

  /** The chunk has a reference of its own, as its receive may fail while it is being copied. */
  private void onChunk(Flow flow, int bytes) throws IOException {
    if (bytes > flow.length - flow.moved) {
      throw new IOException("a payload is longer than its offer of " + flow.length + " bytes");
    }
    PooledBuffer target = flow.buffer.slice(flow.moved, bytes);
    flow.moved += bytes;
    delivery =
        new Delivery(
            target,
            cause -> {
              target.close();
              if (cause != null) {
                end(cause, true);
              } else if (flow.moved == flow.length && incoming.remove(flow.sequence) != null) {
                flow.completion.onDone(null);
              }
            });
  }

  private static @Nullable RuntimeException copy(ByteBuf bytes, PooledBuffer target) {
    try {
      long at = 0;
      for (ByteBuffer part : bytes.nioBuffers()) {
        target.copyFrom(at, part);
        at += part.remaining();
      }
      return null;
    } catch (RuntimeException e) {
      return e;
    }
  }

  /** Writes one chunk at a time, so that other messages get their turn and nothing piles up. */
  private void sendChunk(Flow flow) {
    int bytes = (int) Math.min(CHUNK_BYTES, flow.length - flow.moved);
    ByteBuffer chunk = bytes == 0 ? NO_BYTES : flow.buffer.view(flow.moved, bytes);
    flow.moved += bytes;
    write(
        headOf(CHUNK, flow.sequence),
        chunk,
        cause -> {
          if (cause != null || flow.moved == flow.length) {
            flow.completion.onDone(cause);
          } else {
            sendChunk(flow);
          }
        });
  }

  private void write(ByteBuffer head, ByteBuffer body, Link.Completion written) {
    if (failure != null) {
      written.onDone(failure);
    } else if (sink == null) {
      early.add(() -> write(head, body, written));
    } else {
      sink.write(head, body, failsThisFirst(written));
    }
  }

  private Link.Completion failsThisFirst(Link.Completion written) {
    return cause -> {
      if (cause != null) {
        end(cause, true);
      }
      written.onDone(cause);
    };
  }

  private void runEarlyWrites() {
    List<Runnable> writes = List.copyOf(early);
    early.clear();
    writes.forEach(Runnable::run);
  }

  private static ByteBuffer headOf(MessageHeader header) {
    ByteBuffer head = NettyFrameWriter.newHead(MESSAGE, MessageHeader.MAX_BYTES);
    header.writeTo(head);
    return head;
  }

  private static ByteBuffer headOf(byte kind, int sequence) {
    return NettyFrameWriter.newHead(kind, Integer.BYTES).putInt(sequence);
  }

  private static Flow known(@Nullable Flow flow) throws IOException {
    if (flow == null) {
      throw new IOException("a frame names a payload that was not offered");
    }
    return flow;
  }

  /** The rest of the frame that is being decoded. */
  private final class OfferAtHand implements Link.Offer {
    @Override
    public void pull(PooledBuffer target, Link.Completion completion) {
      delivery = new Delivery(target, completion);
    }

    @Override
    public void discard() {}
  }

  private final class OfferAtSender implements Link.Offer {
    private final MessageHeader header;

    OfferAtSender(MessageHeader header) {
      this.header = header;
    }

    @Override
    public void pull(PooledBuffer target, Link.Completion completion) {
      if (failure != null) {
        completion.onDone(failure);
        return;
      }
      incoming.put(header.sequence, new Flow(header.sequence, target, header.length, completion));
      write(headOf(ACCEPT, header.sequence), NO_BYTES, ignored -> {});
    }

    @Override
    public void discard() {
      write(headOf(DECLINE, header.sequence), NO_BYTES, ignored -> {});
    }
  }
}
