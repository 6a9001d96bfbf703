package io.busbar.memory.internal;

import java.lang.reflect.Array;
import java.lang.reflect.Field;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;
import sun.misc.Unsafe;

/**
 * Unchecked access to native memory, through {@link Unsafe}. Callers check their bounds.
 *
 * <p>Methods that take a base object and an offset follow Unsafe's convention: the base is a
 * primitive array and the offset starts at {@link #baseOf}, or the base is null and the offset is
 * an absolute address.
 */
public final class RawMemory {
  public static final Unsafe UNSAFE = unsafe();

  private static final ByteBuffer VIEW_TEMPLATE = ByteBuffer.allocateDirect(0);
  private static final long ADDRESS_FIELD = nioField("address");
  private static final long CAPACITY_FIELD = nioField("capacity");

  /** The JVM cannot reach a safepoint during one Unsafe copy, so long copies are cut into steps. */
  private static final long COPY_STEP = 1 << 20;

  private RawMemory() {}

  /** Copies between native addresses that do not overlap. */
  public static void copy(long from, long to, long bytes) {
    copy(null, from, null, to, bytes);
  }

  /** Copies between two locations, each given as a base and an offset. */
  public static void copy(
      @Nullable Object source, long from, @Nullable Object target, long to, long bytes) {
    for (long done = 0; done < bytes; done += COPY_STEP) {
      UNSAFE.copyMemory(source, from + done, target, to + done, Math.min(COPY_STEP, bytes - done));
    }
  }

  /** Returns a big-endian view that neither owns the memory nor keeps it alive. */
  public static ByteBuffer view(long address, int bytes) {
    return repoint(VIEW_TEMPLATE.duplicate(), address, bytes);
  }

  /** Points an existing {@link #view} at other memory, which avoids allocating a new one. */
  public static ByteBuffer repoint(ByteBuffer view, long address, int bytes) {
    UNSAFE.putLong(view, ADDRESS_FIELD, address);
    UNSAFE.putInt(view, CAPACITY_FIELD, bytes);
    return view.clear();
  }

  public static long getLong(long address) {
    return UNSAFE.getLong(address);
  }

  public static void putLong(long address, long value) {
    UNSAFE.putLong(address, value);
  }

  public static long getVolatile(long address) {
    return UNSAFE.getLongVolatile(null, address);
  }

  /**
   * Stores with release semantics: a thread that sees the value also sees this thread's earlier
   * writes.
   */
  public static void putReleasing(long address, long value) {
    UNSAFE.putOrderedLong(null, address, value);
  }

  public static long getAndSet(long address, long value) {
    return UNSAFE.getAndSetLong(null, address, value);
  }

  public static boolean compareAndSet(long address, long expected, long value) {
    return UNSAFE.compareAndSwapLong(null, address, expected, value);
  }

  /** Returns the address of a direct buffer's first byte. */
  public static long addressOf(java.nio.Buffer direct) {
    return UNSAFE.getLong(direct, ADDRESS_FIELD);
  }

  /** Returns the size of a primitive array's content. */
  public static long bytesOf(Object array) {
    if (array instanceof byte[] bytes) {
      return bytes.length;
    }
    if (array instanceof int[] || array instanceof float[]) {
      return 4L * Array.getLength(array);
    }
    if (array instanceof long[] || array instanceof double[]) {
      return 8L * Array.getLength(array);
    }
    throw new IllegalArgumentException("Not an array of numbers: " + array.getClass().getName());
  }

  /** Returns the offset of a primitive array's first element. */
  public static long baseOf(Object array) {
    if (array instanceof byte[] || array instanceof short[]) {
      return array instanceof byte[]
          ? Unsafe.ARRAY_BYTE_BASE_OFFSET
          : Unsafe.ARRAY_SHORT_BASE_OFFSET;
    }
    return array instanceof int[] || array instanceof float[]
        ? Unsafe.ARRAY_INT_BASE_OFFSET
        : Unsafe.ARRAY_LONG_BASE_OFFSET;
  }

  private static Unsafe unsafe() {
    try {
      Field field = Unsafe.class.getDeclaredField("theUnsafe");
      field.setAccessible(true);
      return (Unsafe) field.get(null);
    } catch (ReflectiveOperationException e) {
      throw new LinkageError("This JVM has no sun.misc.Unsafe", e);
    }
  }

  private static long nioField(String name) {
    try {
      return UNSAFE.objectFieldOffset(java.nio.Buffer.class.getDeclaredField(name));
    } catch (NoSuchFieldException e) {
      throw new LinkageError("This JVM's java.nio.Buffer has no field " + name, e);
    }
  }
}
