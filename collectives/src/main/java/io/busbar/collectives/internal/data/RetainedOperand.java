package io.busbar.collectives.internal.data;

/** The memory of an {@link Operand}, which a call keeps alive until it releases it. */
public interface RetainedOperand {
  /** Copies all elements to a contiguous run of the same length. */
  void copyTo(Elements target);

  /** The reverse of {@link #copyTo}. */
  void copyFrom(Elements source);

  void release();
}
