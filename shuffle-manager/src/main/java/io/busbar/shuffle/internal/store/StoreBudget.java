package io.busbar.shuffle.internal.store;

import io.busbar.memory.MemoryKind;
import io.busbar.memory.internal.pool.SharedSegment;
import io.busbar.memory.internal.pool.SlabSource;
import java.io.IOException;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.LongSupplier;
import org.jspecify.annotations.Nullable;

/**
 * A source of slabs for the store that allocates only while the executor's container has memory
 * free, since Spark does not account for this memory. The store gets at most a quarter of what
 * would be free without it. The rest is headroom, in which the job can grow while output is being
 * evicted. Thread-safe.
 */
public final class StoreBudget implements SlabSource {
  private static final int GROWTH_DIVISOR = 4;

  /**
   * Eviction starts only above a third. The gap to the quarter keeps noise in the samples from
   * evicting output.
   */
  private static final int EVICTION_DIVISOR = 3;

  private final SlabSource source;
  private final LongSupplier freeBytes;
  private final AtomicLong heldBytes = new AtomicLong();

  public StoreBudget(SlabSource source, LongSupplier freeBytes) {
    this.source = source;
    this.freeBytes = freeBytes;
  }

  /** Evicts output if the container's free memory has shrunk, and returns whether it had to. */
  public boolean enforceOn(ShuffleStore store) throws IOException {
    long held = heldBytes.get();
    long withoutStore = held == 0 ? 0 : freeBytes.getAsLong() + held;
    boolean isOver = held > withoutStore / EVICTION_DIVISOR;
    if (isOver) {
      store.shrinkTo(withoutStore / GROWTH_DIVISOR);
    }
    return isOver;
  }

  @Override
  public MemoryKind kind() {
    return source.kind();
  }

  @Override
  public long allocate(long bytes) {
    long held = heldBytes.get();
    boolean fits = held + bytes <= (freeBytes.getAsLong() + held) / GROWTH_DIVISOR;
    long address = fits ? source.allocate(bytes) : 0;
    heldBytes.addAndGet(address == 0 ? 0 : bytes);
    return address;
  }

  @Override
  public void free(long address, long bytes) {
    source.free(address, bytes);
    heldBytes.addAndGet(-bytes);
  }

  @Override
  public @Nullable SharedSegment segmentAt(long address) {
    return source.segmentAt(address);
  }
}
