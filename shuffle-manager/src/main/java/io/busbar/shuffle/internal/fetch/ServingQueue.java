package io.busbar.shuffle.internal.fetch;

import static java.util.Objects.requireNonNull;

import java.util.ArrayDeque;
import org.agrona.collections.Long2ObjectHashMap;
import org.jspecify.annotations.Nullable;

/**
 * Admission control for the {@link FetchServer}, which keeps the memory of its replies within a
 * budget. Peers are served round robin, and each may hold only a share of the budget, so a stalled
 * peer blocks no other. Thread-safe.
 *
 * <p>A reply is <em>parked</em> if its reader maps it and reads it in place, which may take long. A
 * parked reply counts against the budget but not against the peer's share, because the reader may
 * need another reply before it reads this one.
 */
final class ServingQueue<T> {
  private static final int MAX_WAITING = 1 << 16;
  private static final long MAX_SHARE_BYTES = 4 << 20;

  private record Waiting<T>(T request, long bytes) {}

  private static final class Client<T> {
    final ArrayDeque<Waiting<T>> waiting = new ArrayDeque<>();
    long heldBytes;
    boolean isQueued;
  }

  private final long budgetBytes;
  private final long shareBytes;

  /** The peers that have waiting requests or hold memory. */
  private final Long2ObjectHashMap<Client<T>> clients = new Long2ObjectHashMap<>();

  /** The peers that have waiting requests and are within their share, in round-robin order. */
  private final ArrayDeque<Client<T>> roundRobin = new ArrayDeque<>();

  private int waiting;
  private long heldBytes;
  private long parkedBytes;

  ServingQueue(long budgetBytes) {
    this.budgetBytes = budgetBytes;
    shareBytes = Math.min(MAX_SHARE_BYTES, budgetBytes / 8);
  }

  /** Queues a request that needs {@code bytes} of memory. Returns false if the queue is full. */
  synchronized boolean add(long peer, T request, long bytes) {
    if (waiting == MAX_WAITING) {
      return false;
    }
    waiting++;
    Client<T> client = clients.computeIfAbsent(peer, id -> new Client<>());
    client.waiting.add(new Waiting<>(request, bytes));
    enqueueIfEligible(client);
    return true;
  }

  /** Returns the next request, whose memory the caller then holds, or null if none may start. */
  synchronized @Nullable T poll() {
    Client<T> client = roundRobin.peek();
    if (client == null
        || (heldBytes > 0
            && heldBytes + parkedBytes + client.waiting.element().bytes > budgetBytes)) {
      return null;
    }
    Waiting<T> next = client.waiting.remove();
    waiting--;
    heldBytes += next.bytes;
    client.heldBytes += next.bytes;
    roundRobin.remove().isQueued = false;
    enqueueIfEligible(client);
    return next.request;
  }

  synchronized void release(long peer, long bytes) {
    Client<T> client = requireNonNull(clients.get(peer));
    heldBytes -= bytes;
    client.heldBytes -= bytes;
    enqueueIfEligible(client);
    if (client.heldBytes == 0 && client.waiting.isEmpty()) {
      clients.remove(peer);
    }
  }

  /** Counts a reply as parked, unless parked replies would then exceed half of the budget. */
  synchronized boolean tryPark(long bytes) {
    boolean fits = parkedBytes + bytes <= budgetBytes / 2;
    parkedBytes += fits ? bytes : 0;
    return fits;
  }

  synchronized void unpark(long bytes) {
    parkedBytes -= bytes;
  }

  private void enqueueIfEligible(Client<T> client) {
    if (!client.isQueued && !client.waiting.isEmpty() && client.heldBytes < shareBytes) {
      client.isQueued = true;
      roundRobin.add(client);
    }
  }
}
