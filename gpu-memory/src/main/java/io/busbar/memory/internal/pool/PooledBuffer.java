package io.busbar.memory.internal.pool;

import static java.util.Objects.requireNonNull;

import io.busbar.memory.Buffer;
import io.busbar.memory.MemoryKind;
import io.busbar.memory.internal.RawMemory;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.atomic.AtomicIntegerFieldUpdater;
import org.jspecify.annotations.Nullable;

/**
 * The only implementation of {@link Buffer}, with the additional methods that Busbar's modules
 * need.
 */
public final class PooledBuffer implements Buffer {
  private static final AtomicIntegerFieldUpdater<PooledBuffer> CLOSED =
      AtomicIntegerFieldUpdater.newUpdater(PooledBuffer.class, "closed");

  // Not final, because sliceInto reuses closed objects.
  private Allocation allocation;
  private long address;
  private long length;
  private MemoryKind kind;
  private volatile int closed;

  public PooledBuffer(Allocation allocation, long address, long length) {
    this.allocation = allocation;
    this.address = address;
    this.length = length;
    this.kind = allocation.slab().kind();
  }

  /** Downcasts a buffer that a user has passed in, or throws if Busbar did not allocate it. */
  public static PooledBuffer of(Buffer buffer) {
    if (buffer instanceof PooledBuffer pooled) {
      return pooled;
    }
    throw new IllegalArgumentException("Pass a buffer that Communicator.allocate returned.");
  }

  @Override
  public MemoryKind kind() {
    return kind;
  }

  @Override
  public long address() {
    return addressOf(0, length);
  }

  @Override
  public long length() {
    return length;
  }

  public boolean isClosed() {
    return closed != 0;
  }

  public Slab slab() {
    return allocation.slab();
  }

  /** Returns the GPU of a pinned or device buffer. */
  public DeviceAccess device() {
    return requireNonNull(slab().device(), "A host buffer has no GPU.");
  }

  @Override
  public PooledBuffer slice(long offset, long bytes) {
    long start = addressOf(offset, bytes);
    allocation.retain();
    return new PooledBuffer(allocation, start, bytes);
  }

  /**
   * Like {@link #slice}, but allocates no object if {@code spare} is a closed buffer that it can
   * reuse. Nothing else may still refer to {@code spare}.
   */
  public PooledBuffer sliceInto(@Nullable PooledBuffer spare, long offset, long bytes) {
    if (spare == null || !spare.isClosed()) {
      return slice(offset, bytes);
    }
    long start = addressOf(offset, bytes);
    allocation.retain();
    spare.allocation = allocation;
    spare.address = start;
    spare.length = bytes;
    spare.kind = kind;
    CLOSED.lazySet(spare, 0);
    return spare;
  }

  /** Returns a new reference to the whole buffer, which the caller closes. */
  public PooledBuffer retain() {
    return slice(0, length);
  }

  /** Returns a view of host memory, valid while this buffer is open. */
  public ByteBuffer view(long offset, int bytes) {
    if (kind == MemoryKind.DEVICE) {
      throw new IllegalStateException("The CPU cannot view device memory; copy it instead.");
    }
    return RawMemory.view(addressOf(offset, bytes), bytes);
  }

  /** Waits until the GPU has finished writing this buffer. */
  public void awaitReadable() {
    if (kind != MemoryKind.HOST) {
      allocation.pending(false).forEach(DeviceAccess.Work::await);
    }
  }

  /** Waits until the GPU has finished reading and writing this buffer. */
  public void awaitWritable() {
    if (kind != MemoryKind.HOST) {
      allocation.pending(true).forEach(DeviceAccess.Work::await);
    }
  }

  @Override
  public void writtenOn(long stream) {
    checkTracked();
    List<DeviceAccess.Work> earlier = allocation.pending(true);
    // Orders the new event after the earlier ones, so that it can replace them.
    earlier.forEach(event -> event.orderBefore(stream));
    allocation.writtenBy(device().recordOnUserStream(stream), earlier);
  }

  @Override
  public void readOn(long stream) {
    checkTracked();
    allocation.readBy(device().recordOnUserStream(stream));
  }

  @Override
  public void awaitOn(long stream) {
    checkTracked();
    allocation.pending(true).forEach(event -> event.orderBefore(stream));
  }

  private void checkTracked() {
    addressOf(0, 0);
    if (kind == MemoryKind.HOST) {
      throw new IllegalStateException(
          "Only pinned and device buffers are ordered by CUDA streams.");
    }
  }

  /** Copies from a primitive array. Both offsets and the length are in bytes. */
  public void copyFromArray(long offset, Object array, long arrayOffset, long bytes) {
    copyFromMemory(offset, array, positionIn(array, arrayOffset, bytes), bytes);
  }

  /** Copies to a primitive array. Both offsets and the length are in bytes. */
  public void copyToArray(long offset, Object array, long arrayOffset, long bytes) {
    copyToMemory(offset, array, positionIn(array, arrayOffset, bytes), bytes);
  }

  /** Copies the remaining bytes of {@code source}, without moving its position. */
  public void copyFrom(long offset, ByteBuffer source) {
    int bytes = source.remaining();
    if (source.hasArray()) {
      copyFromArray(offset, source.array(), (long) source.arrayOffset() + source.position(), bytes);
    } else if (!source.isDirect()) {
      byte[] copy = new byte[bytes];
      source.duplicate().get(copy);
      write(offset, copy);
    } else {
      copyFromMemory(offset, null, RawMemory.addressOf(source) + source.position(), bytes);
    }
  }

  /**
   * Copies from host memory, given as {@link RawMemory}'s base and offset. The caller checks the
   * source's bounds.
   */
  public void copyFromMemory(long offset, @Nullable Object base, long from, long bytes) {
    awaitWritable();
    if (kind == MemoryKind.DEVICE) {
      addressOf(offset, bytes);
      device().upload(base, from, this, offset, bytes);
    } else {
      RawMemory.copy(base, from, null, addressOf(offset, bytes), bytes);
    }
  }

  /** Copies between buffers of any kind, and returns when the copy is complete. */
  public void copyFrom(long offset, PooledBuffer source, long sourceOffset, long bytes) {
    long to = addressOf(offset, bytes);
    awaitWritable();
    // A copy from a GPU to its own pinned memory needs no staging, so it takes the path below.
    if (kind != MemoryKind.DEVICE
        && (source.kind != MemoryKind.DEVICE || slab().device() != source.device())) {
      source.copyToMemory(sourceOffset, null, to, bytes);
      return;
    }
    source.awaitReadable();
    if (source.kind == MemoryKind.DEVICE) {
      device().enablePeerAccess(source.device());
    }
    device().copy(source.addressOf(sourceOffset, bytes), this, offset, bytes);
  }

  /** The reverse of {@link #copyFromMemory}. */
  public void copyToMemory(long offset, @Nullable Object base, long to, long bytes) {
    long from = addressOf(offset, bytes);
    awaitReadable();
    if (kind == MemoryKind.DEVICE) {
      device().download(from, base, to, bytes);
    } else {
      RawMemory.copy(null, from, base, to, bytes);
    }
  }

  @Override
  public void write(long offset, byte[] source) {
    copyFromArray(offset, source, 0, source.length);
  }

  @Override
  public void write(long offset, int[] source) {
    copyFromArray(offset, source, 0, RawMemory.bytesOf(source));
  }

  @Override
  public void write(long offset, long[] source) {
    copyFromArray(offset, source, 0, RawMemory.bytesOf(source));
  }

  @Override
  public void write(long offset, float[] source) {
    copyFromArray(offset, source, 0, RawMemory.bytesOf(source));
  }

  @Override
  public void write(long offset, double[] source) {
    copyFromArray(offset, source, 0, RawMemory.bytesOf(source));
  }

  @Override
  public void read(long offset, byte[] target) {
    copyToArray(offset, target, 0, target.length);
  }

  @Override
  public void read(long offset, int[] target) {
    copyToArray(offset, target, 0, RawMemory.bytesOf(target));
  }

  @Override
  public void read(long offset, long[] target) {
    copyToArray(offset, target, 0, RawMemory.bytesOf(target));
  }

  @Override
  public void read(long offset, float[] target) {
    copyToArray(offset, target, 0, RawMemory.bytesOf(target));
  }

  @Override
  public void read(long offset, double[] target) {
    copyToArray(offset, target, 0, RawMemory.bytesOf(target));
  }

  @Override
  public void close() {
    if (!CLOSED.compareAndSet(this, 0, 1)) {
      throw new IllegalStateException("This buffer is already closed.");
    }
    allocation.release();
  }

  public boolean hasOtherReferences() {
    return allocation.references() > 1;
  }

  public Allocation allocation() {
    return allocation;
  }

  private long addressOf(long offset, long bytes) {
    if (closed != 0) {
      throw new IllegalStateException("This buffer is closed.");
    }
    return address + Objects.checkFromIndexSize(offset, bytes, length);
  }

  private static long positionIn(Object array, long offset, long bytes) {
    return RawMemory.baseOf(array)
        + Objects.checkFromIndexSize(offset, bytes, RawMemory.bytesOf(array));
  }
}
