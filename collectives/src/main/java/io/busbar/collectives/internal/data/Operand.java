package io.busbar.collectives.internal.data;

import io.busbar.collectives.Data;
import io.busbar.memory.DataType;
import io.busbar.memory.internal.cuda.Gpu;
import java.util.Locale;
import java.util.Objects;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** The implementations of {@link Data}: what a call needs to know of a user's numbers. */
public abstract class Operand implements Data {
  private final DataType type;
  private final long count;

  Operand(DataType type, long count) {
    this.type = type;
    this.count = count;
  }

  public static Operand of(@Nullable Data data) {
    if (data instanceof Operand operand) {
      return operand;
    }
    throw new IllegalArgumentException("Pass data that Data.of returned, not " + data + ".");
  }

  @Override
  public final DataType type() {
    return type;
  }

  @Override
  public final long count() {
    return count;
  }

  public final long bytes() {
    return count * type.bytes();
  }

  @Override
  public final Operand slice(long from, long length) {
    Objects.checkFromIndexSize(from, length, count);
    return part(from, length);
  }

  abstract Operand part(long from, long length);

  public abstract boolean isWritable();

  /** Returns where the elements lie, or null if a call works on a copy of them. */
  @Nullable Elements place() {
    return null;
  }

  public final boolean overlaps(Operand other) {
    Elements here = place();
    Elements there = other.place();
    return here != null && there != null && here.intersects(there);
  }

  /** Returns whether both are views of just the same elements. */
  public final boolean coincidesWith(Operand other) {
    Elements here = place();
    Elements there = other.place();
    return here != null && there != null && here.isAt(there);
  }

  /** Keeps the memory alive for a call. Only device memory that the user owns needs the GPU. */
  public abstract RetainedOperand retain(Supplier<Gpu> gpu);

  @Override
  public final String toString() {
    return String.format(Locale.ROOT, "%,d %ss", count, type.name().toLowerCase(Locale.ROOT));
  }
}
