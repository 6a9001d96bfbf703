package io.busbar.transport.internal.ucx;

import io.busbar.memory.MemoryKind;
import io.busbar.memory.internal.PooledBuffer;
import io.busbar.memory.internal.Slab;
import io.busbar.transport.internal.Link;
import java.nio.ByteBuffer;
import java.util.EnumMap;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;
import org.openucx.jucx.UcxException;
import org.openucx.jucx.ucp.UcpContext;
import org.openucx.jucx.ucp.UcpMemMapParams;
import org.openucx.jucx.ucp.UcpMemory;
import org.openucx.jucx.ucs.UcsConstants;

/** Registers each slab with a UCX context once, under its stated memory type. Thread-safe. */
final class UcxMemory {
  private final UcpContext context;
  private final Function<Slab, Slab.Registration> register = this::register;
  private final Set<Registered> registered = new HashSet<>();
  private final Map<MemoryKind, Long> counts = new EnumMap<>(MemoryKind.class);

  UcxMemory(UcpContext context) {
    this.context = context;
  }

  Registered registrationOf(PooledBuffer buffer) throws Link.UnusableException {
    try {
      return (Registered) buffer.slab().registration(this, register);
    } catch (UcxException e) {
      throw new Link.UnusableException(
          String.format(
              Locale.ROOT,
              "UCX cannot register %,d bytes of %s memory (%s); raise the executor's limit on"
                  + " locked memory (ulimit -l)",
              buffer.slab().length(),
              buffer.kind(),
              e.getMessage()));
    }
  }

  /** Returns how many slabs of a kind have ever been registered. */
  synchronized long count(MemoryKind kind) {
    return counts.getOrDefault(kind, 0L);
  }

  /** Ends the registrations of the slabs that outlive the context. */
  synchronized void close() {
    List.copyOf(registered).forEach(Registered::close);
  }

  private synchronized Registered register(Slab slab) {
    int type =
        slab.kind() == MemoryKind.DEVICE
            ? UcsConstants.MEMORY_TYPE.UCS_MEMORY_TYPE_CUDA
            : UcsConstants.MEMORY_TYPE.UCS_MEMORY_TYPE_HOST;
    var parameters =
        new UcpMemMapParams()
            .setAddress(slab.address())
            .setLength(slab.length())
            .setMemoryType(type);
    var registration = new Registered(context.memoryMap(parameters), type);
    registered.add(registration);
    counts.merge(slab.kind(), 1L, Long::sum);
    return registration;
  }

  /** A slab as UCX knows it. */
  final class Registered implements Slab.Registration {
    final int type;
    final long handle;
    private final UcpMemory memory;

    private Registered(UcpMemory memory, int type) {
      this.memory = memory;
      this.type = type;
      handle = memory.getNativeId();
    }

    int reportedType() {
      return memory.getMemType();
    }

    byte[] remoteKey() {
      ByteBuffer packed = memory.getRemoteKeyBuffer();
      byte[] key = new byte[packed.remaining()];
      packed.get(key);
      return key;
    }

    @Override
    public void close() {
      synchronized (UcxMemory.this) {
        if (registered.remove(this)) {
          memory.deregister();
        }
      }
    }
  }
}
