package io.busbar.shuffle.internal.fetch;

import io.busbar.shuffle.internal.compat.CoreInternals;
import io.busbar.shuffle.internal.format.BlockRange;
import io.busbar.shuffle.internal.format.RangeSource;
import io.busbar.transport.internal.TrafficCounters;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.apache.spark.shuffle.FetchFailedException;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Supplies one reader with the bytes of its ranges. Remote ranges that its {@link FetchWindow} has
 * received are read first, and this executor's own ranges fill the time while it waits. Last come
 * the ranges that only {@link SparkClientFetcher} can get. If an executor fails, its {@link Router}
 * finds other copies of that one's ranges.
 *
 * <p>All of this runs on the task's thread. Spark's {@link FetchFailedException} must be
 * constructed there, because it records itself in the thread's {@code TaskContext}.
 */
public final class Fetcher implements RangeSource {
  private static final Logger LOG = LoggerFactory.getLogger(Fetcher.class);
  private static final int READ_AHEAD_BYTES = 8 << 10;

  /**
   * How often one range may turn to another copy. Lost copies are made anew, so this needs an end.
   */
  private static final int MAX_MOVES = 16;

  private final FetchContext context;
  private final ReadPlan plan;
  private final @Nullable SparkClientFetcher sparkClient;
  private final RetryPolicy retries;
  private final ByteBuffer readAhead = ByteBuffer.allocate(READ_AHEAD_BYTES);

  private final ArrayDeque<BlockRange> local = new ArrayDeque<>();
  private final FetchWindow window;
  private final Router router;

  /** Ranges left to Spark's client, because their executor is gone or has failed to serve them. */
  private final List<BlockRange> forSparkClient = new ArrayList<>();

  private Iterator<RangeInput> fromSpark = Collections.emptyIterator();
  private boolean mergedStarted;
  private @Nullable RangeInput current;
  private int moves;
  private volatile boolean closed;

  /** Sends the first requests. {@code sparkClient} is null unless the shuffle is durable. */
  public Fetcher(FetchContext context, ReadPlan plan, @Nullable SparkClientFetcher sparkClient) {
    this(
        context,
        plan,
        sparkClient,
        new RpcFetchTransport(
            context.shuffleId(), context.transport(), context.pool(), context.codecSelector()));
  }

  Fetcher(
      FetchContext context,
      ReadPlan plan,
      @Nullable SparkClientFetcher sparkClient,
      FetchTransport transport) {
    this.context = context;
    this.plan = plan;
    this.sparkClient = sparkClient;
    this.retries =
        new RetryPolicy(
            context.limits(), context.transport(), context.peers(), this::checkNotCancelled);

    window =
        new FetchWindow(
            transport,
            context.limits(),
            context.memory(),
            context.peers(),
            context.metrics(),
            this::checkNotCancelled);
    router = new Router(context, new Routes(), this::checkNotCancelled);
    try {
      router.route(plan);
      router.advance();
      window.advance();
    } catch (Throwable e) {
      window.close();
      throw e;
    }
  }

  @Override
  public synchronized @Nullable BlockRange next() {
    checkNotCancelled();
    if (current != null) {
      current.release();
    }
    current = null;
    moves = 0;
    current = nextInput();
    return current == null ? null : current.range();
  }

  @Override
  public synchronized boolean hasRemaining() throws IOException {
    return input().hasRemaining();
  }

  @Override
  public synchronized void readFully(byte[] into, int offset, int length) throws IOException {
    input().readFully(into, offset, length);
  }

  @Override
  public synchronized void retry(long offset, IOException cause) {
    checkNotCancelled();
    RangeInput failed = input();
    BlockRange range = failed.range();
    if (failed instanceof SparkClientFetcher.Input fromSparksClient) {
      throw fromSparksClient.fetchFailure(cause);
    }
    RemoteRange remote = failed instanceof RemoteRange each ? each : null;
    String executorId = remote == null ? context.executorId() : remote.source.executorId;
    boolean isMissing = cause instanceof OutputMissingException;
    if (remote != null) {
      remote.restart(offset);
    }
    if (remote != null && !isMissing) {
      router.suspect(executorId);
      String holder = router.await(range, remote.source.ranges);
      if (holder != null && !router.isSuspect(holder) && moveTo(holder, offset, true)) {
        return;
      }
      String what = describe(range) + " from byte " + offset;
      if (sparkClient == null && retries.shouldRetry(executorId, remote.source.peer, what, cause)) {
        return;
      }
    }
    router.giveUp(range, executorId);
    for (String holder; moves < MAX_MOVES && (holder = router.await(range, List.of())) != null; ) {
      if (holder.equals(executorId) && (remote == null || !context.peers().isGone(holder))) {
        break;
      } else if (moveTo(holder, offset, !isMissing)) {
        return;
      }
      router.suspect(holder);
      router.pause();
    }
    if (sparkClient == null || remote == null || !hasSparkLocation(range)) {
      throw fetchFailure(range, cause);
    }
    if (!remote.source.abandoned && !context.peers().isGone(executorId)) {
      context
          .fallbacks()
          .warn(
              LOG,
              "Busbar leaves a fetch from "
                  + remote.source.peer
                  + " to Spark's client: "
                  + cause.getMessage());
    }
    window.abandon(remote);
    current = null;
    current = sparkClient.fetch(List.of(range), offset).next();
  }

  /**
   * Continues the current range at another executor. Returns false if that has no address.
   *
   * @param leavesSource whether the other ranges of its former source are displaced too
   */
  private boolean moveTo(String executorId, long offset, boolean leavesSource) {
    RangeInput failed = input();
    boolean isLocal = executorId.equals(context.executorId());
    FetchPeer source = isLocal ? null : router.sourceAt(executorId, List.of());
    if (++moves > MAX_MOVES || (!isLocal && source == null)) {
      return false;
    }
    if (!(failed instanceof RemoteRange remote)) {
      failed.release();
    } else if (leavesSource) {
      window.abandon(remote);
    } else {
      window.drop(remote);
    }
    LOG.debug("Busbar reads {} from executor {} instead.", describe(failed.range()), executorId);
    current =
        source == null
            ? new LocalInput(context, failed.range(), offset, readAhead)
            : window.resume(source, failed.range(), offset);
    return true;
  }

  private static boolean hasSparkLocation(BlockRange range) {
    return !range.location().executorId().equals(BlockRange.NO_EXECUTOR);
  }

  @Override
  public void close() {
    closed = true;
    synchronized (this) {
      if (current != null) {
        current.release();
      }
      current = null;
      window.close();
      countSameExecutorBytes();
    }
  }

  /** All tasks share the executor's counters, so a reader adds to them once. */
  private void countSameExecutorBytes() {
    long bytes = context.metrics().takeSameExecutorBytes();
    if (bytes > 0) {
      String path = TrafficCounters.SAME_EXECUTOR;
      context.transport().traffic().add(FetchRequest.PURPOSE, path, bytes);
      context.store().shuffleMetrics().addPathBytes(context.shuffleId(), path, bytes);
    }
  }

  private RangeInput input() {
    if (current == null) {
      throw new IllegalStateException("The task has ended, so its shuffle input is closed.");
    }
    return current;
  }

  private @Nullable RangeInput nextInput() {
    while (true) {
      router.advance();
      RemoteRange remote = window.poll();
      if (remote != null) {
        return remote;
      } else if (!local.isEmpty()) {
        return new LocalInput(context, local.remove(), 0, readAhead);
      }
      router.displace(window.takeAbandoned());
      if (!window.isEmpty()) {
        window.await();
      } else if (router.hasDisplaced()) {
        router.pause();
      } else {
        break;
      }
    }
    if (sparkClient != null && !fromSpark.hasNext()) {
      if (!forSparkClient.isEmpty()) {
        fromSpark = sparkClient.fetch(takeOneRangePerMap(), 0);
      } else if (!mergedStarted && !plan.merged().isEmpty()) {
        mergedStarted = true;
        fromSpark = sparkClient.fetchMerged(plan);
      }
    }
    return fromSpark.hasNext() ? fromSpark.next() : null;
  }

  /**
   * Takes at most one range per map task. Spark's protocol allows only one for each in a request,
   * and would never answer a second.
   */
  private List<BlockRange> takeOneRangePerMap() {
    Map<Long, BlockRange> byMap = new LinkedHashMap<>();
    forSparkClient.removeIf(range -> byMap.putIfAbsent(range.mapId(), range) == null);
    return List.copyOf(byMap.values());
  }

  /**
   * Throws if the task is killed, ended or interrupted. This must be checked before reporting a
   * fetch failure: an interrupt makes file reads fail although no output is lost.
   */
  private void checkNotCancelled() {
    context.killCheck().run();
    if (closed) {
      throw new IllegalStateException("The task has ended, so its shuffle input is closed.");
    }
    if (Thread.currentThread().isInterrupted()) {
      throw CoreInternals.rethrow(new InterruptedException("Interrupted while reading a shuffle."));
    }
  }

  private String describe(BlockRange range) {
    return "partition "
        + range.first()
        + " of map "
        + range.mapIndex()
        + " in shuffle "
        + context.shuffleId();
  }

  private RuntimeException fetchFailure(BlockRange range, IOException cause) {
    String message =
        "Busbar could not read "
            + describe(range)
            + " from executor "
            + range.location().executorId()
            + " on "
            + range.location().host()
            + ": "
            + cause.getMessage();
    return CoreInternals.rethrow(
        new FetchFailedException(
            context.locator().locationToBlame(range),
            context.shuffleId(),
            range.mapId(),
            range.mapIndex(),
            range.first(),
            message,
            cause));
  }

  private final class Routes implements Router.Sink {
    @Override
    public void local(List<BlockRange> ranges) {
      local.addAll(ranges);
    }

    @Override
    public void remote(FetchPeer source) {
      window.add(source);
    }

    @Override
    public void lost(BlockRange range) {
      if (sparkClient != null && hasSparkLocation(range)) {
        forSparkClient.add(range);
        return;
      }
      // The driver may never have been told of it, and its writer may have failed only briefly.
      FetchPeer writer = router.sourceAt(range.location().executorId(), List.of(range));
      if (writer == null) {
        checkNotCancelled();
        throw fetchFailure(range, new IOException("the executor is gone"));
      }
      window.add(writer);
    }
  }
}
