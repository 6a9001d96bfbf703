package io.busbar.transport.internal.staging;

import io.busbar.transport.internal.peer.SendQueue;
import io.netty.util.concurrent.DefaultThreadFactory;
import java.util.List;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;

/**
 * The thread pools that run staged messages. Their queues are bounded by the cap on each peer's
 * sends in flight.
 */
public record StagingThreads(ThreadPoolExecutor senders, ThreadPoolExecutor receivers) {
  private static final int THREADS = SendQueue.MAX_URGENT / ChunkPipeline.DEPTH;

  public StagingThreads() {
    this(newPool(), newPool());
  }

  /** Waits until the threads have stopped using the GPU. Close their mailboxes first. */
  public void stop() {
    try {
      for (ThreadPoolExecutor pool : List.of(senders, receivers)) {
        pool.shutdown();
        pool.awaitTermination(10, TimeUnit.SECONDS);
      }
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
  }

  private static ThreadPoolExecutor newPool() {
    var pool =
        new ThreadPoolExecutor(
            THREADS,
            THREADS,
            10,
            TimeUnit.SECONDS,
            new LinkedBlockingQueue<>(),
            new DefaultThreadFactory("busbar-stage", true));
    pool.allowCoreThreadTimeOut(true);
    return pool;
  }
}
