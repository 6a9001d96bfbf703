package io.busbar.ml.internal.rank;

import java.io.Serializable;

/** A fit in SPMD style: every rank runs it, and makes the same collective calls. */
public interface RankProgram<R extends Serializable> extends Serializable {
  /**
   * Only rank 0's result is used. If one rank throws {@code FallbackToMllib} or {@code FitPaused},
   * all must.
   */
  R run(RankContext rank);
}
