package io.busbar.collectives.internal.data;

import io.busbar.collectives.Data;
import io.busbar.memory.DataType;
import io.busbar.memory.internal.cuda.Gpu;
import java.util.ArrayList;
import java.util.List;
import java.util.function.BiConsumer;
import java.util.function.Supplier;

/** Several operands of one type, one after another. A call works on a copy. */
public final class Concatenation extends Operand {
  private final List<Operand> parts;

  private Concatenation(DataType type, List<Operand> parts) {
    super(type, parts.stream().mapToLong(Operand::count).sum());
    this.parts = parts;
  }

  public static Operand of(List<Data> parts) {
    if (parts.stream().map(Data::type).distinct().count() != 1) {
      throw new IllegalArgumentException(
          "Data.concat needs one or more parts of one type, not " + parts + ".");
    }
    return new Concatenation(parts.get(0).type(), parts.stream().map(Operand::of).toList());
  }

  @Override
  Operand part(long from, long length) {
    List<Operand> chunks = new ArrayList<>();
    long at = 0;
    for (Operand part : parts) {
      long first = Math.max(from, at);
      long end = Math.min(from + length, at + part.count());
      if (first < end) {
        chunks.add(part.slice(first - at, end - first));
      }
      at += part.count();
    }
    return chunks.size() == 1 ? chunks.get(0) : new Concatenation(type(), chunks);
  }

  @Override
  public boolean isWritable() {
    return parts.stream().allMatch(Operand::isWritable);
  }

  @Override
  public RetainedOperand retain(Supplier<Gpu> gpu) {
    RetainedParts held = new RetainedParts();
    try {
      parts.forEach(part -> held.each.add(part.retain(gpu)));
    } catch (RuntimeException e) {
      held.release();
      throw e;
    }
    return held;
  }

  private final class RetainedParts implements RetainedOperand {
    private final List<RetainedOperand> each = new ArrayList<>();

    @Override
    public void copyTo(Elements target) {
      forEachPart(target, RetainedOperand::copyTo);
    }

    @Override
    public void copyFrom(Elements source) {
      forEachPart(source, RetainedOperand::copyFrom);
    }

    @Override
    public void release() {
      each.forEach(RetainedOperand::release);
    }

    private void forEachPart(Elements whole, BiConsumer<RetainedOperand, Elements> copy) {
      long at = 0;
      for (int i = 0; i < parts.size(); i++) {
        copy.accept(each.get(i), whole.part(at, parts.get(i).count()));
        at += parts.get(i).count();
      }
    }
  }
}
