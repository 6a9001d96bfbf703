package io.busbar.transport.internal.ucx;

import io.busbar.memory.MemoryKind;
import io.busbar.memory.internal.PooledBuffer;
import io.busbar.memory.internal.Slab;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.function.Function;
import org.openucx.jucx.UcxException;
import org.openucx.jucx.ucp.UcpContext;
import org.openucx.jucx.ucp.UcpMemMapParams;
import org.openucx.jucx.ucp.UcpMemory;
import org.openucx.jucx.ucp.UcpRequestParams;
import org.openucx.jucx.ucs.UcsConstants;

/** Registers each slab with a UCX context once, under its stated memory type. Thread-safe. */
final class UcxMemory {
  private final UcpContext context;
  private final Function<Slab, Slab.Registration> register = this::register;
  private final Set<Registered> registered = new HashSet<>();

  UcxMemory(UcpContext context) {
    this.context = context;
  }

  /** Returns the parameters of a request on this buffer: its memory type and its registration. */
  UcpRequestParams parametersOf(PooledBuffer buffer) {
    return ((Registered) buffer.slab().registration(this, register)).parameters;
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
    UcpMemory memory;
    try {
      memory =
          context.memoryMap(
              new UcpMemMapParams()
                  .setAddress(slab.address())
                  .setLength(slab.length())
                  .setMemoryType(type));
    } catch (UcxException e) {
      throw new UcxException(
          String.format(
              Locale.ROOT,
              "UCX cannot register %,d bytes of %s memory (%s); raise the executor's limit on"
                  + " locked memory (ulimit -l)",
              slab.length(),
              slab.kind(),
              e.getMessage()));
    }
    var registration =
        new Registered(memory, new UcpRequestParams().setMemoryType(type).setMemoryHandle(memory));
    registered.add(registration);
    return registration;
  }

  private final class Registered implements Slab.Registration {
    private final UcpMemory memory;
    private final UcpRequestParams parameters;

    Registered(UcpMemory memory, UcpRequestParams parameters) {
      this.memory = memory;
      this.parameters = parameters;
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
