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
 * or needs two objects merged or a piece copied. {@link WorkerRequest#NEXT} replies with the call's
 * number, a {@link Kind}, the size of its parts or 0, and the piece. Thread-safe.
 */
final class AsyncResults implements AutoCloseable {
  private static final int MAX_CALLS = 1 << 16;
  private static final String GONE = "its Python worker has gone.";

  private enum Kind {
    DONE,
    FAILED,
    MERGE,
    COPY
  }

  private record Result(long call, Kind kind, List<byte[]> parts, String failure, long piece) {
    Result(long call, Kind kind, List<byte[]> parts, String failure) {
      this(call, kind, parts, failure, 0);
    }
  }

  private final WorkerMemory memory;
  private final Semaphore permits = new Semaphore(MAX_CALLS);
  private final BlockingQueue<Result> queue = new LinkedBlockingQueue<>();

  /** Only the serving thread uses them, from {@code NEXT} to {@code FETCH}. */
  private List<byte[]> unfetched = List.of();

  /** Whether the worker is copying a piece. Only the serving thread uses it. */
  private boolean copies;

  /** Collectives run one at a time, so at most one waits for the worker. */
  private CompletableFuture<byte[]> awaited = new CompletableFuture<>();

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
    return await(ask(new Result(call, Kind.MERGE, List.of(first, second), "")));
  }

  /** Has the worker copy a piece, and returns what waits for that, as long as for a merge. */
  Runnable copy(long call, long piece) {
    CompletableFuture<byte[]> answer = ask(new Result(call, Kind.COPY, List.of(), "", piece));
    return () -> await(answer);
  }

  void answer(RequestBuffer requests) {
    switch (requests.request()) {
      case NEXT -> next(requests);
      case FETCH -> {
        memory.writeParts(requests, 0, unfetched);
        unfetched = List.of();
      }
      case MERGED -> awaited().complete(memory.readParts(requests, 0).get(0));
      case MERGE_FAILED ->
          awaited().completeExceptionally(new IllegalStateException(requests.text()));
      default ->
          throw new IllegalArgumentException(
              requests.request() + " is for the other request buffer.");
    }
  }

  @Override
  public synchronized void close() {
    closed = true;
    awaited.completeExceptionally(new IllegalStateException(GONE));
    queue.add(new Result(0, Kind.FAILED, List.of(), GONE));
  }

  private synchronized CompletableFuture<byte[]> ask(Result question) {
    if (closed) {
      throw new IllegalStateException(GONE);
    }
    awaited = new CompletableFuture<>();
    queue.add(question);
    return awaited;
  }

  private static byte[] await(CompletableFuture<byte[]> answer) {
    try {
      return answer.join();
    } catch (CompletionException e) {
      throw (RuntimeException) requireNonNull(e.getCause());
    }
  }

  private synchronized CompletableFuture<byte[]> awaited() {
    return awaited;
  }

  @SuppressWarnings("EnumOrdinal")
  private void next(RequestBuffer requests) {
    if (copies) {
      awaited().complete(new byte[0]);
    }
    Result next;
    try {
      next = queue.take();
    } catch (InterruptedException e) {
      throw new IllegalStateException("The executor is stopping.", e);
    }
    copies = next.kind == Kind.COPY;
    if (next.kind == Kind.DONE || next.kind == Kind.FAILED) {
      permits.release();
    }
    unfetched = next.parts;
    requests.setWords(
        next.call,
        next.kind.ordinal(),
        unfetched.isEmpty() ? 0 : WorkerMemory.bytesOf(unfetched),
        next.piece);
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
