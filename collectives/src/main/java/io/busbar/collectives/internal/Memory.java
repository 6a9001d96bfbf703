package io.busbar.collectives.internal;

import io.busbar.memory.MemoryKind;
import io.busbar.memory.internal.Pool;

/** Where a communicator gets memory of each kind. */
public interface Memory {
  boolean hasGpu();

  /** Throws an error that says why, if there is no such memory. */
  Pool poolOf(MemoryKind kind);
}
