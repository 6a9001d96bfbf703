package io.busbar.collectives.internal.data;

import io.busbar.memory.DataType;
import io.busbar.memory.internal.cuda.Gpu;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.DoubleBuffer;
import java.nio.FloatBuffer;
import java.nio.IntBuffer;
import java.nio.LongBuffer;
import java.nio.ShortBuffer;
import java.util.function.Supplier;

/**
 * An NIO buffer whose memory cannot be used as it lies, because it has the other byte order or
 * hides its array. A call works on a copy.
 */
public final class NioOperand extends Operand implements RetainedOperand {
  private static final int STEP = 1 << 12;

  private final java.nio.Buffer nio;

  private NioOperand(java.nio.Buffer nio, DataType type) {
    super(type, nio.remaining());
    this.nio = nio;
  }

  /** Takes a buffer whose own elements are of that type. */
  public static Operand of(java.nio.Buffer nio, DataType type, ByteOrder order) {
    return isPlain(nio, type, order)
        ? Elements.ofNio(nio, type.bytes(), type)
        : new NioOperand(nio.slice(), type);
  }

  public static Operand ofBytes(ByteBuffer bytes, DataType type) {
    if (bytes.remaining() % type.bytes() != 0) {
      throw new IllegalArgumentException(
          "A buffer of "
              + type
              + " must have a multiple of "
              + type.bytes()
              + " bytes left, not "
              + bytes.remaining()
              + ".");
    }
    if (isPlain(bytes, type, bytes.order())) {
      return Elements.ofNio(bytes, 1, type);
    }
    return new NioOperand(viewOf(bytes, type), type);
  }

  public static DataType sixteenBits(DataType type) {
    if (type.bytes() != Short.BYTES) {
      throw new IllegalArgumentException(
          "Shorts hold the bits of HALF or BFLOAT16, not " + type + ".");
    }
    return type;
  }

  private static boolean isPlain(java.nio.Buffer nio, DataType type, ByteOrder order) {
    return (nio.isDirect() || nio.hasArray())
        && (type == DataType.BYTE || order.equals(ByteOrder.nativeOrder()));
  }

  @Override
  Operand part(long from, long length) {
    return new NioOperand(nio.slice((int) from, (int) length), type());
  }

  @Override
  public boolean isWritable() {
    return !nio.isReadOnly();
  }

  @Override
  public RetainedOperand retain(Supplier<Gpu> gpu) {
    return this;
  }

  @Override
  public void release() {}

  @Override
  public void copyTo(Elements target) {
    copy(target, true);
  }

  @Override
  public void copyFrom(Elements source) {
    copy(source, false);
  }

  private void copy(Elements other, boolean toOther) {
    ByteBuffer tile =
        ByteBuffer.allocate((int) Math.min(STEP, count()) * type().bytes())
            .order(ByteOrder.nativeOrder());
    for (long at = 0; at < count(); at += STEP) {
      int length = (int) Math.min(STEP, count() - at);
      Elements plain = Elements.ofArray(tile.array(), type(), length);
      if (toOther) {
        put(viewOf(tile, type()), nio.slice((int) at, length));
        other.part(at, length).copyFrom(plain);
      } else {
        plain.copyFrom(other.part(at, length));
        put(nio.slice((int) at, length), viewOf(tile, type()).limit(length));
      }
    }
  }

  private static java.nio.Buffer viewOf(ByteBuffer bytes, DataType type) {
    return switch (type) {
      case BYTE -> bytes.slice();
      case HALF, BFLOAT16 -> bytes.asShortBuffer();
      case INT -> bytes.asIntBuffer();
      case LONG -> bytes.asLongBuffer();
      case FLOAT -> bytes.asFloatBuffer();
      case DOUBLE -> bytes.asDoubleBuffer();
    };
  }

  private void put(java.nio.Buffer to, java.nio.Buffer from) {
    switch (type()) {
      case BYTE -> ((ByteBuffer) to).put((ByteBuffer) from);
      case HALF, BFLOAT16 -> ((ShortBuffer) to).put((ShortBuffer) from);
      case INT -> ((IntBuffer) to).put((IntBuffer) from);
      case LONG -> ((LongBuffer) to).put((LongBuffer) from);
      case FLOAT -> ((FloatBuffer) to).put((FloatBuffer) from);
      case DOUBLE -> ((DoubleBuffer) to).put((DoubleBuffer) from);
    }
  }
}
