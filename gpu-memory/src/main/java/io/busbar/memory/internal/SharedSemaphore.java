package io.busbar.memory.internal;

/**
 * A POSIX semaphore that another process has set up in shared memory. Whoever takes it sees all
 * that was written before it was posted, on any CPU. Its user keeps the memory mapped.
 */
public record SharedSemaphore(long address) {
  public void post() {
    Pthread.sem_post(address);
  }

  public boolean tryTake() {
    return Pthread.sem_trywait(address) == 0;
  }

  /** Sleeps until the next post. Returns false if a signal came first. */
  public boolean take() {
    return Pthread.sem_wait(address) == 0;
  }

  private static final class Pthread {
    static {
      NativeBindings.bind(Pthread.class, "libpthread.so.0");
    }

    static native int sem_post(long semaphore);

    static native int sem_trywait(long semaphore);

    static native int sem_wait(long semaphore);
  }
}
