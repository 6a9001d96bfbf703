package io.busbar.shuffle.internal.fetch;

import io.busbar.memory.internal.pool.BufferPool;
import io.busbar.shuffle.internal.store.OutputSummary;
import io.busbar.transport.internal.Peer;
import io.busbar.transport.internal.Transport;
import java.io.IOException;
import java.io.InputStream;
import java.io.InterruptedIOException;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/**
 * All the blocks of one map output on another executor, as a stream. If the output is still being
 * committed, the stream follows its writer, and ends only when the commit has succeeded.
 */
public final class RemoteOutput extends InputStream {
  private static final int SLICE_BYTES = FetchLimits.MAX_REPLY_BYTES / 2;
  private static final long POLL_NANOS = TimeUnit.MILLISECONDS.toNanos(5);

  private final FetchTransport transport;
  private final Peer source;
  private final OutputSummary output;
  private final Duration timeout;

  /** The request for the bytes from {@link #offset} on. It travels while a slice is being read. */
  private @Nullable Request next;

  private @Nullable FetchReply slice;
  private long position;
  private long offset;
  private boolean hasCaughtUp;
  private boolean ended;

  private record Request(FetchTransport.Call call, AtomicBoolean hasEnded) {}

  /** {@code timeout} limits the wait for each reply, and for a growing output to grow. */
  public RemoteOutput(
      Transport transport, BufferPool pool, Peer source, OutputSummary output, Duration timeout) {
    this.transport =
        new RpcFetchTransport(output.id().shuffleId(), transport, pool, new WireCodecSelector());
    this.source = source;
    this.output = output;
    this.timeout = timeout;
  }

  @Override
  public int read() throws IOException {
    byte[] one = new byte[1];
    return read(one, 0, 1) < 0 ? -1 : one[0] & 0xff;
  }

  @Override
  public int read(byte[] into, int at, int length) throws IOException {
    if (length == 0) {
      return 0;
    }
    long deadline = 0;
    while (slice == null || position == slice.dataBytes()) {
      if (ended) {
        return -1;
      }
      deadline = deadline != 0 ? deadline : System.nanoTime() + timeout.toNanos();
      slice = nextSlice(deadline);
    }
    int step = (int) Math.min(length, slice.dataBytes() - position);
    slice.read(position, into, at, step);
    position += step;
    return step;
  }

  @Override
  public void close() {
    closeSlice();
    if (next != null) {
      next.call.close();
      next = null;
    }
  }

  private FetchReply nextSlice(long deadline) throws IOException {
    closeSlice();
    if (hasCaughtUp) {
      LockSupport.parkNanos(POLL_NANOS);
    }
    Request request = next != null ? next : send();
    next = null;
    FetchReply reply;
    try {
      do {
        if (Thread.currentThread().isInterrupted()) {
          throw new InterruptedIOException();
        } else if (System.nanoTime() - deadline > 0) {
          throw new IOException(source + " sent nothing for " + timeout.toSeconds() + " s");
        }
        transport.await(request.hasEnded::get, 10 * POLL_NANOS);
      } while (!request.hasEnded.get());
      reply = request.call.take();
    } finally {
      request.call.close();
    }
    offset += reply.dataBytes();
    hasCaughtUp = !reply.isPartial();
    ended = hasCaughtUp && !reply.isGrowing();
    if (reply.isPartial()) {
      next = send();
    }
    return reply;
  }

  private Request send() {
    var hasEnded = new AtomicBoolean();
    var all = new FetchRequest.Item(output.id().mapId(), 0, output.partitions());
    long expected = Math.max(0, output.bytes() - offset) + FetchRequest.MIN_REPLY_BYTES;
    int replyBytes = (int) Math.min(SLICE_BYTES, expected);
    return new Request(
        transport.send(source, List.of(all), offset, replyBytes, () -> hasEnded.set(true)),
        hasEnded);
  }

  private void closeSlice() {
    if (slice != null) {
      slice.close();
      slice = null;
    }
    position = 0;
  }
}
