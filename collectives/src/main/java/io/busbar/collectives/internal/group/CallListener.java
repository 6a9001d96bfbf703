package io.busbar.collectives.internal.group;

/**
 * Is told of each call of one task's communicators, for the metrics and the timeline. Thread-safe.
 */
public interface CallListener {
  void began(long nanos);

  /** Follows each {@link #began}, whether or not the call has succeeded. */
  void ended(CollectiveCall call, long payloadBytes, long startNanos, long endNanos);
}
