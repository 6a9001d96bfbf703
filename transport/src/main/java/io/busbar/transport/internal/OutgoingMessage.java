package io.busbar.transport.internal;

/** A send or a put that has been started. */
public interface OutgoingMessage extends Transfer {
  /** Returns the path that it took, as {@link TrafficCounters} names it. Valid once it is done. */
  String path();
}
