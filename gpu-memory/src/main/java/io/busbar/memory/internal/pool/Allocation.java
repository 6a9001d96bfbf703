package io.busbar.memory.internal.pool;

import io.busbar.memory.MemoryKind;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import org.jspecify.annotations.Nullable;

/**
 * A reference-counted range of a slab, shared by a buffer and its slices. It also tracks the
 * pending GPU work that reads or writes the range. Thread-safe.
 */
public final class Allocation {
  /** Takes a range back once it has no references and no pending GPU work. */
  public interface Owner {
    void release(Allocation allocation, long offset, long bytes);
  }

  private final Owner owner;
  private final Slab slab;
  private final long offset;
  private final long bytes;
  private final AtomicInteger references = new AtomicInteger(1);

  /**
   * Pending writes. There are several only if threads have written different slices concurrently.
   */
  private @Nullable List<DeviceAccess.Work> writers;

  private @Nullable List<DeviceAccess.Work> readers;

  public Allocation(Owner owner, Slab slab, long offset, long bytes) {
    this.owner = owner;
    this.slab = slab;
    this.offset = offset;
    this.bytes = bytes;
  }

  Slab slab() {
    return slab;
  }

  long address() {
    return slab.address() + offset;
  }

  void retain() {
    if (references.getAndUpdate(count -> count == 0 ? 0 : count + 1) == 0) {
      throw new IllegalStateException("This buffer is closed.");
    }
  }

  int references() {
    return references.get();
  }

  void release() {
    if (references.decrementAndGet() == 0) {
      if (slab.kind() != MemoryKind.HOST) {
        try {
          pending(true).forEach(DeviceAccess.Work::await);
        } catch (RuntimeException unsafeToReuse) {
          return; // Leak the range, which failed or unfinished GPU work may still touch.
        }
      }
      owner.release(this, offset, bytes);
    }
  }

  /**
   * Records a write. It replaces the events in {@code after}, because it was ordered after them and
   * so finishes later.
   */
  public synchronized void writtenBy(DeviceAccess.Work event, List<DeviceAccess.Work> after) {
    if (writers == null) {
      writers = new ArrayList<>(1);
    }
    writers.removeAll(after);
    writers.add(event);
    if (readers != null) {
      readers.removeAll(after);
    }
  }

  public synchronized void readBy(DeviceAccess.Work event) {
    if (readers == null) {
      readers = new ArrayList<>();
    }
    readers.removeIf(DeviceAccess.Work::isFinished);
    readers.add(event);
  }

  /** Returns the work that must finish before the range is read, or before it is overwritten. */
  public synchronized List<DeviceAccess.Work> pending(boolean toOverwrite) {
    List<DeviceAccess.Work> events = new ArrayList<>();
    if (writers != null) {
      events.addAll(writers);
    }
    if (toOverwrite && readers != null) {
      events.addAll(readers);
    }
    return events;
  }
}
