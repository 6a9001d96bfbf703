package io.busbar.collectives.internal.schedule;

/**
 * What the user has chosen, and the sizes that plans go by. The same on every rank.
 *
 * @param deterministic whether the order of a sum must depend on rank, size and count alone
 * @param slotBytes the largest payload that goes through one-sided slots
 * @param frameBytes the largest payload of a frame in a pipe
 * @param sharedPieceBytes the largest message where all ranks share memory: it stays in the cache
 * @param networkPieceBytes the largest message elsewhere
 * @param devicePieceBytes the largest message between GPUs
 */
public record Tuning(
    Algorithm algorithm,
    boolean deterministic,
    int slotBytes,
    int frameBytes,
    long sharedPieceBytes,
    long networkPieceBytes,
    long devicePieceBytes) {
  /** Each message to or from a GPU costs some of its calls, but host ranks must stage each. */
  private static final int MIXED_PIECES = 64;

  public Tuning(Algorithm algorithm, boolean deterministic) {
    this(algorithm, deterministic, 16 << 10, 32 << 10, 256 << 10, 1 << 20, 256 << 20);
  }

  /** Returns the largest message. The engine cuts steps into such pieces. */
  public long pieceBytes(Topology topology, Placement placement) {
    return switch (placement) {
      case UNTOLD, HOST -> topology.sharesMemory() ? sharedPieceBytes : networkPieceBytes;
      case MIXED -> Math.max(networkPieceBytes, devicePieceBytes / MIXED_PIECES);
      case DEVICE -> devicePieceBytes;
    };
  }
}
