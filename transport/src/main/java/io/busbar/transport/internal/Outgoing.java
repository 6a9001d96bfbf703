package io.busbar.transport.internal;

/** A message on its way out. */
public interface Outgoing extends Transfer {
  /** Returns the path that it took, as {@link Traffic} names it. Valid once it is done. */
  String path();
}
