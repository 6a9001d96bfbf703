package io.busbar.collectives.internal.sharedgpu;

import static java.util.Objects.requireNonNull;

import io.busbar.collectives.internal.data.Elements;
import io.busbar.memory.internal.cuda.CudaDriver;
import io.busbar.memory.internal.cuda.CudaException;
import io.busbar.memory.internal.cuda.Gpu;
import io.busbar.memory.internal.pool.PooledBuffer;
import io.busbar.memory.internal.pool.SharedSegment;
import io.busbar.memory.internal.pool.Slab;
import java.nio.ByteBuffer;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;

/**
 * A buffer that a rank lets its group's leader use for one kernel. It travels as:
 *
 * <pre>
 *  0  kind                    4  unused
 *  8  name: of the offer, the shared segment, or the export's marker
 * 16  offset in that         24  length of the export
 * 32  CUDA's handle of the export, in 64 bytes
 * </pre>
 */
public final class GpuLease {
  public static final int BYTES = 96;

  // The kinds.
  static final int REFUSED = 0;
  static final int EMPTY = 1;
  static final int IN_PROCESS = 2;
  static final int SEGMENT = 3;
  static final int EXPORT = 4;

  /** Its owner may free it once the call has ended. */
  static final int FOREIGN_EXPORT = 5;

  static final int NAME = 8;
  static final int OFFSET = 16;
  static final int LENGTH = 24;
  static final int HANDLE = 32;

  private static final AtomicLong NAMES = new AtomicLong();

  /** A leader in this process takes over the reference, so it cannot outlive its memory. */
  private static final Map<Long, PooledBuffer> OFFERS = new ConcurrentHashMap<>();

  private final long name = NAMES.incrementAndGet();
  private @Nullable PooledBuffer held;

  /**
   * CUDA forbids freeing memory that another process has mapped.
   *
   * @param marker is mapped by each leader for as long as it has the slab mapped
   */
  @SuppressWarnings("ArrayRecordComponent") // Exports are never compared.
  private record Export(byte[] handle, SharedSegment marker) implements Slab.Registration {
    static Export of(CudaDriver driver, Slab slab) {
      byte[] handle = driver.export(slab.address());
      SharedSegment marker = SharedSegment.create(0);
      if (marker == null) {
        throw new CudaException("the kernel refuses shared memory");
      }
      return new Export(handle, marker);
    }

    @Override
    public boolean isInUse() {
      return marker.isMappedElsewhere();
    }

    @Override
    public void close() {
      marker.abandon();
    }
  }

  /**
   * Writes the lease to {@code out}, which has {@link #BYTES} zeros. Left as they are, they mean a
   * refusal.
   */
  public GpuLease(Elements data, boolean inProcess, ByteBuffer out) {
    if (data.count() == 0) {
      out.putInt(0, EMPTY);
      return;
    }
    Slab slab = requireNonNull(data.buffer()).slab();
    PooledBuffer memory = data.sliceOfBuffer(0, data.bytes());
    if (inProcess) {
      OFFERS.put(name, memory);
      out.putInt(0, IN_PROCESS).putLong(NAME, name);
      return;
    }
    held = memory;
    SharedSegment segment = slab.segment();
    if (segment != null) {
      out.putInt(0, SEGMENT).putLong(NAME, segment.name());
      out.putLong(OFFSET, memory.address() - segment.address());
    } else if (data.onDevice() && slab.isShareable()) {
      describeExport(memory, out);
    }
  }

  private static void describeExport(PooledBuffer memory, ByteBuffer out) {
    CudaDriver driver = Gpu.of(memory).driver();
    Slab slab = memory.slab();
    try {
      var export = (Export) slab.registration(Export.class, same -> Export.of(driver, slab));
      out.putInt(0, slab.isForeign() ? FOREIGN_EXPORT : EXPORT);
      out.putLong(NAME, export.marker.name()).put(HANDLE, export.handle);
      out.putLong(OFFSET, memory.address() - slab.address()).putLong(LENGTH, slab.length());
    } catch (CudaException cannotBeShared) {
      out.putInt(0, REFUSED);
    }
  }

  /** Returns what a rank of this process has leased, unless it has taken that back. */
  static @Nullable PooledBuffer take(long name) {
    return OFFERS.remove(name);
  }

  /** Ends a lease that the leader has finished with, or cannot have begun on. */
  public void end() {
    PooledBuffer memory = held != null ? held : take(name);
    if (memory != null) {
      memory.close();
    }
  }

  /**
   * Ends the lease once the leader's process has exited. A leader that has not answered may only be
   * stopped, and write when it resumes.
   */
  @SuppressWarnings("FutureReturnValueIgnored") // Nobody waits for a failed call's memory.
  public void endWith(long leadersProcess) {
    if (held == null) {
      end();
    } else {
      ProcessHandle.of(leadersProcess)
          .ifPresentOrElse(process -> process.onExit().thenRun(this::end), this::end);
    }
  }
}
