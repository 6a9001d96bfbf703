package io.busbar.collectives.internal.plan;

/** Where the ranks of one call have their numbers. */
public enum Placement {
  HOST,
  MIXED,
  DEVICE
}
