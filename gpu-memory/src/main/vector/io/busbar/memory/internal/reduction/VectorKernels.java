package io.busbar.memory.internal.reduction;

import io.busbar.memory.DataType;
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;

/**
 * The vector twin of {@link ScalarKernels}.
 *
 * <p>It calls {@link VectorLoops} through handles that are no constants, so the JIT compiles each
 * loop alone. A caller that inlined several would exceed the JIT's budget, and leave some vectors
 * on the heap.
 */
public final class VectorKernels extends ScalarKernels {
  private final MethodHandle select =
      loop("select", int.class, int.class, int[].class, int[].class, int.class);
  private final MethodHandle combineBfloat16 =
      loop("combineBfloat16", boolean.class, int[].class, int[].class, int.class);
  private final MethodHandle combineHighHalves =
      loop("combineHighHalves", boolean.class, int[].class, int[].class, int.class, int.class);
  private final MethodHandle divideBfloat16 =
      loop("divideBfloat16", int[].class, float.class, int.class);
  private final MethodHandle divideHighHalves =
      loop("divideHighHalves", int[].class, float.class, int.class);

  @Override
  void reduce(ElementwiseOp operator, DataType type, int[] a, int[] b, int count) {
    boolean adds = operator == ElementwiseOp.SUM;
    try {
      if (operator == ElementwiseOp.MIN || operator == ElementwiseOp.MAX) {
        int flip = operator == ElementwiseOp.MAX ? -1 : 0;
        int infinity = type == DataType.HALF ? VectorLoops.HALF_INFINITY : VectorLoops.INFINITY;
        select.invokeExact(flip, infinity, a, b, count);
      } else if (!adds && operator != ElementwiseOp.PRODUCT) {
        super.reduce(operator, type, a, b, count);
      } else if (type == DataType.BFLOAT16) {
        combineBfloat16.invokeExact(adds, a, b, count);
      } else {
        combineHighHalves.invokeExact(adds, a, b, 1, count);
        combineHighHalves.invokeExact(adds, a, b, 1 << 16, count);
      }
    } catch (Throwable e) {
      throw unchecked(e);
    }
  }

  @Override
  void divide(DataType type, int[] a, int divisor, int count) {
    try {
      if (type == DataType.BFLOAT16) {
        divideBfloat16.invokeExact(a, (float) divisor, count);
      } else {
        divideHighHalves.invokeExact(a, (float) divisor, count);
        divideHighHalves.invokeExact(a, (float) divisor, count);
      }
    } catch (Throwable e) {
      throw unchecked(e);
    }
  }

  private static MethodHandle loop(String name, Class<?>... parameters) {
    try {
      return MethodHandles.lookup()
          .findStatic(VectorLoops.class, name, MethodType.methodType(void.class, parameters));
    } catch (ReflectiveOperationException e) {
      throw new LinkageError("VectorLoops lacks " + name + ".", e);
    }
  }

  /** No loop throws a checked exception. */
  private static RuntimeException unchecked(Throwable failure) {
    if (failure instanceof Error error) {
      throw error;
    }
    return (RuntimeException) failure;
  }
}
