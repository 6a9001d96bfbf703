package io.busbar.collectives.internal.schedule;

/** Where the ranks of one call have their numbers. */
public enum Placement {
  /** They have not told each other, since that would take as long as the call. */
  UNTOLD,
  HOST,
  MIXED,
  DEVICE;

  public boolean hasDevices() {
    return this == MIXED || this == DEVICE;
  }
}
