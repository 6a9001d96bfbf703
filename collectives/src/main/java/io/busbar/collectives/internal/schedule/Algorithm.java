package io.busbar.collectives.internal.schedule;

/** The ways to run an allreduce. */
public enum Algorithm {
  /** The one that {@link CostModel} expects to be quickest. */
  AUTO,
  BUTTERFLY,
  HALVING_DOUBLING,
  RING,
  DIRECT,
  STAGGERED
}
