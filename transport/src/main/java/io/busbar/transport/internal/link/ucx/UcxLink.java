package io.busbar.transport.internal.link.ucx;

import io.busbar.memory.MemoryKind;
import io.busbar.memory.internal.pool.PooledBuffer;
import io.busbar.transport.internal.link.Link;
import java.io.IOException;

/** Carries messages as UCX active messages, over RDMA, shared memory, CUDA IPC or TCP. */
public interface UcxLink extends Link {
  /** Opens UCX, or throws an exception that says why it cannot be used. */
  static UcxLink open(UcxOptions options) throws IOException {
    return UcxLibrary.newLink(options);
  }

  String version();

  /** Returns whether the host has an RDMA card that the operator could make usable. */
  boolean wastesRdma();

  /** Returns false if the operator has taken shared memory from UCX. */
  boolean hasSharedMemory();

  /** Asks UCX whether several threads may use the worker in turn. */
  boolean isSerialized();

  /** Asks UCX what it takes a buffer's slab for. */
  boolean isRegisteredAsCuda(PooledBuffer buffer) throws IOException;

  /** Returns how many slabs of a kind have been registered so far. */
  long registrations(MemoryKind kind);
}
