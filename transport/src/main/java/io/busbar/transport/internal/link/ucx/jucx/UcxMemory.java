package io.busbar.transport.internal.link.ucx.jucx;

import io.busbar.memory.MemoryKind;
import io.busbar.memory.internal.RawMemory;
import io.busbar.memory.internal.cuda.CudaDriver;
import io.busbar.memory.internal.cuda.CudaDriver.Scope;
import io.busbar.memory.internal.cuda.Gpu;
import io.busbar.memory.internal.pool.PooledBuffer;
import io.busbar.memory.internal.pool.Slab;
import io.busbar.transport.internal.link.Link;
import java.util.EnumMap;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import org.openucx.jucx.UcxException;
import org.openucx.jucx.ucp.UcpContext;
import org.openucx.jucx.ucs.UcsConstants;

/** Registers each slab with a UCX context once, under its stated memory type. Thread-safe. */
final class UcxMemory {
  /** The bits for an address, a length and a memory type in {@code ucp_mem_map_params_t}. */
  private static final long MAP_FIELDS = 1 | 1 << 1 | 1 << 4;

  /** The mask bit for the memory type in {@code ucp_mem_attr_t}. */
  private static final long QUERY_TYPE = 1 << 2;

  /** The index of the memory type when that structure is read as longs. */
  private static final int QUERIED_TYPE = 3;

  private final long context;
  private final List<Gpu> gpus;
  private final Function<Slab, Slab.Registration> register = this::register;
  private final Set<Registered> registered = new HashSet<>();
  private final Map<MemoryKind, Long> counts = new EnumMap<>(MemoryKind.class);

  UcxMemory(UcpContext context, List<Gpu> gpus) {
    this.gpus = gpus;
    this.context = context.getNativeId();
  }

  Registered registrationOf(PooledBuffer buffer) throws Link.UnusableException {
    try {
      return (Registered) buffer.slab().registration(this, register);
    } catch (UcxException e) {
      throw new Link.UnusableException(
          String.format(
              Locale.ROOT,
              "UCX cannot register %,d bytes of %s memory (%s); %s",
              buffer.slab().length(),
              buffer.kind(),
              e.getMessage(),
              buffer.kind() == MemoryKind.DEVICE
                  ? "the GPU's BAR1 may be too small for it"
                  : "raise the executor's limit on locked memory (ulimit -l)"));
    }
  }

  /** Returns how many slabs of a kind have ever been registered. */
  synchronized long count(MemoryKind kind) {
    return counts.getOrDefault(kind, 0L);
  }

  /** Deregisters the slabs that outlive the context. */
  synchronized void close() {
    List.copyOf(registered).forEach(Registered::close);
  }

  private synchronized Registered register(Slab slab) {
    int type =
        slab.kind() == MemoryKind.DEVICE
            ? UcsConstants.MEMORY_TYPE.UCS_MEMORY_TYPE_CUDA
            : UcsConstants.MEMORY_TYPE.UCS_MEMORY_TYPE_HOST;
    long[] handle = new long[1];
    Ucp.check(
        Ucp.ucp_mem_map(
            context, new long[] {MAP_FIELDS, slab.address(), slab.length(), 0, type, 0}, handle));
    var registration = new Registered(handle[0], type);
    registered.add(registration);
    counts.merge(slab.kind(), 1L, Long::sum);
    return registration;
  }

  private Scope enterAnyContext() {
    return gpus.stream()
        .map(Gpu::driver)
        .filter(CudaDriver::hasContext)
        .findFirst()
        .map(CudaDriver::enter)
        .orElse(Scope.NONE);
  }

  /** A slab's registration: a {@code ucp_mem_h}. */
  final class Registered implements Slab.Registration {
    final int type;
    final long handle;
    private volatile byte @Nullable [] remoteKey;

    private Registered(long handle, int type) {
      this.handle = handle;
      this.type = type;
    }

    int reportedType() {
      long[] attributes = {QUERY_TYPE, 0, 0, 0};
      Ucp.check(Ucp.ucp_mem_query(handle, attributes));
      return (int) attributes[QUERIED_TYPE];
    }

    byte[] remoteKey() {
      byte[] known = remoteKey;
      if (known == null) {
        known = pack();
        remoteKey = known;
      }
      return known;
    }

    private byte[] pack() {
      long[] packed = new long[1];
      long[] length = new long[1];
      Ucp.check(Ucp.ucp_rkey_pack(context, handle, packed, length));
      byte[] key = new byte[(int) length[0]];
      RawMemory.view(packed[0], key.length).get(key);
      Ucp.ucp_rkey_buffer_release(packed[0]);
      return key;
    }

    @Override
    public void close() {
      synchronized (UcxMemory.this) {
        if (registered.remove(this)) {
          // If the registering thread had a CUDA context, UCX has also pinned a host slab with
          // CUDA, and needs a context to undo that.
          try (Scope ignored = enterAnyContext()) {
            Ucp.ucp_mem_unmap(context, handle);
          }
        }
      }
    }
  }
}
