package io.busbar.collectives.internal.pipe;

import io.busbar.memory.internal.pool.SharedSegment;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * A rank's pipes to and from its mates: the ranks whose memory it can map. Each rank has one shared
 * segment, its inbox, with a pipe from each mate. Not thread-safe.
 */
public final class Pipes implements AutoCloseable {
  /** A page takes memory only once it has been written. */
  private static final long INBOX_BYTES = (2 << 20) + (512 << 10);

  /** More would leave each pipe too small to be worth having. */
  private static final int MAX_MATES = 256;

  private final int rank;
  private final long[] inboxes;
  private final int[] mates;
  private final int payloadBytes;
  private final @Nullable Pipe[] outgoing;
  private final @Nullable Pipe[] incoming;
  private final List<SharedSegment> mapped = new ArrayList<>();
  private @Nullable SharedSegment own;

  /**
   * @param inboxes the name of each mate's inbox, this rank's among them, and 0 for other ranks
   */
  public Pipes(int rank, long[] inboxes, int maxPayloadBytes) {
    this.rank = rank;
    int[] all = IntStream.range(0, inboxes.length).filter(other -> inboxes[other] != 0).toArray();
    mates = all.length <= MAX_MATES ? all : new int[0];
    this.inboxes = mates.length > 0 ? inboxes : new long[inboxes.length];
    payloadBytes =
        Math.min(maxPayloadBytes, Pipe.payloadBytesWithin(INBOX_BYTES / Math.max(1, mates.length)));
    outgoing = new Pipe[inboxes.length];
    incoming = new Pipe[inboxes.length];
  }

  /** Returns an empty inbox, or null if the kernel refuses. */
  public static @Nullable SharedSegment newInbox() {
    return SharedSegment.create(INBOX_BYTES);
  }

  public boolean reach(int other) {
    return inboxes[other] != 0;
  }

  public boolean reachEveryone() {
    return mates.length == inboxes.length;
  }

  /** Returns the largest payload of a frame, which is a power of two. */
  public int payloadBytes() {
    return payloadBytes;
  }

  /** Returns the pipe to a mate, or null if its inbox cannot be mapped, as when it has left. */
  public @Nullable Pipe to(int mate) {
    if (outgoing[mate] == null) {
      outgoing[mate] = pipeIn(map(mate), rank);
    }
    return outgoing[mate];
  }

  /** Returns the pipe from a mate, or null once this rank has left. */
  public @Nullable Pipe from(int mate) {
    if (incoming[mate] == null) {
      own = own != null ? own : map(rank);
      incoming[mate] = pipeIn(own, mate);
    }
    return incoming[mate];
  }

  /** No pipe may be used afterwards. */
  @Override
  public void close() {
    mapped.forEach(SharedSegment::unmap);
    mapped.clear();
  }

  private @Nullable SharedSegment map(int owner) {
    SharedSegment inbox = SharedSegment.map(inboxes[owner]);
    if (inbox == null) {
      return null;
    }
    mapped.add(inbox);
    return inbox.length() == INBOX_BYTES ? inbox : null;
  }

  private @Nullable Pipe pipeIn(@Nullable SharedSegment inbox, int writer) {
    long offset = Arrays.binarySearch(mates, writer) * Pipe.bytes(payloadBytes);
    return inbox == null ? null : new Pipe(inbox.address() + offset, payloadBytes);
  }
}
