package io.busbar.collectives.internal.shm;

import io.busbar.memory.internal.pool.SharedSegment;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * A rank's ring buffers to and from its local peers, which are the ranks whose memory it can map.
 * Each rank has one shared segment, its inbox, with a ring buffer from each local peer. Not
 * thread-safe.
 *
 * <p>With many local peers, each has only a small share of an inbox. Trees, rings and butterflies
 * use few of them: the <em>neighbours</em>, whose distance is a power of two. Those then get larger
 * ring buffers in a second area.
 */
public final class ShmRingBuffers implements AutoCloseable {
  /** A page takes memory only once it has been written. */
  private static final long COMMON_AREA_BYTES = (2 << 20) + (512 << 10);

  private static final long NEIGHBOUR_AREA_BYTES = 3 << 20;
  private static final long INBOX_BYTES = COMMON_AREA_BYTES + NEIGHBOUR_AREA_BYTES;

  /** More would leave each ring buffer too small to be worth having. */
  private static final int MAX_LOCAL_PEERS = 256;

  private final int rank;
  private final long[] inboxes;
  private final int[] localPeers;
  private final int payloadBytes;
  private final int neighbourPayloadBytes;

  /** The distances among the local peers that make two of them neighbours, in ascending order. */
  private final int[] neighbourDistances;

  private final @Nullable ShmRingBuffer[] outgoing;
  private final @Nullable ShmRingBuffer[] incoming;
  private final List<SharedSegment> mapped = new ArrayList<>();
  private @Nullable SharedSegment own;

  /**
   * @param inboxes the name of each local peer's inbox, this rank's among them, and 0 for other
   *     ranks
   */
  public ShmRingBuffers(int rank, long[] inboxes, int maxPayloadBytes) {
    this.rank = rank;
    int[] all = IntStream.range(0, inboxes.length).filter(other -> inboxes[other] != 0).toArray();
    localPeers = all.length <= MAX_LOCAL_PEERS ? all : new int[0];
    this.inboxes = localPeers.length > 0 ? inboxes : new long[inboxes.length];
    payloadBytes =
        Math.min(
            maxPayloadBytes,
            ShmRingBuffer.payloadBytesWithin(COMMON_AREA_BYTES / Math.max(1, localPeers.length)));
    int count = localPeers.length;
    neighbourDistances =
        IntStream.range(1, payloadBytes < maxPayloadBytes ? count : 1)
            .filter(far -> Integer.bitCount(far) == 1 || Integer.bitCount(count - far) == 1)
            .toArray();
    neighbourPayloadBytes =
        Math.min(
            maxPayloadBytes,
            ShmRingBuffer.payloadBytesWithin(
                NEIGHBOUR_AREA_BYTES / Math.max(1, neighbourDistances.length)));
    outgoing = new ShmRingBuffer[inboxes.length];
    incoming = new ShmRingBuffer[inboxes.length];
  }

  /** Returns an empty inbox, or null if the kernel refuses. */
  public static @Nullable SharedSegment newInbox() {
    return SharedSegment.create(INBOX_BYTES);
  }

  public boolean reach(int other) {
    return inboxes[other] != 0;
  }

  public boolean reachEveryone() {
    return localPeers.length == inboxes.length;
  }

  /**
   * Returns the ring buffer to a local peer, or null if its inbox cannot be mapped, as when it has
   * left.
   */
  public @Nullable ShmRingBuffer to(int localPeer) {
    if (outgoing[localPeer] == null) {
      outgoing[localPeer] = ringIn(map(localPeer), rank, localPeer);
    }
    return outgoing[localPeer];
  }

  /** Returns the ring buffer from a local peer, or null once this rank has left. */
  public @Nullable ShmRingBuffer from(int localPeer) {
    if (incoming[localPeer] == null) {
      own = own != null ? own : map(rank);
      incoming[localPeer] = ringIn(own, localPeer, rank);
    }
    return incoming[localPeer];
  }

  /** No ring buffer may be used afterwards. */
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

  private @Nullable ShmRingBuffer ringIn(@Nullable SharedSegment inbox, int writer, int reader) {
    if (inbox == null) {
      return null;
    }
    int from = Arrays.binarySearch(localPeers, writer);
    int distance = Math.floorMod(Arrays.binarySearch(localPeers, reader) - from, localPeers.length);
    int neighbour = Arrays.binarySearch(neighbourDistances, distance);
    return neighbour < 0
        ? ringAt(inbox.address(), from, payloadBytes)
        : ringAt(inbox.address() + COMMON_AREA_BYTES, neighbour, neighbourPayloadBytes);
  }

  private static ShmRingBuffer ringAt(long area, int index, int payloadBytes) {
    return new ShmRingBuffer(area + index * ShmRingBuffer.bytes(payloadBytes), payloadBytes);
  }
}
