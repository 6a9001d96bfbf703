package io.busbar.collectives.spark.internal.python;

import static java.util.Objects.requireNonNull;

import java.util.List;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.Semaphore;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * What a worker has yet to hear of its asynchronous calls: that one has ended, or needs two objects
 * merged. {@link WorkerRequest#NEXT} replies with the call's number, a {@link Kind}, and the size
 * of its parts or 0. Thread-safe.
 */
final class AsyncResults implements AutoCloseable {
  private static final int MAX_CALLS = 1 << 16;
  private static final String GONE = "its Python worker has gone.";

  private enum Kind {
    DONE,
    FAILED,
    MERGE
  }

  private record Outcome(long call, Kind kind, List<byte[]> parts, String failure) {}

  private final WorkerMemory memory;
  private final Semaphore room = new Semaphore(MAX_CALLS);
  private final BlockingQueue<Outcome> queue = new LinkedBlockingQueue<>();

  /** Only the lane's thread has them, from {@code NEXT} to {@code FETCH}. */
  private List<byte[]> unfetched = List.of();

  /** Collectives run one at a time, so there is at most one merge. */
  private CompletableFuture<byte[]> merged = new CompletableFuture<>();

  private boolean closed;

  AsyncResults(WorkerMemory memory) {
    this.memory = memory;
  }

  /** Starts a call, and keeps its outcome for the worker. */
  @SuppressWarnings("FutureReturnValueIgnored")
  void start(long call, Supplier<CompletableFuture<List<byte[]>>> start) {
    if (!room.tryAcquire()) {
      throw new IllegalStateException(
          MAX_CALLS + " asynchronous calls have not ended. Wait for some of them first.");
    }
    try {
      start.get().whenComplete((parts, failure) -> queue.add(outcome(call, parts, failure)));
    } catch (RuntimeException e) {
      room.release();
      throw e;
    }
  }

  /** Has the worker merge two pickles. It ends at the latest when the worker has gone. */
  byte[] merge(long call, byte[] first, byte[] second) {
    var answer = new CompletableFuture<byte[]>();
    synchronized (this) {
      if (closed) {
        throw new IllegalStateException(GONE);
      }
      merged = answer;
    }
    queue.add(new Outcome(call, Kind.MERGE, List.of(first, second), ""));
    try {
      return answer.join();
    } catch (CompletionException e) {
      throw (RuntimeException) requireNonNull(e.getCause());
    }
  }

  void answer(RequestBuffer lane) {
    switch (lane.request()) {
      case NEXT -> next(lane);
      case FETCH -> {
        memory.writeParts(lane, 0, unfetched);
        unfetched = List.of();
      }
      case MERGED -> merged().complete(memory.readParts(lane, 0).get(0));
      case MERGE_FAILED -> merged().completeExceptionally(new IllegalStateException(lane.text()));
      default -> throw new IllegalArgumentException(lane.request() + " is for the other lane.");
    }
  }

  @Override
  public synchronized void close() {
    closed = true;
    merged.completeExceptionally(new IllegalStateException(GONE));
    queue.add(new Outcome(0, Kind.FAILED, List.of(), GONE));
  }

  private synchronized CompletableFuture<byte[]> merged() {
    return merged;
  }

  @SuppressWarnings("EnumOrdinal")
  private void next(RequestBuffer lane) {
    Outcome next;
    try {
      next = queue.take();
    } catch (InterruptedException e) {
      throw new IllegalStateException("The executor is stopping.", e);
    }
    if (next.kind != Kind.MERGE) {
      room.release();
    }
    unfetched = next.parts;
    lane.setWords(
        next.call, next.kind.ordinal(), unfetched.isEmpty() ? 0 : WorkerMemory.bytesOf(unfetched));
    lane.setText(next.failure);
  }

  private static Outcome outcome(long call, List<byte[]> parts, @Nullable Throwable failure) {
    if (failure == null) {
      return new Outcome(call, Kind.DONE, parts, "");
    }
    Throwable cause =
        failure instanceof CompletionException ? requireNonNull(failure.getCause()) : failure;
    return new Outcome(call, Kind.FAILED, List.of(), RequestBuffer.describe(cause));
  }
}
