package io.busbar.collectives.internal;

/** Hears of the calls of one task's communicators. Thread-safe. */
public interface Observer {
  void began(long nanos);

  /** Follows each {@link #began}, whether or not the call has succeeded. */
  void ended(Call call, long payloadBytes, long startNanos, long endNanos);
}
