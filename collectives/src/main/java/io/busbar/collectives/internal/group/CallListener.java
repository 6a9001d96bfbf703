package io.busbar.collectives.internal.group;

/** Hears of the calls of one task's communicators. Thread-safe. */
public interface CallListener {
  void began(long nanos);

  /** Follows each {@link #began}, whether or not the call has succeeded. */
  void ended(CollectiveCall call, long payloadBytes, long startNanos, long endNanos);
}
