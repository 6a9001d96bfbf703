package io.busbar.shuffle.internal.fetch;

import static java.util.Objects.requireNonNull;

import io.busbar.shuffle.internal.format.BlockRange;
import java.io.EOFException;
import java.io.IOException;
import java.util.ArrayDeque;

/**
 * A range on another executor. It is read from a sequence of replies, each of which holds one
 * consecutive slice of it.
 */
final class RemoteRange implements RangeInput {
  final FetchPeer source;

  private final FetchWindow window;
  private final BlockRange range;
  private final ArrayDeque<SentRequest> slices = new ArrayDeque<>();

  /**
   * The estimated length, used only to plan requests. The range ends with the first reply that is
   * not partial.
   */
  private long expectedBytes;

  /**
   * A lower bound on how far to request, which a later reply cannot lower. It ensures that there is
   * a request for the slice after a partial reply, or for the offset of a retry.
   */
  private long minimumBytes;

  private long requestedBytes;

  /** Set after an error. Only one slice at a time is requested until one has been read. */
  private boolean recovering;

  /**
   * The read position and the end of the first slice within its reply. The end is negative until
   * that slice has been opened.
   */
  private long position;

  private long end = -1;
  private boolean partial;

  /** Creates a range that has not been requested yet. */
  RemoteRange(FetchWindow window, FetchPeer source, BlockRange range, long expectedBytes) {
    this.window = window;
    this.source = source;
    this.range = range;
    this.expectedBytes = expectedBytes;
  }

  /** Creates a range that has arrived whole, after other ranges in the same reply. */
  RemoteRange(FetchWindow window, BlockRange range, SentRequest answered, long start, long bytes) {
    this(window, answered.source, range, 0);
    slices.add(answered);
    position = start;
    end = start + bytes;
  }

  /** Returns where the next request starts. */
  long requestedBytes() {
    return requestedBytes;
  }

  /** Returns how many more bytes to request now. */
  long bytesToRequest() {
    return recovering && !slices.isEmpty()
        ? 0
        : Math.max(0, Math.max(minimumBytes, expectedBytes) - requestedBytes);
  }

  int slices() {
    return slices.size();
  }

  void onSent(SentRequest request) {
    slices.add(request);
    requestedBytes = request.endOffset();
  }

  /** Updates the expected length from the remaining length that a reply reports. */
  void onReply(SentRequest request, long remainingBytes) {
    expectedBytes =
        remainingBytes > 0 ? request.skip + remainingBytes : Math.min(expectedBytes, request.skip);
    if (expectedBytes > request.endOffset()) {
      minimumBytes = Math.max(minimumBytes, request.endOffset() + 1);
    }
  }

  /** Returns whether reading it would end, or fail, without a wait. */
  boolean isComplete() {
    for (SentRequest slice : slices) {
      if (slice.reply == null || !slice.reply.isPartial()) {
        return !slice.isInFlight();
      }
    }
    return false;
  }

  /** Returns whether at least half of the requested slices, from the first on, have arrived. */
  boolean isMostlyReceived() {
    long received = slices.stream().takeWhile(slice -> !slice.isInFlight()).count();
    return received > 0 && 2 * received >= slices.size();
  }

  /** Discards what has been fetched, so that the range is requested again from an offset. */
  void restart(long offset) {
    close();
    requestedBytes = offset;
    minimumBytes = offset + 1;
    recovering = true;
  }

  @Override
  public BlockRange range() {
    return range;
  }

  @Override
  public boolean hasRemaining() throws IOException {
    while (end < 0 || (position == end && partial)) {
      openSlice();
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
      requireNonNull(slices.element().reply).read(position, into, offset + done, step);
      position += step;
      done += step;
    }
  }

  @Override
  public void release() {
    window.finish(this);
  }

  /** Releases its slices. */
  void close() {
    while (!slices.isEmpty()) {
      window.releaseRequest(slices.remove());
    }
    end = -1;
  }

  private void openSlice() throws IOException {
    if (end >= 0) {
      window.releaseRequest(slices.remove());
      end = -1;
      recovering = false;
    }
    window.awaitUntil(() -> !slices.isEmpty() && !slices.element().isInFlight());
    SentRequest slice = slices.element();
    if (slice.reply == null) {
      throw requireNonNull(slice.failure);
    }
    position = 0;
    end = slice.reply.bytesOf(0);
    partial = slice.reply.isPartial();
  }
}
