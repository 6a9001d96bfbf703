package io.busbar.shuffle.internal.fetch;

import io.busbar.memory.internal.pool.BufferPool;
import io.busbar.memory.internal.pool.PooledBuffer;
import io.busbar.transport.internal.RpcReply;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;

/**
 * The reply to a {@link FetchRequest}, which covers one or more of its ranges, from the first on.
 *
 * <pre>
 * bytes of range 0, of range 1, ..., of range n - 1
 * length of range 1 (8 bytes), ..., of range n - 1
 * </pre>
 *
 * The length of range 0 is in the {@link ReplyLabel}. A reply is partial if its only range did not
 * fit; another request then continues that range. A {@link WireCodec} compresses the body as a
 * whole.
 */
final class FetchReply implements AutoCloseable {
  static final int ENTRY_BYTES = Long.BYTES;

  private final RpcReply body;
  private final long[] lengths;
  private final long dataBytes;
  private final boolean isGrowing;

  private FetchReply(RpcReply body, long[] lengths, long dataBytes, boolean isGrowing) {
    this.isGrowing = isGrowing;
    this.body = body;
    this.lengths = lengths;
    this.dataBytes = dataBytes;
  }

  /**
   * Takes over a reply, decompresses it, and validates it against the request's number of ranges
   * and size limit.
   */
  static FetchReply parse(RpcReply reply, int requestedRanges, int replyBytes, BufferPool pool)
      throws IOException {
    ReplyLabel label = ReplyLabel.decode(reply.label());
    RpcReply body = reply;
    try {
      if (label.status() == ReplyLabel.MISSING) {
        throw new OutputMissingException();
      } else if (label.status() == ReplyLabel.FAILED) {
        throw new IOException(
            "the executor failed to serve it: " + StandardCharsets.UTF_8.decode(reply.view()));
      }
      WireCodec codec = WireCodec.of(label.codec());
      if (codec != WireCodec.NONE) {
        body = decompress(reply, codec, replyBytes, pool);
        reply.close();
      }
      return checked(label, body, requestedRanges);
    } catch (IOException | RuntimeException e) {
      body.close();
      throw e;
    }
  }

  int ranges() {
    return lengths.length;
  }

  /** Returns how many bytes of a range this reply has. */
  long bytesOf(int range) {
    return Math.min(lengths[range], dataBytes);
  }

  /** Returns how many bytes of a range remained from the requested offset, even if not all fit. */
  long remainingBytesOf(int range) {
    return lengths[range];
  }

  boolean isPartial() {
    return lengths[0] > dataBytes;
  }

  boolean isGrowing() {
    return isGrowing;
  }

  long dataBytes() {
    return dataBytes;
  }

  void read(long position, byte[] into, int offset, int length) throws IOException {
    body.read(position, into, offset, length);
  }

  @Override
  public void close() {
    body.close();
  }

  private static RpcReply decompress(
      RpcReply compressed, WireCodec codec, int maxBytes, BufferPool pool) throws IOException {
    try (PooledBuffer uncompressed = pool.allocate(maxBytes)) {
      int length = codec.decompress(compressed.view(), uncompressed.view(0, maxBytes));
      if (length < 0) {
        throw new IOException("a compressed reply is damaged");
      }
      return new BufferedReply(compressed.label(), uncompressed.retain(), length);
    }
  }

  private static FetchReply checked(ReplyLabel label, RpcReply body, int requestedRanges)
      throws IOException {
    int count = label.ranges();
    long dataBytes = body.length() - (count - 1L) * ENTRY_BYTES;
    boolean isGrowing = label.status() == ReplyLabel.GROWING;
    if ((label.status() != ReplyLabel.FOUND && !isGrowing)
        || count < 1
        || count > requestedRanges
        || dataBytes < 0) {
      throw new IOException("a reply is damaged: " + label);
    }
    byte[] table = new byte[(count - 1) * ENTRY_BYTES];
    body.read(dataBytes, table, 0, table.length);
    long[] lengths = new long[count];
    lengths[0] = label.firstRemainingBytes();
    ByteBuffer.wrap(table).asLongBuffer().get(lengths, 1, count - 1);
    long total = 0;
    for (long each : lengths) {
      total = each < 0 || total < 0 ? -1 : total + each;
    }
    if (total != dataBytes && !(count == 1 && total > dataBytes && dataBytes > 0)) {
      throw new IOException("a reply of " + dataBytes + " bytes claims " + total);
    }
    return new FetchReply(body, lengths, dataBytes, isGrowing);
  }
}
