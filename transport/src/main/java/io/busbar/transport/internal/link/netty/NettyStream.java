package io.busbar.transport.internal.link.netty;

import static java.util.Objects.requireNonNull;

import io.busbar.memory.MemoryKind;
import io.busbar.memory.internal.pool.PooledBuffer;
import io.busbar.transport.internal.TrafficCounters;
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
 * The protocol of one TCP connection: eager messages, and a rendezvous for large payloads. Guarded
 * by the shard's lock, which {@link #onFrame} takes itself so that it can copy payloads without it.
 * Each frame starts with a byte for its kind:
 *
 * <pre>
 * MESSAGE  kind  header  payload   an eager message; or, with no payload, a rendezvous offer
 * ACCEPT   kind  sequence          the receiver wants the payload of that offer
 * DECLINE  kind  sequence          it does not
 * CHUNK    kind  sequence  bytes   the next part of an accepted payload
 * </pre>
 *
 * A peer never names an address. It can only fill a receive or a reply that this side has matched
 * to it.
 */
final class NettyStream implements Link.Connection {
  private static final byte MESSAGE = 0;
  private static final byte ACCEPT = 1;
  private static final byte DECLINE = 2;
  private static final byte CHUNK = 3;

  private static final int CHUNK_BYTES = 256 << 10;
  private static final ByteBuffer NO_BYTES = ByteBuffer.allocate(0);

  /** The progress of one rendezvous payload, in either direction. */
  private static final class ChunkedPayload {
    final int sequence;
    final PooledBuffer buffer;
    final long length;
    final Link.Completion completion;
    long moved;

    ChunkedPayload(int sequence, PooledBuffer buffer, long length, Link.Completion completion) {
      this.sequence = sequence;
      this.buffer = buffer;
      this.length = length;
      this.completion = completion;
    }
  }

  /** Where to copy the rest of the current frame, and whom to notify afterwards. */
  private record Delivery(PooledBuffer target, Link.Completion completion) {}

  private final Link.Host host;
  private final long peerId;
  private final int epoch;
  private final boolean sharesMemory;
  private final Int2ObjectHashMap<ChunkedPayload> offered = new Int2ObjectHashMap<>();
  private final Int2ObjectHashMap<ChunkedPayload> incoming = new Int2ObjectHashMap<>();

  /** Writes made before the channel has connected: only a HELLO and its answer. */
  private final List<Runnable> earlyWrites = new ArrayList<>();

  private @Nullable NettyFrameWriter writer;
  private @Nullable Throwable failure;

  /** Set and used by the channel's thread alone. */
  private @Nullable Delivery delivery;

  NettyStream(Link.Host host, long peerId, int epoch, boolean sharesMemory) {
    this.host = host;
    this.peerId = peerId;
    this.epoch = epoch;
    this.sharesMemory = sharesMemory;
  }

  /** Returns the header of the frame that a connection starts with, and leaves the frame unread. */
  static MessageHeader peekFirstHeader(ByteBuffer frame) throws IOException {
    if (!frame.hasRemaining() || frame.get(frame.position()) != MESSAGE) {
      throw new IOException("a connection does not start with a message");
    }
    return new MessageHeader().readFrom(frame.slice(frame.position() + 1, frame.remaining() - 1));
  }

  void attach(Channel connected, boolean isPlain) {
    writer = new NettyFrameWriter(host, connected, isPlain);
    if (failure != null) {
      writer.close();
    }
    runEarlyWrites();
  }

  @Override
  public String path(MemoryKind kind) {
    return TrafficCounters.NETTY;
  }

  @Override
  public boolean sharesMemory() {
    return sharesMemory;
  }

  @Override
  public int streamPieceBytes() {
    return MessageHeader.MAX_PIECE_BYTES;
  }

  @Override
  public boolean sendsFiles() {
    return writer != null && writer.sendsFiles();
  }

  @Override
  public void send(MessageHeader header, PooledBuffer payload, Link.Completion completion) {
    if (!header.rendezvous) {
      write(headOf(header), payload.view(0, (int) payload.length()), completion);
    } else if (failure != null) {
      completion.onDone(failure);
    } else {
      offered.put(
          header.sequence,
          new ChunkedPayload(header.sequence, payload, payload.length(), completion));
      write(headOf(header), NO_BYTES, ignored -> {});
    }
  }

  @Override
  public void sendFile(
      MessageHeader header, FileChannel file, long position, Link.Completion completion) {
    if (failure != null) {
      completion.onDone(failure);
    } else {
      requireNonNull(writer)
          .write(headOf(header), file, position, (int) header.length, endingOnFailure(completion));
    }
  }

  /** Does not notify the host, which is already replacing this connection. */
  @Override
  public void close() {
    end(new IOException("the connection was abandoned"), false);
  }

  /** Fails the connection and every operation in progress on it. Takes the lock. */
  void fail(Throwable cause) {
    host.locked(() -> end(cause, true));
  }

  /** Handles a received frame. Called on the channel's thread, without the lock. */
  void onFrame(ByteBuf frame) {
    host.locked(() -> decode(frame));
    Delivery pending = delivery;
    if (pending != null) {
      delivery = null;
      RuntimeException outcome = copy(frame, pending.target);
      host.locked(() -> pending.completion.onDone(outcome));
    }
  }

  private void end(Throwable cause, boolean notifyHost) {
    if (failure != null) {
      return;
    }
    failure = cause;
    if (notifyHost) {
      host.onFailure(peerId, epoch, cause);
    }
    if (writer != null) {
      writer.close();
    }
    runEarlyWrites();
    List<ChunkedPayload> flows = new ArrayList<>(offered.values());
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
        case ACCEPT -> sendChunk(requireOffered(offered.remove(frame.readInt())));
        case DECLINE -> requireOffered(offered.remove(frame.readInt())).completion.onDone(null);
        case CHUNK -> onChunk(requireOffered(incoming.get(frame.readInt())), frame.readableBytes());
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
      host.onOffer(header, new RendezvousOffer(header));
    } else if (header.type == MessageHeader.Type.PIECE) {
      host.onOffer(header, new InlineOffer());
    } else {
      host.onMessage(header, frame.nioBuffer());
    }
  }

  /**
   * The chunk takes its own reference to the buffer, because the receive may fail during the copy.
   */
  private void onChunk(ChunkedPayload flow, int bytes) throws IOException {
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
  private void sendChunk(ChunkedPayload flow) {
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
    } else if (writer == null) {
      earlyWrites.add(() -> write(head, body, written));
    } else {
      writer.write(head, body, endingOnFailure(written));
    }
  }

  /** Wraps a completion, so that a failed write ends the connection before the completion runs. */
  private Link.Completion endingOnFailure(Link.Completion written) {
    return cause -> {
      if (cause != null) {
        end(cause, true);
      }
      written.onDone(cause);
    };
  }

  private void runEarlyWrites() {
    List<Runnable> writes = List.copyOf(earlyWrites);
    earlyWrites.clear();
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

  private static ChunkedPayload requireOffered(@Nullable ChunkedPayload flow) throws IOException {
    if (flow == null) {
      throw new IOException("a frame names a payload that was not offered");
    }
    return flow;
  }

  /** A payload that has already arrived: the rest of the frame that is being decoded. */
  private final class InlineOffer implements Link.Offer {
    @Override
    public void pull(PooledBuffer target, Link.Completion completion) {
      delivery = new Delivery(target, completion);
    }

    @Override
    public void discard() {}
  }

  /** A payload that the sender holds until it gets an ACCEPT. */
  private final class RendezvousOffer implements Link.Offer {
    private final MessageHeader header;

    RendezvousOffer(MessageHeader header) {
      this.header = header;
    }

    @Override
    public void pull(PooledBuffer target, Link.Completion completion) {
      if (failure != null) {
        completion.onDone(failure);
        return;
      }
      incoming.put(
          header.sequence, new ChunkedPayload(header.sequence, target, header.length, completion));
      write(headOf(ACCEPT, header.sequence), NO_BYTES, ignored -> {});
    }

    @Override
    public void discard() {
      write(headOf(DECLINE, header.sequence), NO_BYTES, ignored -> {});
    }
  }
}
