package io.busbar.memory.internal.reduction;

import io.busbar.memory.DataType;

/**
 * An element-wise reduction. Integers wrap, and MIN and MAX are those of {@link Math}, on the CPU
 * and the GPU alike: NaN wins, and -0.0 is below 0.0.
 */
public enum ElementwiseOp {
  SUM,
  MIN,
  MAX,
  PRODUCT,
  AND,
  OR,
  XOR;

  public boolean isBitwise() {
    return this == AND || this == OR || this == XOR;
  }

  public boolean appliesTo(DataType type) {
    return !isBitwise() || type == DataType.BYTE || type == DataType.INT || type == DataType.LONG;
  }
}
