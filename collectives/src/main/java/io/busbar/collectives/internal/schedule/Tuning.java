package io.busbar.collectives.internal.schedule;

/**
 * What the user has chosen, and the sizes by which schedules are cut. The same on every rank.
 *
 * @param deterministic whether the order of a sum must depend on rank, size and count alone
 * @param slotBytes the largest payload that goes through one-sided slots
 * @param frameBytes the largest payload of a frame in a ring buffer
 * @param sharedChunkBytes the largest message where all ranks share memory: it stays in the cache
 * @param networkChunkBytes the largest message elsewhere
 * @param deviceChunkBytes the largest message between GPUs
 */
public record Tuning(
    Algorithm algorithm,
    boolean deterministic,
    int slotBytes,
    int frameBytes,
    long sharedChunkBytes,
    long networkChunkBytes,
    long deviceChunkBytes) {
  /** Each message to or from a GPU costs some of its calls, but host ranks must stage each. */
  private static final int MIXED_CHUNKS = 64;

  public Tuning(Algorithm algorithm, boolean deterministic) {
    this(algorithm, deterministic, 16 << 10, 32 << 10, 256 << 10, 1 << 20, 256 << 20);
  }

  /** Returns the largest message. The engine cuts steps into such chunks. */
  public long chunkBytes(Topology topology, Placement placement) {
    return switch (placement) {
      case UNKNOWN, HOST -> topology.sharesMemory() ? sharedChunkBytes : networkChunkBytes;
      case MIXED -> Math.max(networkChunkBytes, deviceChunkBytes / MIXED_CHUNKS);
      case DEVICE -> deviceChunkBytes;
    };
  }
}
