package io.busbar.shuffle.internal.fetch;

import static java.util.Objects.requireNonNull;

import io.busbar.shuffle.internal.compat.CoreInternals;
import io.busbar.shuffle.internal.format.BlockRange;
import io.busbar.shuffle.internal.format.RangeSource;
import io.busbar.transport.internal.Peer;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ThreadLocalRandom;
import org.apache.spark.shuffle.FetchFailedException;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Supplies one reader with the bytes of its ranges. Remote ranges that its {@link FetchWindow} has
 * received are read first, and this executor's own ranges fill the time while it waits. Last come
 * the ranges that only {@link SparkClientFetcher} can get.
 *
 * <p>All of this runs on the task's thread. Spark's {@link FetchFailedException} must be
 * constructed there, because it records itself in the thread's {@code TaskContext}.
 */
public final class Fetcher implements RangeSource {
  private static final Logger LOG = LoggerFactory.getLogger(Fetcher.class);
  private static final int READ_AHEAD_BYTES = 8 << 10;

  private final FetchContext context;
  private final ReadPlan plan;
  private final @Nullable SparkClientFetcher sparkClient;
  private final RetryPolicy retries;
  private final ByteBuffer readAhead = ByteBuffer.allocate(READ_AHEAD_BYTES);

  private final ArrayDeque<BlockRange> local = new ArrayDeque<>();
  private final FetchWindow window;

  /** Ranges left to Spark's client, because their executor is gone or has failed to serve them. */
  private final List<BlockRange> forSparkClient = new ArrayList<>();

  private Iterator<RangeInput> fromSpark = Collections.emptyIterator();
  private boolean mergedStarted;
  private @Nullable RangeInput current;
  private volatile boolean closed;

  /** Sends the first requests. {@code sparkClient} is null unless the shuffle is durable. */
  public Fetcher(FetchContext context, ReadPlan plan, @Nullable SparkClientFetcher sparkClient) {
    this(context, plan, sparkClient, new RpcFetchTransport(context));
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

    List<String> others = new ArrayList<>(plan.byExecutor().keySet());
    others.remove(context.executorId());
    Collections.shuffle(others, ThreadLocalRandom.current()); // So that readers spread over peers.
    Map<String, Peer> peers;
    try {
      peers = context.peers().find(others);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    local.addAll(plan.byExecutor().getOrDefault(context.executorId(), List.of()));
    List<FetchPeer> sources = new ArrayList<>();
    for (String executorId : others) {
      List<BlockRange> ranges = requireNonNull(plan.byExecutor().get(executorId));
      Peer peer = peers.get(executorId);
      if (peer != null) {
        sources.add(new FetchPeer(peer, ranges));
      } else if (sparkClient != null) {
        forSparkClient.addAll(ranges);
      } else {
        throw fetchFailure(ranges.get(0), new IOException("the executor is gone"));
      }
    }
    window =
        new FetchWindow(
            transport,
            context.limits(),
            context.memory(),
            context.peers(),
            context.metrics(),
            this::checkNotCancelled);
    sources.forEach(window::add);
    window.advance();
  }

  @Override
  public synchronized @Nullable BlockRange next() {
    checkNotCancelled();
    if (current != null) {
      current.release();
    }
    current = null;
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
    if (!(failed instanceof RemoteRange remote)) {
      throw fetchFailure(range, cause);
    }
    remote.restart(offset);
    Peer peer = remote.source.peer;
    if (sparkClient != null) {
      if (!remote.source.abandoned && !context.peers().isGone(range.location().executorId())) {
        context
            .fallbacks()
            .warn(
                LOG,
                "Busbar leaves a fetch from " + peer + " to Spark's client: " + cause.getMessage());
      }
      window.abandon(remote);
      current = null;
      current = sparkClient.fetch(List.of(range), offset).next();
    } else if (!retries.shouldRetry(
        range.location().executorId(), peer, describe(range) + " from byte " + offset, cause)) {
      throw fetchFailure(range, cause);
    }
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
      RemoteRange remote = window.poll();
      if (remote != null) {
        return remote;
      } else if (!local.isEmpty()) {
        return new LocalInput(context, local.remove(), readAhead);
      } else if (window.isEmpty()) {
        break;
      }
      window.await();
    }
    forSparkClient.addAll(window.takeAbandoned());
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
            range.location(),
            context.shuffleId(),
            range.mapId(),
            range.mapIndex(),
            range.first(),
            message,
            cause));
  }
}
