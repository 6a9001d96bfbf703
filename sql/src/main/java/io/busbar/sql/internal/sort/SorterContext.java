package io.busbar.sql.internal.sort;

import io.busbar.sql.internal.memory.SpillableMemory;

/** What an {@link ExternalSorter} needs of its task. Tests have an implementation without Spark. */
public interface SorterContext {
  /** Returns a new, empty account. */
  SpillableMemory newMemory();

  SpillStorage spills();

  /** Throws if the task has been killed. */
  void checkNotKilled();

  /** Registers a sorter, so that it is closed at the latest when the task ends. */
  void onOpen(ExternalSorter sorter);

  void onSort(long nanos);

  void onSpill(long memoryBytes, long diskBytes);

  void onClose(ExternalSorter sorter, long peakBytes);
}
