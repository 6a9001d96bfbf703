package io.busbar.collectives.spark.internal.python;

import io.busbar.memory.internal.pool.PooledBuffer;
import java.io.IOException;
import java.net.Socket;
import java.net.SocketTimeoutException;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import org.apache.spark.util.TaskCompletionListener;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The executor's side of one communicator of a Python worker. One {@link RequestBuffer} carries the
 * calls, and another the results of asynchronous ones.
 *
 * <p>A socket stays open beside them, and carries no data. When it closes, each side knows that the
 * other has gone, and the executor knows that the worker has unmapped its memory. A byte from the
 * executor asks the worker to free the staging memory that it keeps for later calls.
 */
final class WorkerSession {
  static final int BYTES = 2 * RequestBuffer.BYTES;

  private static final Logger LOG = LoggerFactory.getLogger(WorkerSession.class);
  private static final int SWEEP_MS = 100;

  /** A worker may exit without closing, just before its task succeeds. */
  private static final int GRACE_MS = 1000;

  private final PythonWorker worker;
  private final Socket socket;
  private final RequestBuffer callBuffer;
  private final RequestBuffer resultBuffer;
  private final WorkerMemory memory;
  private final AsyncResults results;
  private final WorkerCalls calls;
  private final CountDownLatch taskEnd = new CountDownLatch(1);
  private final PooledBuffer buffers;

  WorkerSession(PythonWorker worker, Socket socket, PooledBuffer buffers) {
    this.worker = worker;
    this.socket = socket;
    this.buffers = buffers;
    callBuffer = new RequestBuffer(buffers, 0);
    resultBuffer = new RequestBuffer(buffers, RequestBuffer.BYTES);
    memory = new WorkerMemory(worker.runtime.gpus().of(worker.task));
    results = new AsyncResults(memory);
    calls = new WorkerCalls(worker, memory, results);
  }

  static void start(String job, Runnable work) {
    Thread thread = new Thread(work, "busbar-python-" + job);
    thread.setDaemon(true);
    thread.start();
  }

  /** Returns when the worker has gone. Its task's end tells it to go. */
  void serve(long process) {
    worker.task.addTaskCompletionListener((TaskCompletionListener) task -> hangUp());
    startServing("calls", callBuffer, calls::answer);
    startServing("results", resultBuffer, results::answer);
    try {
      awaitHangUp();
      if (!calls.isClosed() && !taskEnd.await(GRACE_MS, TimeUnit.MILLISECONDS)) {
        calls.abort("its Python process " + process + " died, or was interrupted in a call.");
      }
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    } finally {
      callBuffer.stop();
      resultBuffer.stop();
      results.close();
      memory.close();
    }
  }

  private void startServing(String job, RequestBuffer requests, Consumer<RequestBuffer> answer) {
    PooledBuffer mapped = buffers.retain();
    start(
        job,
        () -> {
          try (mapped) {
            requests.serve(answer);
          }
        });
  }

  private void awaitHangUp() {
    for (boolean there = true; there; ) {
      try {
        askForMemoryIfShort();
        socket.setSoTimeout(SWEEP_MS);
        there = socket.getInputStream().read() >= 0;
      } catch (SocketTimeoutException quiet) {
        memory.sweep();
      } catch (IOException reset) {
        there = false;
      }
    }
  }

  private void askForMemoryIfShort() {
    long shared = memory.hostBytes();
    if (shared > 0 && shared > worker.runtime.container().freeBytes()) {
      memory.forgetPages();
      try {
        socket.getOutputStream().write(0);
      } catch (IOException e) {
        LOG.trace("The worker has been dismissed.", e);
      }
    }
  }

  private void hangUp() {
    taskEnd.countDown();
    try {
      socket.shutdownOutput();
    } catch (IOException e) {
      LOG.trace("The worker has gone already.", e);
    }
  }
}
