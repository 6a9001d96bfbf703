package io.busbar.shuffle.internal.fetch;

import static java.util.Objects.requireNonNull;

import io.busbar.shuffle.internal.format.BlockRange;
import io.busbar.transport.internal.Peer;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Decides for one reader from which executor each range is read. A range starts at the executor
 * that {@link OutputLocator#guess} names. If that one is gone or has failed, the range is
 * <em>displaced</em> until a search finds another. Used by one thread.
 */
final class Router {
  private static final long POLL_NANOS = TimeUnit.MILLISECONDS.toNanos(20);

  /** Takes the ranges once their source is known. */
  interface Sink {
    void local(List<BlockRange> ranges);

    void remote(FetchPeer source);

    /** No executor has it. */
    void lost(BlockRange range);
  }

  private final FetchContext context;
  private final Sink sink;
  private final Runnable checkNotCancelled;
  private final List<BlockRange> displaced = new ArrayList<>();

  /** The executors that are gone, or have failed this reader. */
  private final Set<String> suspects = new HashSet<>();

  private long searchedNanos = System.nanoTime() - POLL_NANOS;
  private long progress = -1;

  /** How long the reader has paused since {@link #progress} changed. */
  private long stalledNanos;

  Router(FetchContext context, Sink sink, Runnable checkNotCancelled) {
    this.context = context;
    this.sink = sink;
    this.checkNotCancelled = checkNotCancelled;
  }

  void route(ReadPlan plan) {
    Map<String, List<BlockRange>> byExecutor = new HashMap<>();
    for (List<BlockRange> ranges : plan.byExecutor().values()) {
      for (BlockRange range : ranges) {
        byExecutor
            .computeIfAbsent(context.locator().guess(range), id -> new ArrayList<>())
            .add(range);
      }
    }
    deliver(byExecutor);
  }

  void displace(List<BlockRange> ranges) {
    displaced.addAll(ranges);
  }

  void suspect(String executorId) {
    suspects.add(executorId);
  }

  boolean isSuspect(String executorId) {
    return suspects.contains(executorId);
  }

  boolean hasDisplaced() {
    return !displaced.isEmpty();
  }

  /** Routes the displaced ranges that can be found now. */
  void advance() {
    if (displaced.isEmpty() || System.nanoTime() - searchedNanos < POLL_NANOS) {
      return;
    }
    List<BlockRange> ranges = List.copyOf(displaced);
    displaced.clear();
    OutputLocator.Found found = search(ranges.stream().map(BlockRange::mapId).toList());
    Map<String, List<BlockRange>> byExecutor = new HashMap<>();
    for (BlockRange range : ranges) {
      String holder = found.holders().get(range.mapId());
      if (holder != null) {
        byExecutor.computeIfAbsent(holder, id -> new ArrayList<>()).add(range);
      } else if (found.pending().contains(range.mapId()) && !isOverdue()) {
        displaced.add(range);
      } else {
        sink.lost(range);
      }
    }
    deliver(byExecutor);
    // A holder may have no address for a moment, while it starts or ends.
    if (!displaced.isEmpty() && isOverdue()) {
      List.copyOf(displaced).forEach(sink::lost);
      displaced.clear();
    }
    searchedNanos = System.nanoTime();
  }

  /** Waits a short while, for a reader that has nothing to read but displaced ranges. */
  void pause() {
    checkNotCancelled.run();
    long start = System.nanoTime();
    LockSupport.parkNanos(POLL_NANOS);
    long paused = System.nanoTime() - start;
    stalledNanos += paused;
    context.metrics().addWait(paused);
  }

  /**
   * Returns an executor that holds a range, or null if none does. It waits for a copy that is on
   * its way.
   *
   * @param others ranges that will probably be searched for next
   */
  @Nullable String await(BlockRange range, List<BlockRange> others) {
    List<Long> mapIds =
        Stream.concat(Stream.of(range), others.stream()).map(BlockRange::mapId).toList();
    for (; ; pause()) {
      OutputLocator.Found found = search(mapIds);
      if (!found.pending().contains(range.mapId()) || isOverdue()) {
        return found.holders().get(range.mapId());
      }
    }
  }

  /** Returns a source for ranges at another executor, or null if that one has no address. */
  @Nullable FetchPeer sourceAt(String executorId, List<BlockRange> ranges) {
    Peer peer = addressesOf(List.of(executorId)).get(executorId);
    return peer == null ? null : new FetchPeer(executorId, peer, ranges);
  }

  void giveUp(BlockRange range, String executorId) {
    try {
      context.locator().giveUp(range.mapId(), executorId);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private void deliver(Map<String, List<BlockRange>> byExecutor) {
    List<BlockRange> own = byExecutor.remove(context.executorId());
    if (own != null) {
      sink.local(own);
    }
    List<String> others = new ArrayList<>(byExecutor.keySet());
    Collections.shuffle(others, ThreadLocalRandom.current()); // So that readers spread over peers.
    Map<String, Peer> peers = addressesOf(others);
    for (String executorId : others) {
      List<BlockRange> ranges = requireNonNull(byExecutor.get(executorId));
      Peer peer = peers.get(executorId);
      if (peer != null) {
        sink.remote(new FetchPeer(executorId, peer, ranges));
      } else {
        suspects.add(executorId);
        displaced.addAll(ranges);
      }
    }
  }

  private Map<String, Peer> addressesOf(List<String> executorIds) {
    try {
      return context.peers().find(executorIds);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private OutputLocator.Found search(List<Long> mapIds) {
    try {
      OutputLocator.Found found = context.locator().find(mapIds, suspects);
      if (found.progress() != progress) {
        progress = found.progress();
        stalledNanos = 0;
      }
      return found;
    } catch (IOException e) {
      checkNotCancelled.run();
      throw new UncheckedIOException(e);
    }
  }

  /** Returns whether no copy has arrived anywhere for {@code spark.busbar.timeout}. */
  private boolean isOverdue() {
    return stalledNanos > context.limits().timeout().toNanos();
  }
}
