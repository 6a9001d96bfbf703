package io.busbar.memory.internal;

/**
 * An element-wise reduction. Integers wrap, and MIN and MAX are those of {@link Math}, on the CPU
 * and the GPU alike: NaN wins, and -0.0 is below 0.0.
 */
public enum Operator {
  SUM,
  MIN,
  MAX
}
