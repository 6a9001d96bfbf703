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
 * Keeps one reader's requests in flight, over all its peers, within a window of bytes.
 *
 * <p>Room goes first to the range that is being read, then to others that have been started, and
 * then to new requests, to each peer in turn. A request names small ranges until they fill a reply;
 * a large range is asked for in slices, several at once. No peer may owe more than its share, so a
 * slow one cannot fill the window. Ranges are handed out as they become complete.
 *
 * <p>The range that is being read may always have two slices, so it never waits for room that only
 * reading could free. Used by one thread at a time.
 */
final class FetchWindow {
  private static final long WAIT_SLICE_NANOS = TimeUnit.MILLISECONDS.toNanos(50);

  /** When to ask the driver whether a peer lives: a host that has vanished resets nothing. */
  private static final long FIRST_DOUBT_NANOS = TimeUnit.SECONDS.toNanos(1);

  private final FetchTransport wire;
  private final FetchLimits limits;
  private final FetchMemory.Account memory;
  private final PeerDirectory peers;
  private final ReadMetrics metrics;
  private final Runnable checkWanted;
  private final RangeSizeEstimator sizes = new RangeSizeEstimator();

  /** The sources that have ranges left to ask for, in the order of their turns. */
  private final ArrayDeque<FetchPeer> round = new ArrayDeque<>();

  /** The oldest first, in each. */
  private final Set<SentRequest> owed = new LinkedHashSet<>();

  private final Set<RemoteRange> started = new LinkedHashSet<>();
  private final ArrayDeque<RemoteRange> complete = new ArrayDeque<>();

  /** Of the started ranges, those with more to ask for. */
  private final Set<RemoteRange> wanting = new LinkedHashSet<>();

  private final Set<RemoteRange> failed = new LinkedHashSet<>();
  private final Queue<SentRequest> ended = new ConcurrentLinkedQueue<>();
  private final List<BlockRange> orphans = new ArrayList<>();
  private @Nullable RemoteRange current;
  private long nextDoubtNanos;

  /** Whether anything has happened that could let another request go. */
  private boolean changed;

  /** {@code checkWanted} throws if the reader is no longer wanted. */
  FetchWindow(
      FetchTransport wire,
      FetchLimits limits,
      FetchMemory executorMemory,
      PeerDirectory peers,
      ReadMetrics metrics,
      Runnable checkWanted) {
    this.wire = wire;
    this.limits = limits;
    this.peers = peers;
    this.metrics = metrics;
    this.checkWanted = checkWanted;
    long reserve = (long) FetchLimits.RESERVED_REPLIES * limits.replyBytes();
    memory = executorMemory.open(limits.ownBytes() - reserve, limits.windowBytes() - reserve);
    nextDoubtNanos = wire.nanoTime();
  }

  /** Sources take their turns in the order in which they are added. */
  void add(FetchPeer source) {
    if (!source.inRound && source.failedRanges == 0 && !source.unasked.isEmpty()) {
      changed = true;
      source.inRound = true;
      round.add(source);
    }
  }

  /** Returns whether all ranges have been handed out. */
  boolean isEmpty() {
    return round.isEmpty() && started.isEmpty() && complete.isEmpty() && failed.isEmpty();
  }

  /** Takes the replies that have come, and sends the requests that there is room for. */
  void advance() {
    for (SentRequest request = ended.poll(); request != null; request = ended.poll()) {
      if (request.isOwed()) {
        takeReply(request);
      }
    }
    if (continueCurrent() && changed && continueStarted()) {
      startRanges();
    }
    changed = false;
  }

  /** Returns a range that is worth reading now, if there is one. Release the last one first. */
  @Nullable RemoteRange poll() {
    advance();
    if (!failed.isEmpty()) {
      current = failed.iterator().next();
    } else if (!complete.isEmpty()) {
      current = complete.remove();
    } else {
      current = wanting.stream().filter(RemoteRange::isUnderWay).findFirst().orElse(null);
    }
    if (current != null) {
      started.remove(current);
      wanting.remove(current);
    }
    return current;
  }

  /** Waits a short while for a request to end. */
  void await() {
    checkWanted.run();
    long start = wire.nanoTime();
    wire.await(() -> !ended.isEmpty(), WAIT_SLICE_NANOS);
    metrics.addWait(wire.nanoTime() - start);
    giveUpHopeless();
  }

  void awaitUntil(BooleanSupplier condition) {
    for (advance(); !condition.getAsBoolean(); advance()) {
      await();
    }
  }

  /** Leaves the current range, and all that its source has not been asked for, to someone else. */
  void abandon(RemoteRange range) {
    range.source.abandoned = true;
    drop(range);
    giveBack(range.source, List.of());
  }

  /** Returns the ranges of abandoned sources that have not been returned before. */
  List<BlockRange> takeOrphans() {
    List<BlockRange> taken = List.copyOf(orphans);
    orphans.clear();
    return taken;
  }

  /** The current range has been read. */
  void finish(RemoteRange range) {
    metrics.addBlocks(range.range());
    drop(range);
  }

  /** A range has no more use for a request. */
  void letGo(SentRequest request) {
    if (--request.holders == 0) {
      if (request.isOwed()) {
        endCall(request);
        giveBack(request.source, request.others);
      }
      if (request.reply != null) {
        request.reply.close();
      }
      memory.give(request.replyBytes);
      changed = true;
    }
  }

  void close() {
    Stream.of(Stream.ofNullable(current), started.stream(), complete.stream(), failed.stream())
        .flatMap(ranges -> ranges)
        .forEach(RemoteRange::close);
    current = null;
    Stream.of(round, started, wanting, complete, failed).forEach(Collection::clear);
    memory.close();
  }

  private void drop(RemoteRange range) {
    range.close();
    current = null;
    if (failed.remove(range)) {
      range.source.failedRanges--;
      add(range.source);
    }
  }

  /** Asks for more of the range that is being read, and returns whether room may be left. */
  private boolean continueCurrent() {
    while (current != null && current.wantedBytes() > 0) {
      if (!ask(current, List.of(), current.wantedBytes())) {
        return false;
      }
    }
    return true;
  }

  /** The same for the other started ranges. */
  private boolean continueStarted() {
    for (var ranges = wanting.iterator(); ranges.hasNext(); ) {
      RemoteRange range = ranges.next();
      while (range.wantedBytes() > 0 && range.source.owedBytes < memory.limitBytes() / 2) {
        if (!ask(range, List.of(), range.wantedBytes())) {
          return false;
        }
      }
      if (range.wantedBytes() == 0) {
        ranges.remove();
      }
    }
    return true;
  }

  /** Gives each source a turn, until the room is used or all owe their share. */
  private void startRanges() {
    for (int passed = 0; passed < round.size(); ) {
      FetchPeer source = round.element();
      if (source.unasked.isEmpty() || source.failedRanges > 0) {
        round.remove().inRound = false;
      } else if (source.owedBytes > memory.limitBytes() / round.size()) {
        round.add(round.remove());
        passed++;
      } else if (start(source)) {
        round.add(round.remove());
        passed = 0;
        if (!continueStarted()) {
          return;
        }
      } else {
        return;
      }
    }
  }

  private boolean start(FetchPeer source) {
    if (owed.size() >= limits.maxRequests()) {
      return false;
    }
    List<BlockRange> batch = new ArrayList<>();
    long bytes = 0;
    for (BlockRange range : source.unasked) {
      long more = sizes.expect(range) + FetchReply.ENTRY_BYTES;
      if (!batch.isEmpty()
          && (withMargin(bytes + more) > limits.replyBytes()
              || batch.size() == FetchRequest.MAX_ITEMS)) {
        break;
      }
      batch.add(range);
      bytes += more;
    }
    var first = new RemoteRange(this, source, batch.get(0), sizes.expect(batch.get(0)));
    if (!ask(first, batch.subList(1, batch.size()), bytes)) {
      return false;
    }
    batch.forEach(asked -> source.unasked.remove());
    started.add(first);
    if (first.wantedBytes() > 0) {
      wanting.add(first);
    }
    return true;
  }

  private boolean ask(RemoteRange first, List<BlockRange> others, long bytes) {
    int replyBytes = (int) Math.min(limits.replyBytes(), withMargin(bytes));
    if (owed.size() >= limits.maxRequests()) {
      return false;
    }
    if (!memory.tryTake(replyBytes)) {
      if (first != current || first.slices() >= FetchLimits.RESERVED_REPLIES) {
        return false;
      }
      memory.overdraw(replyBytes);
    }
    var request = new SentRequest(first, others, first.askedBytes(), replyBytes, wire.nanoTime());
    request.call =
        wire.ask(
            first.source.peer,
            Stream.concat(Stream.of(first.range()), others.stream())
                .map(range -> new FetchRequest.Item(range.mapId(), range.first(), range.end()))
                .toList(),
            request.skip,
            replyBytes,
            () -> {
              request.endedNanos = wire.nanoTime();
              ended.add(request);
            });
    first.asked(request);
    first.source.owedBytes += replyBytes;
    owed.add(request);
    return true;
  }

  /** Sizes in map statuses are rough, and a reply that is too small costs a round trip. */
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
    if (reply.isCutShort() && request.skip + reply.dataBytes() != request.endOffset()) {
      reply.close();
      fail(request, new IOException("a reply is cut short before its end"));
      return;
    }
    request.reply = reply;
    endCall(request);
    RemoteRange first = request.first;
    metrics.addRequest(first.range().location(), request.endedNanos - request.askedNanos);
    metrics.addBytes(first.range().location(), reply.dataBytes());
    if (request.skip == 0) {
      sizes.learn(first.range(), reply.leftOf(0));
    }
    first.answered(request, reply.leftOf(0));
    if (first.isComplete() && started.remove(first)) {
      wanting.remove(first);
      complete.add(first);
    } else if (first.wantedBytes() > 0 && started.contains(first)) {
      wanting.add(first);
    }

    long start = reply.bytesOf(0);
    for (int i = 1; i < reply.ranges(); i++) {
      BlockRange range = request.others.get(i - 1);
      sizes.learn(range, reply.bytesOf(i));
      request.holders++;
      complete.add(new RemoteRange(this, range, request, start, reply.bytesOf(i)));
      start += reply.bytesOf(i);
    }
    giveBack(request.source, request.others.subList(reply.ranges() - 1, request.others.size()));
  }

  /** The first range carries the failure to the reader, who decides what comes of the source. */
  private void fail(SentRequest request, IOException cause) {
    request.failure = cause;
    endCall(request);
    if (started.remove(request.first)) {
      wanting.remove(request.first);
      failed.add(request.first);
      request.source.failedRanges++;
    }
    giveBack(request.source, request.others);
  }

  private void endCall(SentRequest request) {
    requireNonNull(request.call).close();
    request.call = null;
    request.source.owedBytes -= request.replyBytes;
    owed.remove(request);
    changed = true;
  }

  /** Returns ranges that a request has named but not brought. */
  private void giveBack(FetchPeer source, List<BlockRange> ranges) {
    for (int i = ranges.size() - 1; i >= 0; i--) {
      source.unasked.addFirst(ranges.get(i));
    }
    if (source.abandoned) {
      orphans.addAll(source.unasked);
      source.unasked.clear();
    }
    add(source);
  }

  /** Fails the requests that are overdue, or whose peer the driver knows to be gone. */
  private void giveUpHopeless() {
    long now = wire.nanoTime();
    long longest = owed.isEmpty() ? 0 : now - owed.iterator().next().askedNanos;
    long timeout = limits.timeout().toNanos();
    if (!ended.isEmpty()
        || (longest < timeout && (longest < FIRST_DOUBT_NANOS || now - nextDoubtNanos < 0))) {
      return;
    }
    nextDoubtNanos = now + longest / 2;
    Set<String> gone =
        peers.goneAmong(
            owed.stream().map(request -> request.source.executorId).collect(Collectors.toSet()));
    for (SentRequest request : List.copyOf(owed)) {
      if (gone.contains(request.source.executorId)) {
        fail(request, new IOException("the executor is gone"));
      } else if (now - request.askedNanos >= timeout) {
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
