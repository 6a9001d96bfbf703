package io.busbar.shuffle.internal.fetch;

import static java.util.Objects.requireNonNull;

import io.busbar.plugin.internal.PeerDirectory;
import io.busbar.shuffle.internal.format.BlockRange;
import java.io.IOException;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collection;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.TimeUnit;
import java.util.function.BooleanSupplier;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Flow control for one reader: keeps requests to all its peers in flight, within a window of bytes.
 *
 * <p>Free space in the window goes first to the current range (the one being read), then to other
 * ranges that have been started, and then to new ranges, round robin over the peers. Small ranges
 * are batched until they fill a reply. A large range is requested in slices, several at once. Each
 * peer may have only a share of the window in flight, so a slow peer cannot fill it. Ranges are
 * handed to the reader in the order in which they complete.
 *
 * <p>The current range may always have two slices, even if the window is full. Otherwise it could
 * wait for space that only reading it would free. Used by one thread at a time.
 */
final class FetchWindow {
  private static final long WAIT_SLICE_NANOS = TimeUnit.MILLISECONDS.toNanos(50);

  /**
   * After a request has waited this long, the driver is asked whether its peer is alive. A host
   * that vanishes resets no connection, so the transport would not report it soon.
   */
  private static final long LIVENESS_CHECK_AFTER_NANOS = TimeUnit.SECONDS.toNanos(1);

  private final FetchTransport transport;
  private final FetchLimits limits;
  private final FetchMemory.Account memory;
  private final PeerDirectory peers;
  private final ReadMetrics metrics;
  private final Runnable checkNotCancelled;
  private final RangeSizeEstimator sizes = new RangeSizeEstimator();

  /** The peers that have unrequested ranges, in round-robin order. */
  private final ArrayDeque<FetchPeer> roundRobin = new ArrayDeque<>();

  /** The requests that await a reply. This and the collections below have the oldest first. */
  private final Set<SentRequest> inFlight = new LinkedHashSet<>();

  private final Set<RemoteRange> started = new LinkedHashSet<>();
  private final ArrayDeque<RemoteRange> complete = new ArrayDeque<>();

  /** The started ranges that have more slices to request. */
  private final Set<RemoteRange> needingSlices = new LinkedHashSet<>();

  private final Set<RemoteRange> failed = new LinkedHashSet<>();
  private final Queue<SentRequest> ended = new ConcurrentLinkedQueue<>();
  private final List<BlockRange> abandoned = new ArrayList<>();
  private @Nullable RemoteRange current;
  private long nextLivenessCheckNanos;

  /**
   * Whether anything has happened since the last {@link #advance} that could allow a new request.
   */
  private boolean changed;

  /** {@code checkNotCancelled} throws if the task has been killed or the reader closed. */
  FetchWindow(
      FetchTransport transport,
      FetchLimits limits,
      FetchMemory executorMemory,
      PeerDirectory peers,
      ReadMetrics metrics,
      Runnable checkNotCancelled) {
    this.transport = transport;
    this.limits = limits;
    this.peers = peers;
    this.metrics = metrics;
    this.checkNotCancelled = checkNotCancelled;
    long reserve = (long) FetchLimits.RESERVED_REPLIES * limits.replyBytes();
    memory =
        executorMemory.openAccount(limits.ownBytes() - reserve, limits.windowBytes() - reserve);
    nextLivenessCheckNanos = transport.nanoTime();
  }

  /** Queues a peer for its turn, if it is eligible and not yet queued. */
  void add(FetchPeer source) {
    if (!source.isQueued && source.failedRanges == 0 && !source.unrequested.isEmpty()) {
      changed = true;
      source.isQueued = true;
      roundRobin.add(source);
    }
  }

  /** Returns whether all ranges have been handed out. */
  boolean isEmpty() {
    return roundRobin.isEmpty() && started.isEmpty() && complete.isEmpty() && failed.isEmpty();
  }

  /** Processes the replies that have arrived, and sends the requests that fit in the window. */
  void advance() {
    for (SentRequest request = ended.poll(); request != null; request = ended.poll()) {
      if (request.isInFlight()) {
        takeReply(request);
      }
    }
    if (requestMoreOfCurrent() && changed && requestMoreOfStarted()) {
      startRanges();
    }
    changed = false;
  }

  /**
   * Returns the next range to read, or null if none is ready: a failed range first, so that it is
   * retried soon, then a complete one, and else a large one that has mostly arrived. Release the
   * previous range first.
   */
  @Nullable RemoteRange poll() {
    advance();
    if (!failed.isEmpty()) {
      current = failed.iterator().next();
    } else if (!complete.isEmpty()) {
      current = complete.remove();
    } else {
      current =
          needingSlices.stream().filter(RemoteRange::isMostlyReceived).findFirst().orElse(null);
    }
    if (current != null) {
      started.remove(current);
      needingSlices.remove(current);
    }
    return current;
  }

  /** Waits a short while for a request to end. */
  void await() {
    checkNotCancelled.run();
    long start = transport.nanoTime();
    transport.await(() -> !ended.isEmpty(), WAIT_SLICE_NANOS);
    metrics.addWait(transport.nanoTime() - start);
    failTimedOutOrDead();
  }

  void awaitUntil(BooleanSupplier condition) {
    for (advance(); !condition.getAsBoolean(); advance()) {
      await();
    }
  }

  /**
   * Stops fetching from the current range's peer. The caller fetches this range elsewhere, and gets
   * the peer's unrequested ranges from {@link #takeAbandoned}.
   */
  void abandon(RemoteRange range) {
    range.source.abandoned = true;
    drop(range);
    requeue(range.source, List.of());
  }

  /** Continues a range at another peer, as the current range. */
  RemoteRange resume(FetchPeer source, BlockRange range, long offset) {
    RemoteRange resumed = new RemoteRange(this, source, range, sizes.estimate(range));
    resumed.restart(offset);
    current = resumed;
    return resumed;
  }

  /** Removes and returns the unrequested ranges of abandoned peers. */
  List<BlockRange> takeAbandoned() {
    List<BlockRange> taken = List.copyOf(abandoned);
    abandoned.clear();
    return taken;
  }

  /** Releases the current range, and counts its blocks as fetched. */
  void finish(RemoteRange range) {
    metrics.addBlocks(range.range());
    drop(range);
  }

  /**
   * Drops one range's reference to a request. The last one frees the reply and its window space.
   */
  void releaseRequest(SentRequest request) {
    if (--request.references == 0) {
      if (request.isInFlight()) {
        endCall(request);
        requeue(request.source, request.others);
      }
      if (request.reply != null) {
        request.reply.close();
      }
      memory.release(request.replyBytes);
      changed = true;
    }
  }

  void close() {
    Stream.of(Stream.ofNullable(current), started.stream(), complete.stream(), failed.stream())
        .flatMap(ranges -> ranges)
        .forEach(RemoteRange::close);
    current = null;
    Stream.of(roundRobin, started, needingSlices, complete, failed).forEach(Collection::clear);
    memory.close();
  }

  /** Releases the current range, which has not been read to its end. */
  void drop(RemoteRange range) {
    range.close();
    current = null;
    if (failed.remove(range)) {
      range.source.failedRanges--;
      add(range.source);
    }
  }

  /** Requests more slices of the current range. Returns false if the window is full. */
  private boolean requestMoreOfCurrent() {
    while (current != null && current.bytesToRequest() > 0) {
      if (!trySend(current, List.of(), current.bytesToRequest())) {
        return false;
      }
    }
    return true;
  }

  /** Requests more slices of the other started ranges. Returns false if the window is full. */
  private boolean requestMoreOfStarted() {
    for (var ranges = needingSlices.iterator(); ranges.hasNext(); ) {
      RemoteRange range = ranges.next();
      while (range.bytesToRequest() > 0 && range.source.inFlightBytes < memory.limitBytes() / 2) {
        if (!trySend(range, List.of(), range.bytesToRequest())) {
          return false;
        }
      }
      if (range.bytesToRequest() == 0) {
        ranges.remove();
      }
    }
    return true;
  }

  /**
   * Starts new ranges round robin, until the window is full or each peer has its share in flight.
   */
  private void startRanges() {
    for (int skipped = 0; skipped < roundRobin.size(); ) {
      FetchPeer source = roundRobin.element();
      if (source.unrequested.isEmpty() || source.failedRanges > 0) {
        roundRobin.remove().isQueued = false;
      } else if (source.inFlightBytes > memory.limitBytes() / roundRobin.size()) {
        roundRobin.add(roundRobin.remove());
        skipped++;
      } else if (start(source)) {
        roundRobin.add(roundRobin.remove());
        skipped = 0;
        if (!requestMoreOfStarted()) {
          return;
        }
      } else {
        return;
      }
    }
  }

  private boolean start(FetchPeer source) {
    if (inFlight.size() >= limits.maxRequests()) {
      return false;
    }
    List<BlockRange> batch = new ArrayList<>();
    long bytes = 0;
    for (BlockRange range : source.unrequested) {
      long more = sizes.estimate(range) + FetchReply.ENTRY_BYTES;
      if (!batch.isEmpty()
          && (withMargin(bytes + more) > limits.replyBytes()
              || batch.size() == FetchRequest.MAX_ITEMS)) {
        break;
      }
      batch.add(range);
      bytes += more;
    }
    var first = new RemoteRange(this, source, batch.get(0), sizes.estimate(batch.get(0)));
    if (!trySend(first, batch.subList(1, batch.size()), bytes)) {
      return false;
    }
    batch.forEach(sent -> source.unrequested.remove());
    started.add(first);
    if (first.bytesToRequest() > 0) {
      needingSlices.add(first);
    }
    return true;
  }

  private boolean trySend(RemoteRange first, List<BlockRange> others, long bytes) {
    int replyBytes = (int) Math.min(limits.replyBytes(), withMargin(bytes));
    if (inFlight.size() >= limits.maxRequests()) {
      return false;
    }
    if (!memory.tryAcquire(replyBytes)) {
      if (first != current || first.slices() >= FetchLimits.RESERVED_REPLIES) {
        return false;
      }
      memory.acquireFromReserve(replyBytes);
    }
    var request =
        new SentRequest(first, others, first.requestedBytes(), replyBytes, transport.nanoTime());
    request.call =
        transport.send(
            first.source.peer,
            Stream.concat(Stream.of(first.range()), others.stream())
                .map(range -> new FetchRequest.Item(range.mapId(), range.first(), range.end()))
                .toList(),
            request.skip,
            replyBytes,
            () -> {
              request.endedNanos = transport.nanoTime();
              ended.add(request);
            });
    first.onSent(request);
    first.source.inFlightBytes += replyBytes;
    inFlight.add(request);
    return true;
  }

  /** Adds a margin, since sizes are estimates and a reply that is too small costs a round trip. */
  private static long withMargin(long bytes) {
    return Math.min(bytes, Integer.MAX_VALUE) * 5 / 4 + FetchRequest.MIN_REPLY_BYTES;
  }

  private void takeReply(SentRequest request) {
    FetchReply reply;
    try {
      reply = requireNonNull(request.call).take();
    } catch (IOException e) {
      fail(request, e);
      return;
    }
    if (reply.isPartial() && request.skip + reply.dataBytes() != request.endOffset()) {
      reply.close();
      fail(request, new IOException("a reply is cut short before its end"));
      return;
    }
    request.reply = reply;
    endCall(request);
    RemoteRange first = request.first;
    metrics.addRequest(first.range().location(), request.endedNanos - request.sentNanos);
    metrics.addBytes(first.range().location(), reply.dataBytes());
    if (request.skip == 0) {
      sizes.observe(first.range(), reply.remainingBytesOf(0));
    }
    first.onReply(request, reply.remainingBytesOf(0));
    if (first.isComplete() && started.remove(first)) {
      needingSlices.remove(first);
      complete.add(first);
    } else if (first.bytesToRequest() > 0 && started.contains(first)) {
      needingSlices.add(first);
    }

    long start = reply.bytesOf(0);
    for (int i = 1; i < reply.ranges(); i++) {
      BlockRange range = request.others.get(i - 1);
      sizes.observe(range, reply.bytesOf(i));
      request.references++;
      complete.add(new RemoteRange(this, range, request, start, reply.bytesOf(i)));
      start += reply.bytesOf(i);
    }
    requeue(request.source, request.others.subList(reply.ranges() - 1, request.others.size()));
  }

  /**
   * Fails a request. Its first range reports the failure to the reader, which decides whether to
   * retry the peer. Its other ranges are requeued.
   */
  private void fail(SentRequest request, IOException cause) {
    request.failure = cause;
    endCall(request);
    if (started.remove(request.first)) {
      needingSlices.remove(request.first);
      failed.add(request.first);
      request.source.failedRanges++;
    }
    requeue(request.source, request.others);
  }

  private void endCall(SentRequest request) {
    requireNonNull(request.call).close();
    request.call = null;
    request.source.inFlightBytes -= request.replyBytes;
    inFlight.remove(request);
    changed = true;
  }

  /** Puts ranges that were requested but not delivered back at the front of their peer's queue. */
  private void requeue(FetchPeer source, List<BlockRange> ranges) {
    for (int i = ranges.size() - 1; i >= 0; i--) {
      source.unrequested.addFirst(ranges.get(i));
    }
    if (source.abandoned) {
      abandoned.addAll(source.unrequested);
      source.unrequested.clear();
    }
    add(source);
  }

  /** Fails the requests that are overdue, or whose peer the driver knows to be gone. */
  private void failTimedOutOrDead() {
    long now = transport.nanoTime();
    long longest = inFlight.isEmpty() ? 0 : now - inFlight.iterator().next().sentNanos;
    long timeout = limits.timeout().toNanos();
    if (!ended.isEmpty()
        || (longest < timeout
            && (longest < LIVENESS_CHECK_AFTER_NANOS || now - nextLivenessCheckNanos < 0))) {
      return;
    }
    nextLivenessCheckNanos = now + longest / 2;
    Set<String> gone =
        peers.goneAmong(
            inFlight.stream()
                .map(request -> request.source.executorId)
                .collect(Collectors.toSet()));
    for (SentRequest request : List.copyOf(inFlight)) {
      if (gone.contains(request.source.executorId)) {
        fail(request, new IOException("the executor is gone"));
      } else if (now - request.sentNanos >= timeout) {
        fail(
            request,
            new IOException(
                "no reply came within "
                    + limits.timeout().toMillis()
                    + " ms (spark.busbar.timeout)"));
      }
    }
  }
}
