package io.busbar.shuffle.internal.store;

import io.busbar.memory.MemoryKind;
import io.busbar.memory.internal.pool.SharedSegment;
import io.busbar.memory.internal.pool.SlabSource;
import java.io.IOException;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.LongSupplier;
import org.jspecify.annotations.Nullable;

/**
 * Slabs from the memory that the executor's container shows to be free, which Spark does not
 * account for. The store takes at most a quarter of what would be free without it. The rest lets
 * the job grow while output moves to disk. Thread-safe.
 */
public final class StoreBudget implements SlabSource {
  private static final int GROWTH_DIVISOR = 4;

  /** It is apart from the other share, so that noise in a sample moves no output. */
  private static final int EVICTION_DIVISOR = 3;

  private final SlabSource source;
  private final LongSupplier freeBytes;
  private final AtomicLong heldBytes = new AtomicLong();

  public StoreBudget(SlabSource source, LongSupplier freeBytes) {
    this.source = source;
    this.freeBytes = freeBytes;
  }

  /** Moves output to disk if the job has grown, and returns whether it had to. */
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
