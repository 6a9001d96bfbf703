package io.busbar.collectives.spark.internal.python;

import io.busbar.collectives.Communicator;
import io.busbar.plugin.internal.ExecutorRuntime;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;
import org.apache.spark.TaskContext;

/** One task's Python worker, and the communicators that it has open. Thread-safe. */
final class PythonWorker {
  final TaskContext task;
  final ExecutorRuntime runtime;
  private final Map<Long, Communicator> open = new ConcurrentHashMap<>();
  private final AtomicLong numbers = new AtomicLong();

  PythonWorker(TaskContext task, ExecutorRuntime runtime) {
    this.task = task;
    this.runtime = runtime;
  }

  /** Returns the number by which the worker names the communicator from now on. */
  long add(Communicator comm) {
    long number = numbers.incrementAndGet();
    open.put(number, comm);
    return number;
  }

  Communicator get(long number) {
    Communicator comm = open.get(number);
    if (comm == null) {
      throw new IllegalStateException("This communicator is closed.");
    }
    return comm;
  }

  void forget(Communicator comm) {
    open.values().remove(comm);
  }
}
