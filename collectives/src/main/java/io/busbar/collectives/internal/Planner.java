package io.busbar.collectives.internal;

/**
 * Chooses how a call runs. The choice depends on the call and the group's size alone, so ranks that
 * agree on the call choose alike.
 *
 * <p>A payload is worked through in windows, which bounds the extra memory, and on the host keeps a
 * chunk in the cache between its receive and its reduction.
 *
 * @param butterflyBytes the largest window that the butterfly reduces; the ring takes larger ones
 */
public record Planner(long butterflyBytes, long hostChunkBytes, long deviceWindowBytes) {
  public static final Planner DEFAULT = new Planner(64 << 10, 512 << 10, 256 << 20);

  private static final int MAX_CHUNKS_PER_WINDOW = 16;

  /** Returns the most elements that one schedule handles. */
  long windowCount(Call call, int size) {
    long bytes =
        call.onDevice()
            ? deviceWindowBytes
            : hostChunkBytes * Math.min(size, MAX_CHUNKS_PER_WINDOW);
    return bytes / call.elementBytes();
  }

  Schedule schedule(Call call, int rank, int size, long count) {
    return switch (call.operation()) {
      case BARRIER -> Algorithms.butterfly(rank, size, 0);
      case BROADCAST -> Algorithms.broadcast(rank, size, call.root(), count);
      // Two GPUs move the same bytes either way, and reduce so fast that the saved round wins.
      case ALL_REDUCE ->
          count * call.elementBytes() <= butterflyBytes || (size == 2 && call.onDevice())
              ? Algorithms.butterfly(rank, size, count)
              : Algorithms.ring(rank, size, count);
    };
  }
}
