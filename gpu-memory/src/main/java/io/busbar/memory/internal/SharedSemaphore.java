package io.busbar.memory.internal;

/**
 * A POSIX semaphore that another process has initialized in shared memory. It also acts as a memory
 * fence: a thread that takes it sees everything written before the post, on any CPU architecture.
 * The caller keeps the memory mapped.
 */
public record SharedSemaphore(long address) {
  public void post() {
    Pthread.sem_post(address);
  }

  public boolean tryTake() {
    return Pthread.sem_trywait(address) == 0;
  }

  /** Blocks until the next post. Returns false if a POSIX signal interrupted the wait. */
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
