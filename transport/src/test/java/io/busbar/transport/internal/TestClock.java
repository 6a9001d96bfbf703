package io.busbar.transport.internal;

import io.busbar.transport.internal.shard.FaultInjection;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.LongSupplier;

/**
 * A transport's clock that follows real time, but that a test can speed up while it waits for a
 * timeout. Unlike a short timeout, this leaves the rest of the test safe from a slow machine.
 */
final class TestClock implements LongSupplier {
  private static final long STEP_NANOS = TimeUnit.MILLISECONDS.toNanos(100);

  private final AtomicLong skippedNanos = new AtomicLong();

  /** Closing it returns the clock to real speed. */
  interface FastForward extends AutoCloseable {
    @Override
    void close();
  }

  @Override
  public long getAsLong() {
    return System.nanoTime() + skippedNanos.get();
  }

  /**
   * Runs the clock up to {@code factor} times as fast. The transports tick after each step, because
   * a failure detector takes a long gap between ticks for a pause of its own process.
   */
  @SuppressWarnings(
      "FutureReturnValueIgnored") // If the steps stop, the timeout comes in real time.
  FastForward fastForward(int factor, Transport... transports) {
    long pauseNanos = STEP_NANOS / factor;
    ScheduledExecutorService stepper = Executors.newSingleThreadScheduledExecutor();
    stepper.scheduleWithFixedDelay(
        () -> {
          skippedNanos.addAndGet(STEP_NANOS - pauseNanos);
          for (Transport transport : transports) {
            FaultInjection.tick(transport);
          }
        },
        pauseNanos,
        pauseNanos,
        TimeUnit.NANOSECONDS);
    return stepper::shutdown;
  }
}
