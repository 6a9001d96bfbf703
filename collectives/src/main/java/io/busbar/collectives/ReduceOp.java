package io.busbar.collectives;

/** How the ranks' elements are combined. The CPU and the GPU give the same results. */
public enum ReduceOp {
  /** Adds. Integers wrap around, as in Java. */
  SUM,
  /** As {@link Math#min}: NaN if any element is NaN. */
  MIN,
  /** As {@link Math#max}: NaN if any element is NaN. */
  MAX,
  /** Multiplies. Integers wrap around, as in Java. */
  PRODUCT,
  /**
   * The {@link #SUM}, which must fit the elements' type, divided by the number of ranks that it
   * covers. Integers are rounded towards zero.
   */
  AVERAGE,
  /** Bitwise, for integers. */
  AND,
  /** Bitwise, for integers. */
  OR,
  /** Bitwise, for integers. */
  XOR
}
