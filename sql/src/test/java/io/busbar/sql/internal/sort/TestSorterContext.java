package io.busbar.sql.internal.sort;

import static org.assertj.core.api.Assertions.assertThat;

import io.busbar.sql.internal.memory.SpillableMemory;
import io.busbar.sql.internal.memory.TaskMemoryFixture;
import java.io.ByteArrayOutputStream;
import java.io.InputStream;
import java.io.OutputStream;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;
import org.apache.spark.memory.TaskMemoryManager;

/** Gives sorters Spark's own memory manager, and spill files that are arrays. */
public final class TestSorterContext implements SorterContext, SpillStorage {
  final TaskMemoryManager manager;
  final Map<Spill, ByteArrayOutputStream> files = new HashMap<>();
  private final long limitBytes;
  int spills;
  int mostOpenFiles;
  boolean killed;
  private final Set<Spill> open = new HashSet<>();

  public TestSorterContext(long limitBytes) {
    this(1L << 30, limitBytes);
  }

  TestSorterContext(long taskBytes, long limitBytes) {
    manager = TaskMemoryFixture.managerOf(taskBytes);
    this.limitBytes = limitBytes;
  }

  public int spillCount() {
    return spills;
  }

  public void assertHoldsNothing() {
    assertThat(manager.getMemoryConsumptionForThisTask()).isZero();
    assertThat(files).isEmpty();
  }

  @Override
  public Spill create() {
    return new Spill() {
      @Override
      public OutputStream write() {
        return files.computeIfAbsent(this, file -> new ByteArrayOutputStream());
      }

      @Override
      public InputStream read() {
        open.add(this);
        mostOpenFiles = Math.max(mostOpenFiles, open.size());
        return new java.io.ByteArrayInputStream(files.get(this).toByteArray());
      }

      @Override
      public long storedBytes() {
        return files.get(this).size();
      }

      @Override
      public void delete() {
        open.remove(this);
        files.remove(this);
      }
    };
  }

  @Override
  public SpillableMemory newMemory() {
    return new SpillableMemory(manager, limitBytes);
  }

  @Override
  public SpillStorage spills() {
    return this;
  }

  @Override
  public void checkNotKilled() {
    if (killed) {
      throw new org.apache.spark.TaskKilledException();
    }
  }

  @Override
  public void onOpen(ExternalSorter sorter) {}

  @Override
  public void onSort(long nanos) {}

  @Override
  public void onSpill(long memoryBytes, long diskBytes) {
    spills++;
  }

  @Override
  public void onClose(ExternalSorter sorter, long peakBytes) {}
}
