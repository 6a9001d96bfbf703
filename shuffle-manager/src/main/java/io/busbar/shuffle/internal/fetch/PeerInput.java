package io.busbar.shuffle.internal.fetch;

import static java.util.Objects.requireNonNull;

import io.busbar.shuffle.internal.format.BlockRange;
import io.busbar.transport.internal.Peer;
import java.io.EOFException;
import java.io.IOException;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The ranges of one other executor, in order. While one reply is read, the request for the next is
 * out. As a {@link RangeInput} it stands for the range that is being read.
 */
final class PeerInput implements RangeInput {
  /** Waits for an exchange's outcome. */
  interface Waiter {
    void await(Exchange exchange);
  }

  private final FetchContext context;
  private final Peer peer;
  private final List<BlockRange> ranges;
  private final Waiter waiter;

  private int current = -1;

  /** Where the request that is out starts. */
  private int askedRange;

  private long askedOffset;
  private @Nullable Exchange exchange;

  private @Nullable FetchReply reply;
  private int rangeInReply;
  private long position;

  /** Where the current range's bytes end in the reply. */
  private long end;

  PeerInput(FetchContext context, Peer peer, List<BlockRange> ranges, Waiter waiter) {
    this.context = context;
    this.peer = peer;
    this.ranges = ranges;
    this.waiter = waiter;
  }

  Peer peer() {
    return peer;
  }

  /** Returns the request that is out, and sends it if there is none. Needs {@link #hasNext}. */
  Exchange exchange() {
    if (exchange == null) {
      exchange =
          new Exchange(context, peer, ranges.subList(askedRange, ranges.size()), askedOffset);
    }
    return exchange;
  }

  boolean hasNext() {
    return current + 1 < ranges.size();
  }

  /** Returns whether the next range has already been taken delivery of. */
  boolean holdsNext() {
    return reply != null;
  }

  void next() {
    current++;
    if (reply != null) {
      rangeInReply++;
      position = end;
      end += reply.bytesOf(rangeInReply);
    }
  }

  /** Drops what has been fetched, and goes on from an offset in the current range. */
  void restart(long offset) {
    close();
    askedRange = current;
    askedOffset = offset;
  }

  /** Returns the ranges after the current one. */
  List<BlockRange> unread() {
    return ranges.subList(current + 1, ranges.size());
  }

  @Override
  public BlockRange range() {
    return ranges.get(current);
  }

  @Override
  public boolean hasRemaining() throws IOException {
    if (reply == null || (position == end && reply.isCutShort())) {
      takeReply();
    }
    return position < end;
  }

  @Override
  public void readFully(byte[] into, int offset, int length) throws IOException {
    for (int done = 0; done < length; ) {
      if (!hasRemaining()) {
        throw new EOFException("the blocks end in the middle of a frame");
      }
      int step = (int) Math.min(length - done, end - position);
      requireNonNull(reply).read(position, into, offset + done, step);
      position += step;
      done += step;
    }
  }

  @Override
  public void release() {
    context.metrics().incRemoteBlocksFetched(range().blocks());
    if (reply != null && rangeInReply + 1 == reply.ranges()) {
      closeReply();
    }
  }

  void close() {
    closeReply();
    if (exchange != null) {
      exchange.close();
      exchange = null;
    }
  }

  private void takeReply() throws IOException {
    closeReply();
    waiter.await(exchange());
    FetchReply taken;
    try (Exchange ended = exchange()) {
      exchange = null;
      taken = ended.take();
    }
    reply = taken;
    rangeInReply = 0;
    position = 0;
    end = taken.bytesOf(0);
    askedOffset = taken.isCutShort() ? askedOffset + taken.dataBytes() : 0;
    askedRange += taken.isCutShort() ? 0 : taken.ranges();
    if (askedRange < ranges.size()) {
      exchange();
    }
  }

  private void closeReply() {
    if (reply != null) {
      reply.close();
      reply = null;
    }
  }
}
