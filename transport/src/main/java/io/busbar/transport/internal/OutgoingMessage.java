package io.busbar.transport.internal;

/** A message on its way out. */
public interface OutgoingMessage extends Transfer {
  /** Returns the path that it took, as {@link TrafficCounters} names it. Valid once it is done. */
  String path();
}
