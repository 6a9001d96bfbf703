package io.busbar.collectives.internal.data;

import io.busbar.memory.DataType;
import io.busbar.memory.internal.cuda.Gpu;
import io.busbar.memory.internal.pool.PooledBuffer;
import java.util.function.Supplier;

/** Device memory that the user owns, and works on in a stream of their own. */
public final class ForeignOperand extends Operand {
  private final long address;
  private final long stream;

  /** Keeps the memory alive, and returns what lets it go. */
  private final Supplier<Runnable> retain;

  public ForeignOperand(
      long address, long count, DataType type, long stream, Supplier<Runnable> retain) {
    super(type, count);
    if (count < 0 || count > Long.MAX_VALUE / type.bytes() || address % type.bytes() != 0) {
      throw new IllegalArgumentException(
          "Device memory of "
              + type
              + " must start at a multiple of "
              + type.bytes()
              + " bytes, and cannot have "
              + count
              + " elements.");
    }
    this.address = address;
    this.stream = stream;
    this.retain = retain;
  }

  @Override
  Operand part(long from, long length) {
    return new ForeignOperand(address + from * type().bytes(), length, type(), stream, retain);
  }

  @Override
  public boolean isWritable() {
    return true;
  }

  @Override
  Elements place() {
    return Elements.at(address, type(), count());
  }

  @Override
  public RetainedOperand retain(Supplier<Gpu> gpu) {
    if (count() == 0) {
      return Elements.ofArray(new long[0], type(), 0);
    }
    Gpu device = gpu.get();
    Runnable letGo = retain.get();
    PooledBuffer buffer;
    try {
      buffer = device.wrap(address, bytes(), letGo);
    } catch (RuntimeException e) {
      letGo.run();
      throw e;
    }
    try (buffer) {
      buffer.writtenOn(stream);
      return Elements.ofBuffer(buffer.retain(), type());
    }
  }
}
