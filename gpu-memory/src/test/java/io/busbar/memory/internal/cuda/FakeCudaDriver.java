package io.busbar.memory.internal.cuda;

import io.busbar.memory.DataType;
import io.busbar.memory.MemoryKind;
import io.busbar.memory.internal.RawMemory;
import io.busbar.memory.internal.cuda.CudaDriver.Scope;
import io.busbar.memory.internal.pool.SlabSource;
import io.busbar.memory.internal.reduction.ElementwiseOp;
import io.busbar.memory.internal.reduction.HostReduction;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicInteger;

/**
 * A fake GPU in host memory. Queued work runs late, one operation for every fifth event query, so
 * code that forgets to wait reads stale data.
 */
public final class FakeCudaDriver implements CudaDriver {

  private final ArrayDeque<Runnable> work = new ArrayDeque<>();
  private final Map<Long, Long> workBeforeEvent = new HashMap<>();
  private final TreeMap<Long, DeviceAllocation> allocations = new TreeMap<>();
  private long handles;
  private long queued;
  private int queries;

  public volatile boolean shareable = true;
  public volatile boolean maps = true;
  public volatile boolean full;
  public volatile int number;
  public final AtomicInteger mappings = new AtomicInteger();
  public final List<CudaDriver> reached = new CopyOnWriteArrayList<>();
  public volatile boolean stalled;
  public volatile boolean broken;
  public volatile RemoteWrites remoteWrites = RemoteWrites.FLUSHED;
  public final AtomicInteger flushes = new AtomicInteger();

  public final AtomicInteger eventsCreated = new AtomicInteger();

  @Override
  public String name() {
    return "fake";
  }

  @Override
  public byte[] uuid() {
    return ByteBuffer.allocate(16).putInt(number).array();
  }

  @Override
  public byte[] export(long address) {
    return ByteBuffer.allocate(64).putLong(address).array();
  }

  @Override
  public long map(byte[] handle) {
    if (!maps) {
      throw new CudaException("cuIpcOpenMemHandle failed: CUDA_ERROR_INVALID_CONTEXT");
    }
    mappings.incrementAndGet();
    return ByteBuffer.wrap(handle).getLong();
  }

  @Override
  public void unmap(long address) {
    mappings.decrementAndGet();
  }

  @Override
  public long devicePointerOf(long pinned) {
    return pinned;
  }

  @Override
  public void enablePeerAccess(CudaDriver peer) {
    reached.add(peer);
  }

  @Override
  public long freeMemory() {
    return totalMemory();
  }

  @Override
  public GpuLinearAlgebra algebra() {
    return null;
  }

  @Override
  public synchronized void combine(
      ElementwiseOp operator,
      DataType type,
      long[] operands,
      long[] targets,
      long count,
      int divisor,
      long stream) {
    long bytes = count * type.bytes();
    queued++;
    work.add(
        () -> {
          long sum = SlabSource.HOST.allocate(bytes);
          RawMemory.copy(operands[0], sum, bytes);
          for (int j = 1; j < operands.length; j++) {
            new HostReduction().reduce(operator, type, null, sum, operands[j], bytes, 1);
          }
          if (divisor != 1) {
            new HostReduction().divide(type, null, sum, bytes, divisor);
          }
          for (long target : targets) {
            RawMemory.copy(sum, target, bytes);
          }
          SlabSource.HOST.free(sum, bytes);
        });
  }

  @Override
  public Scope enter() {
    return Scope.NONE;
  }

  @Override
  public boolean hasContext() {
    return true;
  }

  @Override
  public synchronized long allocate(MemoryKind kind, long bytes) {
    if (full && kind == MemoryKind.DEVICE) {
      return 0;
    }
    long address = SlabSource.HOST.allocate(bytes);
    allocations.put(address, new DeviceAllocation(++handles, address, bytes, shareable));
    return address;
  }

  @Override
  public synchronized void free(MemoryKind kind, long address) {
    allocations.remove(address);
    SlabSource.HOST.free(address, 0);
  }

  @Override
  public long totalMemory() {
    return 1L << 30;
  }

  @Override
  public synchronized DeviceAllocation allocationAt(long address) {
    var below = allocations.floorEntry(address);
    return below != null && address < below.getKey() + below.getValue().bytes()
        ? below.getValue()
        : null;
  }

  @Override
  public boolean pin(long address, long bytes) {
    return true;
  }

  @Override
  public void unpin(long address) {}

  @Override
  public long elapsedNanos(long start, long end) {
    return 1000;
  }

  @Override
  public synchronized long createStream() {
    return ++handles;
  }

  @Override
  public void destroyStream(long stream) {}

  @Override
  public synchronized long createEvent(boolean timed) {
    eventsCreated.incrementAndGet();
    return ++handles;
  }

  @Override
  public void destroyEvent(long event) {}

  @Override
  public synchronized void record(long event, long stream) {
    workBeforeEvent.put(event, queued);
  }

  @Override
  public synchronized boolean isFinished(long event) {
    if (broken) {
      throw new CudaException("Work on the GPU failed: CUDA_ERROR_ILLEGAL_ADDRESS");
    }
    if (!stalled && !work.isEmpty() && ++queries % 5 == 0) {
      work.remove().run();
    }
    return queued - work.size() >= workBeforeEvent.get(event);
  }

  /** All streams share one queue, so they are already in order. */
  @Override
  public void waitFor(long stream, long event) {}

  @Override
  public synchronized void copy(long from, long to, long bytes, long stream) {
    queued++;
    work.add(() -> RawMemory.copy(from, to, bytes));
  }

  @Override
  public synchronized void reduce(
      ElementwiseOp operator, DataType type, long target, long operand, long count, long stream) {
    queued++;
    work.add(
        () ->
            new HostReduction()
                .reduce(operator, type, null, target, operand, count * type.bytes(), 1));
  }

  @Override
  public synchronized void divide(
      DataType type, long target, int divisor, long count, long stream) {
    queued++;
    work.add(() -> new HostReduction().divide(type, null, target, count * type.bytes(), divisor));
  }

  @Override
  public void launch(Kernel kernel, long threads, long[] arguments, long stream) {
    throw new CudaException("a fake GPU cannot run " + kernel.name());
  }

  @Override
  public RemoteWrites remoteWrites() {
    return remoteWrites;
  }

  @Override
  public void flushRemoteWrites() {
    flushes.incrementAndGet();
  }

  @Override
  public void close() {}
}
