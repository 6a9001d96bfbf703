package io.busbar.ml.internal.rank;

import java.io.Serializable;

/** What all ranks of a fit run, in step. */
public interface RankProgram<R extends Serializable> extends Serializable {
  /**
   * Only rank 0's result counts. If one rank throws {@code LeftToMllib} or {@code FitPaused}, all
   * must.
   */
  R run(RankContext rank);
}
