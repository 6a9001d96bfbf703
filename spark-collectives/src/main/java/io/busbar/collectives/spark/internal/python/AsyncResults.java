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
 * The queue of events that a Python worker has yet to fetch: that an asynchronous call has ended,
 * or needs two objects merged. {@link WorkerRequest#NEXT} replies with the call's number, a {@link
 * Kind}, and the size of its parts or 0. Thread-safe.
 */
final class AsyncResults implements AutoCloseable {
  private static final int MAX_CALLS = 1 << 16;
  private static final String GONE = "its Python worker has gone.";

  private enum Kind {
    DONE,
    FAILED,
    MERGE
  }

  private record Result(long call, Kind kind, List<byte[]> parts, String failure) {}

  private final WorkerMemory memory;
  private final Semaphore permits = new Semaphore(MAX_CALLS);
  private final BlockingQueue<Result> queue = new LinkedBlockingQueue<>();

  /** Only the serving thread uses them, from {@code NEXT} to {@code FETCH}. */
  private List<byte[]> unfetched = List.of();

  /** Collectives run one at a time, so there is at most one merge. */
  private CompletableFuture<byte[]> merged = new CompletableFuture<>();

  private boolean closed;

  AsyncResults(WorkerMemory memory) {
    this.memory = memory;
  }

  /** Starts a call, and keeps its result for the worker. */
  @SuppressWarnings("FutureReturnValueIgnored")
  void start(long call, Supplier<CompletableFuture<List<byte[]>>> start) {
    if (!permits.tryAcquire()) {
      throw new IllegalStateException(
          MAX_CALLS + " asynchronous calls have not ended. Wait for some of them first.");
    }
    try {
      start.get().whenComplete((parts, failure) -> queue.add(result(call, parts, failure)));
    } catch (RuntimeException e) {
      permits.release();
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
    queue.add(new Result(call, Kind.MERGE, List.of(first, second), ""));
    try {
      return answer.join();
    } catch (CompletionException e) {
      throw (RuntimeException) requireNonNull(e.getCause());
    }
  }

  void answer(RequestBuffer requests) {
    switch (requests.request()) {
      case NEXT -> next(requests);
      case FETCH -> {
        memory.writeParts(requests, 0, unfetched);
        unfetched = List.of();
      }
      case MERGED -> merged().complete(memory.readParts(requests, 0).get(0));
      case MERGE_FAILED ->
          merged().completeExceptionally(new IllegalStateException(requests.text()));
      default ->
          throw new IllegalArgumentException(
              requests.request() + " is for the other request buffer.");
    }
  }

  @Override
  public synchronized void close() {
    closed = true;
    merged.completeExceptionally(new IllegalStateException(GONE));
    queue.add(new Result(0, Kind.FAILED, List.of(), GONE));
  }

  private synchronized CompletableFuture<byte[]> merged() {
    return merged;
  }

  @SuppressWarnings("EnumOrdinal")
  private void next(RequestBuffer requests) {
    Result next;
    try {
      next = queue.take();
    } catch (InterruptedException e) {
      throw new IllegalStateException("The executor is stopping.", e);
    }
    if (next.kind != Kind.MERGE) {
      permits.release();
    }
    unfetched = next.parts;
    requests.setWords(
        next.call, next.kind.ordinal(), unfetched.isEmpty() ? 0 : WorkerMemory.bytesOf(unfetched));
    requests.setText(next.failure);
  }

  private static Result result(long call, List<byte[]> parts, @Nullable Throwable failure) {
    if (failure == null) {
      return new Result(call, Kind.DONE, parts, "");
    }
    Throwable cause =
        failure instanceof CompletionException ? requireNonNull(failure.getCause()) : failure;
    return new Result(call, Kind.FAILED, List.of(), RequestBuffer.describe(cause));
  }
}
