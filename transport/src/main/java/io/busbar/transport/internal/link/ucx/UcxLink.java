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

  /**
   * Returns whether the host has an RDMA NIC that goes unused for a reason that the operator can
   * fix.
   */
  boolean hasUnusableRdma();

  /** Returns whether UCX has a lane that leaves this host. */
  boolean reachesOtherHosts();

  /** Returns false if the operator's UCX_TLS excludes shared memory. */
  boolean hasSharedMemory();

  /** Returns whether UCX reports the serialized thread mode for every worker. For tests. */
  boolean isSerialized();

  /** Returns whether UCX reports a buffer's slab as CUDA memory. For tests. */
  boolean isRegisteredAsCuda(PooledBuffer buffer) throws IOException;

  /** Returns how many slabs of a kind have been registered so far. */
  long registrations(MemoryKind kind);
}
