package io.busbar.collectives.internal.schedule;

/** The kind of memory in which the ranks of one call have their data. */
public enum Placement {
  /** The call is so small that agreeing on this would take as long as the call itself. */
  UNKNOWN,
  HOST,
  MIXED,
  DEVICE;

  public boolean hasDevices() {
    return this == MIXED || this == DEVICE;
  }
}
