package io.busbar.collectives.internal.data;

import static java.util.Objects.requireNonNull;

import io.busbar.memory.DataType;
import io.busbar.memory.MemoryKind;
import io.busbar.memory.internal.RawMemory;
import io.busbar.memory.internal.cuda.Gpu;
import io.busbar.memory.internal.pool.PooledBuffer;
import io.busbar.memory.internal.reduction.ElementwiseOp;
import io.busbar.memory.internal.reduction.HostReduction;
import java.util.Objects;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * A contiguous run of numbers in the machine's byte order, on the heap or off it. The engine works
 * only on these. Offsets and lengths here count bytes.
 */
public final class Elements extends Operand implements RetainedOperand {
  /** The array, or null for native memory. */
  private final @Nullable Object base;

  /** The address, or the offset in the array's object. */
  private final long start;

  /** The Busbar buffer, or the NIO buffer, that owns the memory. */
  private final @Nullable Object owner;

  private Elements(
      DataType type, long count, @Nullable Object base, long start, @Nullable Object owner) {
    super(type, count);
    this.base = base;
    this.start = start;
    this.owner = owner;
  }

  public static Elements ofArray(Object array, DataType type, long count) {
    return new Elements(type, count, array, RawMemory.baseOf(array), null);
  }

  public static Elements ofBuffer(PooledBuffer buffer, DataType type) {
    if (buffer.length() % type.bytes() != 0 || buffer.address() % type.bytes() != 0) {
      throw new IllegalArgumentException(
          "A buffer of "
              + type
              + " must start at, and have a length of, a multiple of "
              + type.bytes()
              + " bytes. This one has "
              + buffer.length()
              + " bytes.");
    }
    return new Elements(type, buffer.length() / type.bytes(), null, buffer.address(), buffer);
  }

  /** Stands for a place in memory, and is never read or written. */
  static Elements at(long address, DataType type, long count) {
    return new Elements(type, count, null, address, null);
  }

  /** Takes an NIO buffer that is direct or has an array, and whose own elements have that size. */
  static Elements ofNio(java.nio.Buffer nio, int unitBytes, DataType type) {
    Object array = nio.isDirect() ? null : nio.array();
    long first =
        array == null
            ? RawMemory.addressOf(nio)
            : RawMemory.baseOf(array) + (long) nio.arrayOffset() * unitBytes;
    return new Elements(
        type,
        (long) nio.remaining() * unitBytes / type.bytes(),
        array,
        first + (long) nio.position() * unitBytes,
        nio);
  }

  /** Returns the Busbar buffer that the numbers lie in, which can go on the wire as it is. */
  public @Nullable PooledBuffer buffer() {
    return owner instanceof PooledBuffer buffer ? buffer : null;
  }

  /** Returns where in its {@link #buffer} an offset lies. */
  public long inBuffer(long offset) {
    return start + offset - requireNonNull(buffer()).address();
  }

  public boolean onDevice() {
    return owner instanceof PooledBuffer buffer && buffer.kind() == MemoryKind.DEVICE;
  }

  /** Returns a reference to a range of the {@link #buffer}, which the caller closes. */
  public PooledBuffer sliceOfBuffer(long offset, long bytes) {
    return requireNonNull(buffer()).slice(inBuffer(offset), bytes);
  }

  @Override
  public Elements part(long from, long length) {
    return new Elements(
        type(), length, base, at(from * type().bytes(), length * type().bytes()), owner);
  }

  /** Returns the address of a range of native memory, or 0 if the numbers are on the heap. */
  public long addressOf(long offset, long bytes) {
    return base == null ? at(offset, bytes) : 0;
  }

  /** Copies host memory to an address. */
  public void read(long offset, long address, long bytes) {
    RawMemory.copy(base, at(offset, bytes), null, address, bytes);
  }

  /** Copies to host memory from an address, unless that is the same memory. */
  public void write(long offset, long address, long bytes) {
    if (base != null || start + offset != address) {
      RawMemory.copy(null, address, base, at(offset, bytes), bytes);
    }
  }

  /** Combines host memory with what lies at an address, and divides the results. */
  public void reduce(
      HostReduction reduction,
      ElementwiseOp operator,
      long offset,
      long address,
      long bytes,
      int divisor) {
    reduction.reduce(operator, type(), base, at(offset, bytes), address, bytes, divisor);
  }

  /** Divides every element of host memory. */
  public void divide(HostReduction reduction, int divisor) {
    reduction.divide(type(), base, start, bytes(), divisor);
  }

  @Override
  public boolean isWritable() {
    return !(owner instanceof java.nio.Buffer nio && nio.isReadOnly());
  }

  /** Waits for the GPU's work on a pinned or device buffer, before it is read or else written. */
  public void awaitGpu(boolean toWrite) {
    if (owner instanceof PooledBuffer buffer && toWrite) {
      buffer.awaitWritable();
    } else if (owner instanceof PooledBuffer buffer) {
      buffer.awaitReadable();
    }
  }

  @Override
  Elements place() {
    return this;
  }

  boolean intersects(Elements other) {
    return base == other.base
        && Math.max(start, other.start) < Math.min(start + bytes(), other.start + other.bytes());
  }

  boolean isAt(Elements other) {
    return base == other.base && start == other.start && bytes() == other.bytes();
  }

  @Override
  public RetainedOperand retain(Supplier<Gpu> gpu) {
    return owner instanceof PooledBuffer buffer
        ? new Elements(type(), count(), null, start, buffer.retain())
        : this;
  }

  @Override
  public void release() {
    if (owner instanceof PooledBuffer buffer) {
      buffer.close();
    }
  }

  @Override
  public void copyTo(Elements target) {
    target.copyFrom(this);
  }

  @Override
  public void copyFrom(Elements source) {
    long to = at(0, source.bytes());
    if (isAt(source)) {
      return;
    }
    PooledBuffer here = buffer();
    PooledBuffer there = source.buffer();
    if (here != null && there != null) {
      here.copyFrom(inBuffer(0), there, source.inBuffer(0), source.bytes());
    } else if (here != null) {
      here.copyFromMemory(inBuffer(0), source.base, source.start, source.bytes());
    } else if (there != null) {
      there.copyToMemory(source.inBuffer(0), base, to, source.bytes());
    } else {
      RawMemory.copy(source.base, source.start, base, to, source.bytes());
    }
  }

  private long at(long offset, long bytes) {
    return start + Objects.checkFromIndexSize(offset, bytes, bytes());
  }
}
