package io.busbar.collectives;

/** How the ranks' elements are combined. The CPU and the GPU give the same results. */
public enum ReduceOp {
  /** Adds. Integers wrap around, as in Java. */
  SUM,
  /** As {@link Math#min}: NaN if any element is NaN. */
  MIN,
  /** As {@link Math#max}: NaN if any element is NaN. */
  MAX
}
