package io.busbar.collectives;

import io.busbar.collectives.internal.data.Concatenation;
import io.busbar.collectives.internal.data.Elements;
import io.busbar.collectives.internal.data.ForeignOperand;
import io.busbar.collectives.internal.data.NioOperand;
import io.busbar.memory.Buffer;
import io.busbar.memory.DataType;
import io.busbar.memory.internal.pool.PooledBuffer;
import java.nio.ByteBuffer;
import java.nio.DoubleBuffer;
import java.nio.FloatBuffer;
import java.nio.IntBuffer;
import java.nio.LongBuffer;
import java.nio.ShortBuffer;
import java.util.List;

/**
 * A sequence of numbers of one type, for a collective to read or write. It is a view: it copies
 * nothing, and is valid for as long as what it shows.
 *
 * <p>A view of an NIO buffer has the elements between its position and its limit, and leaves both
 * alone. Only Busbar implements this interface, so later releases may add methods.
 */
public interface Data {
  DataType type();

  /** Returns the number of elements. */
  long count();

  /** Returns a view of {@code count} elements, starting at element {@code from}. */
  Data slice(long from, long count);

  static Data of(double[] array) {
    return Elements.ofArray(array, DataType.DOUBLE, array.length);
  }

  static Data of(float[] array) {
    return Elements.ofArray(array, DataType.FLOAT, array.length);
  }

  static Data of(long[] array) {
    return Elements.ofArray(array, DataType.LONG, array.length);
  }

  static Data of(int[] array) {
    return Elements.ofArray(array, DataType.INT, array.length);
  }

  static Data of(byte[] array) {
    return Elements.ofArray(array, DataType.BYTE, array.length);
  }

  /** Takes the bits of {@link DataType#HALF} or {@link DataType#BFLOAT16} numbers. */
  static Data of(short[] bits, DataType type) {
    return Elements.ofArray(bits, NioOperand.sixteenBits(type), bits.length);
  }

  static Data of(DoubleBuffer buffer) {
    return NioOperand.of(buffer, DataType.DOUBLE, buffer.order());
  }

  static Data of(FloatBuffer buffer) {
    return NioOperand.of(buffer, DataType.FLOAT, buffer.order());
  }

  static Data of(LongBuffer buffer) {
    return NioOperand.of(buffer, DataType.LONG, buffer.order());
  }

  static Data of(IntBuffer buffer) {
    return NioOperand.of(buffer, DataType.INT, buffer.order());
  }

  /** As {@link #of(short[], DataType)}. */
  static Data of(ShortBuffer bits, DataType type) {
    return NioOperand.of(bits, NioOperand.sixteenBits(type), bits.order());
  }

  /** Reads the bytes as elements of a type, in the buffer's byte order. */
  static Data of(ByteBuffer buffer, DataType type) {
    return NioOperand.ofBytes(buffer, type);
  }

  /** A Busbar buffer travels without a copy, and a device buffer is reduced on its GPU. */
  static Data of(Buffer buffer, DataType type) {
    return Elements.ofBuffer(PooledBuffer.of(buffer), type);
  }

  /**
   * Returns a view of device memory of your own, in the GPU's primary context. A call runs after
   * the work that is in the CUDA stream when it is made. Keep the memory until the call has ended.
   */
  static Data ofDevice(long address, long count, DataType type, long stream) {
    return new ForeignOperand(address, count, type, stream, () -> () -> {});
  }

  /** Joins parts of one type, so that several small arrays cost one call. The call copies them. */
  static Data concat(Data... parts) {
    return Concatenation.of(List.of(parts));
  }
}
