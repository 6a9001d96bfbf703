package io.busbar.memory.internal.pool;

import io.busbar.memory.MemoryKind;
import io.busbar.memory.internal.RawMemory;
import org.jspecify.annotations.Nullable;

/** Where a {@link BufferPool} gets its slabs. */
public interface SlabSource {
  /** Ordinary native memory. */
  SlabSource HOST =
      new SlabSource() {
        @Override
        public MemoryKind kind() {
          return MemoryKind.HOST;
        }

        @Override
        public long allocate(long bytes) {
          try {
            return RawMemory.UNSAFE.allocateMemory(bytes);
          } catch (OutOfMemoryError refused) {
            return 0;
          }
        }

        @Override
        public void free(long address, long bytes) {
          RawMemory.UNSAFE.freeMemory(address);
        }
      };

  MemoryKind kind();

  /** Returns the address of a new slab, or 0 if there is no room. */
  long allocate(long bytes);

  void free(long address, long bytes);

  /** Returns the GPU that the memory belongs to, if any. */
  default @Nullable DeviceAccess device() {
    return null;
  }

  /** Returns the shared memory that a slab lies in, if other processes can map it. */
  default @Nullable SharedSegment segmentAt(long address) {
    return null;
  }

  /** Returns false for device memory that neither CUDA IPC nor a NIC can access. */
  default boolean isShareable() {
    return true;
  }

  /** Returns true for memory that another library has allocated. */
  default boolean isForeign() {
    return false;
  }
}
