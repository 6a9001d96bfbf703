package io.busbar.memory.internal.cuda;

import io.busbar.memory.internal.pool.DeviceAccess;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/**
 * A CUDA event: it completes when the work queued before it in its stream has. The outcome is
 * cached, so the underlying CUDA event returns to the GPU's pool as soon as it has finished.
 * Thread-safe.
 */
public final class GpuEvent implements DeviceAccess.Work {
  /** The state of the work before the event. */
  public enum State {
    PENDING,
    FINISHED,
    FAILED
  }

  private static final long SPIN_NANOS = TimeUnit.MILLISECONDS.toNanos(2);
  private static final long SLEEP_NANOS = TimeUnit.MICROSECONDS.toNanos(100);

  /**
   * cuEventQuery delays other threads' kernel launches. So the pause between two queries grows with
   * the wait: it is the time waited so far, divided by this.
   */
  private static final int PAUSE_DIVISOR = 32;

  private final Gpu gpu;
  private final long handle;

  /** The CUDA event recorded before the work, if the work is timed. */
  private final long start;

  private final @Nullable GpuTimer timer;
  private State state = State.PENDING;
  private @Nullable CudaException failure;

  GpuEvent(Gpu gpu, long handle, long start, @Nullable GpuTimer timer) {
    this.gpu = gpu;
    this.handle = handle;
    this.start = start;
    this.timer = timer;
  }

  public synchronized State state() {
    if (state == State.PENDING) {
      try {
        if (gpu.driver().isFinished(handle)) {
          if (timer != null) {
            timer.add(gpu.driver().elapsedNanos(start, handle));
            gpu.recycleEvent(start, true);
          }
          state = State.FINISHED;
          gpu.recycleEvent(handle, timer != null);
        }
      } catch (CudaException e) {
        state = State.FAILED;
        failure = e;
      }
    }
    return state;
  }

  @Override
  public boolean isFinished() {
    return state() == State.FINISHED;
  }

  /**
   * Polls the event, with yields for the first 2 ms and short sleeps after that. Unlike a plain
   * backoff, it spaces out its polls by elapsed time even while it yields; see {@link
   * #PAUSE_DIVISOR}.
   */
  @Override
  public void await() {
    long start = System.nanoTime();
    while (state() == State.PENDING) {
      long waited = System.nanoTime() - start;
      if (waited > gpu.timeout().toNanos()) {
        throw new CudaException(
            "Work on the GPU did not end within "
                + gpu.timeout().toMillis()
                + " ms (spark.busbar.timeout).");
      } else if (waited > SPIN_NANOS) {
        LockSupport.parkNanos(SLEEP_NANOS);
      } else {
        long next = System.nanoTime() + waited / PAUSE_DIVISOR;
        do {
          Thread.yield();
        } while (System.nanoTime() - next < 0);
      }
    }
    throwIfFailed();
  }

  @Override
  public synchronized void orderBefore(long stream) {
    if (state() == State.PENDING) {
      gpu.driver().waitFor(stream, handle);
    }
    throwIfFailed();
  }

  private synchronized void throwIfFailed() {
    if (failure != null) {
      throw new CudaException(String.valueOf(failure.getMessage()), failure);
    }
  }
}
