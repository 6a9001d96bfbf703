package io.busbar.collectives;

import ai.rapids.cudf.Cuda;
import ai.rapids.cudf.DeviceMemoryBuffer;
import io.busbar.collectives.internal.data.ForeignOperand;
import io.busbar.memory.DataType;

/** Makes {@link Data} of cuDF's device buffers. Only this class needs cuDF on the class path. */
public final class CudfData {
  private CudfData() {}

  /** As {@link #of(DeviceMemoryBuffer, DataType, Cuda.Stream)}, with cuDF's default stream. */
  public static Data of(DeviceMemoryBuffer buffer, DataType type) {
    return of(buffer, type, Cuda.DEFAULT_STREAM);
  }

  /**
   * Returns a view of a buffer. A call runs after the work that is in the stream when it is made,
   * and holds a reference to the buffer until it ends.
   */
  public static Data of(DeviceMemoryBuffer buffer, DataType type, Cuda.Stream stream) {
    if (buffer.getLength() % type.bytes() != 0) {
      throw new IllegalArgumentException(
          "A buffer of "
              + type
              + " must have a multiple of "
              + type.bytes()
              + " bytes, not "
              + buffer.getLength()
              + ".");
    }
    return new ForeignOperand(
        buffer.getAddress(),
        buffer.getLength() / type.bytes(),
        type,
        stream.getStream(),
        () -> {
          if (buffer.getRefCount() <= 0) {
            throw new IllegalStateException("This buffer is closed.");
          }
          buffer.incRefCount();
          return buffer::close;
        });
  }
}
