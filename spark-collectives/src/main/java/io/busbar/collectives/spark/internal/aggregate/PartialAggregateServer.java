package io.busbar.collectives.spark.internal.aggregate;

import io.busbar.collectives.spark.internal.stage.SparkCodec;
import io.busbar.memory.internal.pool.PooledBuffer;
import io.busbar.plugin.internal.ExecutorRuntime;
import io.busbar.transport.internal.IncomingMessage;
import io.busbar.transport.internal.Mailbox;
import io.busbar.transport.internal.MessageLabel;
import io.busbar.transport.internal.Peer;
import io.busbar.transport.internal.Transfer;
import io.busbar.transport.internal.Transport;
import java.io.IOException;
import java.lang.ref.SoftReference;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import org.apache.spark.TaskContext;
import org.apache.spark.api.java.function.Function2;
import org.apache.spark.network.util.NettyUtils;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Holds an executor's partial result of each running aggregation, and serves it to the executor
 * that merges it. Nothing spills: a result that is lost, to memory pressure or with its executor,
 * is computed again.
 */
final class PartialAggregateServer implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(PartialAggregateServer.class);
  private static final int SERVICE = 2;
  private static final String PURPOSE = "aggregates";
  private static final int PIECE_BYTES = 1 << 20;
  private static final int PIECES_AT_ONCE = 3;

  /** Those of failed jobs are never fetched, so the oldest make room. */
  private static final int MAX_KEPT = 16;

  private static final int MAX_QUEUED = 1024;

  /** A partial result, and the loader of its classes. */
  private record Kept(PartialAggregate partial, ClassLoader loader) {}

  private final ExecutorRuntime runtime;
  private final Map<Long, SoftReference<Kept>> kept = new LinkedHashMap<>();
  private final ThreadPoolExecutor threads =
      new ThreadPoolExecutor(
          2,
          2,
          10,
          TimeUnit.SECONDS,
          new LinkedBlockingQueue<>(MAX_QUEUED),
          NettyUtils.createThreadFactory("busbar-aggregate"));
  private final Transport.Service service;

  PartialAggregateServer(ExecutorRuntime runtime) {
    this.runtime = runtime;
    threads.allowCoreThreadTimeOut(true);

    service =
        runtime
            .transport()
            .serve(
                SERVICE,
                PURPOSE,
                request -> {
                  threads.execute(() -> serve(request.from(), ByteBuffer.wrap(request.bytes())));
                  request.reply(MessageLabel.NONE);
                });
  }

  /** Merges a task's result with the executor's. Tasks merge side by side, without a lock. */
  void add(long job, PartialAggregate result, Function2<Object, Object, Object> merge)
      throws Exception {
    PartialAggregate merged = result;
    for (Kept other = takeOrPut(job, merged); other != null; other = takeOrPut(job, merged)) {
      merged = PartialAggregate.merge(other.partial, merged, merge);
    }
  }

  /** Takes a job's partial result from an executor, or returns null if it cannot be had. */
  @Nullable PartialAggregate fetch(long job, String executorId) {
    if (executorId.equals(runtime.env().executorId())) {
      Kept own = take(job);
      return own == null ? null : own.partial;
    }
    try (Mailbox mailbox = runtime.transport().open(PURPOSE);
        PooledBuffer buffer = runtime.collectivesPool().allocate(PIECE_BYTES)) {
      Peer peer = runtime.peers().find(List.of(executorId)).get(executorId);
      return peer == null ? null : fetch(job, peer, mailbox, buffer);
    } catch (IOException e) {
      LOG.warn(
          "The partial result of executor {} will be computed again: {}",
          executorId,
          e.getMessage());
      return null;
    }
  }

  @Override
  public void close() {
    service.close();
    threads.shutdownNow();
  }

  private @Nullable PartialAggregate fetch(
      long job, Peer peer, Mailbox mailbox, PooledBuffer buffer) throws IOException {
    byte[] request = ByteBuffer.allocate(2 * Long.BYTES).putLong(job).putLong(mailbox.id()).array();
    try (var call =
        runtime
            .transport()
            .call(peer, SERVICE, request, 0, runtime.collectivesPool(), (label, none) -> {})) {
      await(call, mailbox, peer);
    }
    byte[] bytes = null;
    for (long at = 0; bytes == null || at < bytes.length; at += PIECE_BYTES) {
      IncomingMessage piece = mailbox.receive(peer, at, buffer);
      await(piece, mailbox, peer);
      long total = piece.label().first();
      if (total < 0
          || total > Integer.MAX_VALUE - 8
          || piece.length() != Math.min(PIECE_BYTES, total - at)) {
        throw new IOException("a piece of it is damaged");
      }
      bytes = bytes != null ? bytes : new byte[(int) total];
      buffer.copyToArray(0, bytes, at, piece.length());
    }
    return bytes.length == 0
        ? null
        : PartialAggregate.ofPair(new SparkCodec(runtime.env().serializer()).decode(bytes));
  }

  /** Sends the result in pieces that are tagged by their offset, and labelled by the total. */
  private void serve(Peer to, ByteBuffer request) {
    try (Mailbox mailbox = runtime.transport().open(PURPOSE)) {
      byte[] bytes = encode(take(request.getLong()));
      long replyTo = request.getLong();
      ArrayDeque<Transfer> sends = new ArrayDeque<>();
      for (long at = 0; at == 0 || at < bytes.length; at += PIECE_BYTES) {
        if (sends.size() == PIECES_AT_ONCE) {
          await(sends.remove(), mailbox, to);
        }
        try (PooledBuffer piece =
            runtime.collectivesPool().allocate(Math.min(PIECE_BYTES, bytes.length - at))) {
          piece.copyFromArray(0, bytes, at, piece.length());
          sends.add(mailbox.send(to, replyTo, at, new MessageLabel(bytes.length, 0), piece));
        }
      }
    } catch (IOException | RuntimeException e) {
      LOG.warn("Busbar could not send a partial result to {}", to, e);
    }
  }

  /** Returns no bytes where there is nothing to send. A task that computes it again reports why. */
  private byte[] encode(@Nullable Kept result) {
    try {
      if (result != null) {
        Thread.currentThread().setContextClassLoader(result.loader);
        return new SparkCodec(runtime.env().serializer()).encode(result.partial.toPair());
      }
    } catch (Exception | OutOfMemoryError e) {
      LOG.warn("Busbar could not serialize a partial result", e);
    }
    return new byte[0];
  }

  private void await(Transfer transfer, Mailbox mailbox, Peer peer) throws IOException {
    long deadline = System.nanoTime() + runtime.settings().timeout().toNanos();
    while (!transfer.await(TimeUnit.MILLISECONDS.toNanos(100))) {
      if (mailbox.mayHaveLostMessages(peer)) {
        throw new IOException("the connection to " + peer + " broke");
      }
      TaskContext task = TaskContext.get();
      if (System.nanoTime() - deadline > 0
          || Thread.currentThread().isInterrupted()
          || (task != null && task.isInterrupted())) {
        throw new IOException(
            "the transfer was cancelled, or did not end within spark.busbar.timeout");
      }
    }
  }

  private synchronized @Nullable Kept take(long job) {
    SoftReference<Kept> reference = kept.remove(job);
    return reference == null ? null : reference.get();
  }

  private synchronized @Nullable Kept takeOrPut(long job, PartialAggregate partial) {
    Kept other = take(job);
    if (other == null) {
      if (kept.size() == MAX_KEPT) {
        kept.remove(kept.keySet().iterator().next());
      }
      kept.put(
          job,
          new SoftReference<>(new Kept(partial, Thread.currentThread().getContextClassLoader())));
    }
    return other;
  }
}
