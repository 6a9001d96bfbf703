package io.busbar.shuffle.internal.fetch;

import io.busbar.memory.internal.pool.BufferPool;
import io.busbar.memory.internal.pool.PooledBuffer;
import io.busbar.transport.internal.Peer;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.PriorityQueue;
import java.util.function.BooleanSupplier;

/**
 * Simulates many peers behind one link, on a clock that advances only while a reader waits. Every
 * 64th byte of a range is a function of its map id and offset, so that tests can verify the data.
 */
final class SimulatedFetchTransport implements FetchTransport {
  static final int MARK_BYTES = 64;
  static final long LATENCY_NANOS = 500_000;

  /** 25 Gb/s. */
  static final double BYTES_PER_NANO = 25 / 8.0;

  private record Event(long nanos, long order, Runnable action) {}

  /** The stored length of each map's range. */
  final Map<Long, Long> lengths = new HashMap<>();

  /** By peer: its extra delay, and (below) the time from which it no longer answers. */
  final Map<Long, Long> delayNanos = new HashMap<>();

  final Map<Long, Long> deathNanos = new HashMap<>();

  int requests;
  int maxInFlight;
  long maxHeldBytes;

  private final BufferPool pool;
  private final PriorityQueue<Event> events =
      new PriorityQueue<>(Comparator.comparingLong(Event::nanos).thenComparingLong(Event::order));
  private long now;
  private long order;
  private long linkFreeNanos;
  private int inFlight;

  SimulatedFetchTransport(BufferPool pool) {
    this.pool = pool;
  }

  static byte markOf(long mapId, long offset) {
    return (byte) ((mapId * 31 + offset / MARK_BYTES) % 251);
  }

  boolean isDead(long peer) {
    return deathNanos.getOrDefault(peer, Long.MAX_VALUE) <= now;
  }

  @Override
  public Call send(
      Peer peer, List<FetchRequest.Item> items, long skip, int replyBytes, Runnable onEnd) {
    var call = new SimulatedCall(items, skip, pool.allocate(replyBytes));
    requests++;
    maxInFlight = Math.max(maxInFlight, ++inFlight);
    maxHeldBytes = Math.max(maxHeldBytes, pool.usedBytes());
    at(
        now + LATENCY_NANOS + delayNanos.getOrDefault(peer.id(), 0L),
        () -> {
          if (!isDead(peer.id())) {
            linkFreeNanos = Math.max(now, linkFreeNanos) + (long) (call.bytes / BYTES_PER_NANO);
            at(linkFreeNanos + LATENCY_NANOS, onEnd);
          }
        });
    return call;
  }

  @Override
  public void await(BooleanSupplier condition, long nanos) {
    long end = now + nanos;
    while (!condition.getAsBoolean()) {
      if (events.isEmpty() || events.element().nanos > end) {
        now = end;
        return;
      }
      now = events.element().nanos;
      events.remove().action.run();
    }
  }

  @Override
  public long nanoTime() {
    return now;
  }

  private void at(long nanos, Runnable action) {
    events.add(new Event(nanos, order++, action));
  }

  private final class SimulatedCall implements Call {
    private final List<FetchRequest.Item> items;
    private final long skip;
    private final PooledBuffer buffer;
    private final List<Long> left = new ArrayList<>();
    private int bytes;

    SimulatedCall(List<FetchRequest.Item> items, long skip, PooledBuffer buffer) {
      this.items = items;
      this.skip = skip;
      this.buffer = buffer;
      for (FetchRequest.Item item : items) {
        long length = Math.max(0, lengths.get(item.mapId()) - (left.isEmpty() ? skip : 0));
        long room = buffer.length() - bytes - FetchReply.ENTRY_BYTES;
        if (length > room && !left.isEmpty()) {
          break;
        }
        left.add(length);
        bytes += (int) Math.min(length, room) + FetchReply.ENTRY_BYTES;
      }
    }

    @Override
    public FetchReply take() throws IOException {
      ByteBuffer reply = buffer.view(0, bytes);
      int dataBytes = bytes - left.size() * FetchReply.ENTRY_BYTES;
      for (int i = 0, start = 0; i < left.size(); i++) {
        long from = i == 0 ? skip : 0;
        int length = (int) Math.min(left.get(i), dataBytes);
        for (int at = Math.floorMod(-from, MARK_BYTES); at < length; at += MARK_BYTES) {
          reply.put(start + at, markOf(items.get(i).mapId(), from + at));
        }
        if (i > 0) {
          reply.putLong(dataBytes + (i - 1) * FetchReply.ENTRY_BYTES, left.get(i));
        }
        start += length;
      }
      var label = new ReplyLabel(ReplyLabel.FOUND, 0, false, left.size(), 0, left.get(0));
      var body = new BufferedReply(label.encode(), buffer.retain(), bytes - FetchReply.ENTRY_BYTES);
      return FetchReply.parse(body, items.size(), (int) buffer.length(), pool);
    }

    @Override
    public void close() {
      inFlight--;
      buffer.close();
    }
  }
}
