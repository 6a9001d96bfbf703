package io.busbar.shuffle.internal.fetch;

import io.busbar.memory.internal.pool.BufferPool;
import io.busbar.memory.internal.pool.PooledBuffer;
import io.busbar.shuffle.internal.format.FrameCodec;
import io.busbar.shuffle.internal.store.MapOutputId;
import io.busbar.shuffle.internal.store.ShuffleStore;
import io.busbar.shuffle.internal.store.StoredRange;
import io.busbar.transport.internal.RpcReplyPart;
import io.busbar.transport.internal.RpcRequest;
import io.busbar.transport.internal.Transport;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import org.apache.commons.lang3.StringUtils;
import org.apache.spark.network.util.NettyUtils;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Serves this executor's stored blocks to other executors. Every request gets a reply, if only an
 * error. A request that needs no disk access and little copying is answered inline, on the
 * transport's progress thread; the others go to a thread pool.
 */
public final class FetchServer implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(FetchServer.class);

  /** Copying this much takes less time than waking a serving thread. */
  private static final int MAX_INLINE_BYTES = 128 << 10;

  /**
   * Each reply is charged this much on top of the bytes that it copies, so that the number of
   * zero-copy replies is bounded too.
   */
  private static final int REPLY_COST_BYTES = 1024;

  private static final int MAX_REASON_CHARS = 200;

  private final BufferPool pool;
  private final ShuffleStore store;
  private final ServingQueue<Job> queue;

  /** Its work queue is unbounded, because {@link #queue} limits the jobs that reach it. */
  private final ThreadPoolExecutor threads;

  private final Transport.Service service;

  public FetchServer(Transport transport, BufferPool pool, ShuffleStore store, FetchLimits limits) {
    this.pool = pool;
    this.store = store;
    queue = new ServingQueue<>(limits.servingBytes());
    threads =
        new ThreadPoolExecutor(
            limits.servingThreads(),
            limits.servingThreads(),
            1,
            TimeUnit.MINUTES,
            new LinkedBlockingQueue<>(),
            NettyUtils.createThreadFactory("busbar-serve"),
            new ThreadPoolExecutor.DiscardPolicy());
    threads.allowCoreThreadTimeOut(true);
    service = transport.serve(FetchRequest.SERVICE, FetchRequest.PURPOSE, this::onRequest);
  }

  @Override
  public void close() {
    service.close();
    threads.shutdownNow();
  }

  private void onRequest(RpcRequest call) {
    Job job;
    try {
      job = new Job(call, FetchRequest.decode(call.bytes()));
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    if (!queue.add(call.from().id(), job, job.heldBytes)) {
      replyWithError(call, "it has too many requests");
    } else if (startJobs(job.canServeInline() ? job : null)) {
      job.run();
    }
  }

  /**
   * Submits every job that the queue admits to the thread pool, except {@code inline}. Returns
   * whether {@code inline} was admitted, in which case the caller must run it.
   */
  private boolean startJobs(@Nullable Job inline) {
    boolean admitted = false;
    for (Job job = queue.poll(); job != null; job = queue.poll()) {
      job.admittedNanos = System.nanoTime();
      if (job == inline) {
        admitted = true;
      } else {
        threads.execute(job);
      }
    }
    return admitted;
  }

  private void replyWithError(RpcRequest call, String reason) {
    byte[] text = StringUtils.left(reason, MAX_REASON_CHARS).getBytes(StandardCharsets.UTF_8);
    PooledBuffer buffer = pool.allocate(text.length);
    buffer.write(0, text);
    call.reply(
        ReplyLabel.error(ReplyLabel.FAILED),
        List.of(new RpcReplyPart.InMemory(buffer)),
        false,
        buffer::close);
  }

  /** One request, from its arrival until its reply is released. One thread uses it at a time. */
  private final class Job implements Runnable {
    private final RpcRequest call;
    private final FetchRequest request;
    private final WireCodec codec;
    private final boolean zeroCopyMemory;
    private long heldBytes;
    private long parkedBytes;
    private long admittedNanos;
    private boolean isGrowing;

    Job(RpcRequest call, FetchRequest request) {
      this.call = call;
      this.request = request;
      boolean mayCompress = call.replyPath().isStream() && !store.codec().equals(FrameCodec.NONE);
      codec = mayCompress ? request.codec().ifLoaded() : WireCodec.NONE;
      zeroCopyMemory = codec == WireCodec.NONE && call.replyPath().takesAnyMemory();
      heldBytes = (long) REPLY_COST_BYTES + request.replyBytes();
    }

    boolean canServeInline() {
      long copied = 0;
      for (FetchRequest.Item item : request.items()) {
        long bytes = store.estimateBytesInMemory(outputOf(item), item.first(), item.end());
        copied += zeroCopyMemory && bytes >= ReplyBody.MIN_MEMORY_PART_BYTES ? 0 : bytes;
        if (bytes < 0 || copied > MAX_INLINE_BYTES) {
          return false;
        }
      }
      return codec == WireCodec.NONE;
    }

    @Override
    public void run() {
      boolean zeroCopyFiles =
          codec == WireCodec.NONE
              && call.replyPath().sendsFiles()
              && !store.diskCache().isAtHandleLimit();
      var body = new ReplyBody(pool, request.replyBytes(), zeroCopyMemory, zeroCopyFiles);
      try {
        send(body, fill(body));
      } catch (OutputMissingException e) {
        end(body);
        call.reply(ReplyLabel.error(ReplyLabel.MISSING));
      } catch (Throwable failure) {
        LOG.warn(
            "Busbar could not serve shuffle {} to {}", request.shuffleId(), call.from(), failure);
        end(body);
        replyWithError(call, failure.toString());
      }
    }

    /**
     * Adds ranges to the body while they fit, and returns the remaining length of each. A range
     * that cannot be read fails the request only if it is the first; otherwise the reply ends
     * before it, and the reader requests it again.
     */
    private long[] fill(ReplyBody body) throws IOException {
      long[] lengths = new long[request.items().size()];
      int count = 0;
      for (FetchRequest.Item item : request.items()) {
        try {
          StoredRange range = open(item);
          long skip = count == 0 ? request.skip() : 0;
          long left = Math.max(0, range.length() - skip);
          int room = request.replyBytes() - body.length() - (count + 1) * FetchReply.ENTRY_BYTES;
          if (left > room && count > 0) {
            range.close();
            break;
          }
          body.add(range, skip, (int) Math.min(left, room));
          lengths[count++] = left;
        } catch (IOException e) {
          if (count == 0) {
            throw e;
          }
          break;
        }
      }
      body.finish(lengths, 1, count);
      return Arrays.copyOf(lengths, count);
    }

    private StoredRange open(FetchRequest.Item item) throws IOException {
      MapOutputId id = outputOf(item);
      StoredRange range =
          request.items().size() == 1 ? store.openGrowing(id, item.first(), item.end()) : null;
      isGrowing = range != null;
      range = isGrowing ? range : store.open(id, item.first(), item.end());
      if (range == null) {
        throw new OutputMissingException();
      }
      return range;
    }

    private void send(ReplyBody body, long[] lengths) {
      boolean compressed = codec != WireCodec.NONE && body.compress(codec);
      long cost = REPLY_COST_BYTES + body.copyBytes();
      boolean parked = !compressed && call.replyPath().mapsMemory() && queue.tryPark(cost);
      parkedBytes = parked ? cost : 0;
      reduceHeldBytesTo(parked ? 0 : cost);
      var label =
          new ReplyLabel(
              isGrowing ? ReplyLabel.GROWING : ReplyLabel.FOUND,
              (compressed ? codec : WireCodec.NONE).code(),
              call.replyPath().isStream(),
              lengths.length,
              (int) Math.min(Integer.MAX_VALUE, (System.nanoTime() - admittedNanos) / 1000),
              lengths[0]);
      call.onBytesSent(
          (path, bytes) ->
              store.shuffleMetrics().addSent(request.shuffleId(), path, call.from().name(), bytes));
      call.reply(label.encode(), body.parts(), parked, () -> end(body));
    }

    private void end(ReplyBody body) {
      body.close();
      queue.unpark(parkedBytes);
      parkedBytes = 0;
      reduceHeldBytesTo(0);
    }

    private void reduceHeldBytesTo(long bytes) {
      if (bytes < heldBytes) {
        queue.release(call.from().id(), heldBytes - bytes);
        heldBytes = bytes;
      }
      startJobs(null);
    }

    private MapOutputId outputOf(FetchRequest.Item item) {
      return new MapOutputId(request.shuffleId(), item.mapId());
    }
  }
}
