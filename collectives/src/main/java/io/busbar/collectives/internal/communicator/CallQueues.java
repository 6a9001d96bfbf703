package io.busbar.collectives.internal.communicator;

import io.busbar.collectives.CollectiveException;
import io.busbar.collectives.internal.engine.RankMessenger;
import io.busbar.collectives.internal.group.CollectiveCall;
import io.busbar.collectives.internal.group.Group;
import io.busbar.collectives.internal.group.MessageCounts;
import io.busbar.collectives.internal.group.RankEndpoint;
import io.busbar.collectives.internal.group.RankResources;
import io.busbar.collectives.internal.operations.NumericCollectives;
import io.busbar.memory.MemoryKind;
import io.busbar.memory.internal.cuda.Gpu;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.SynchronousQueue;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Runs a communicator's calls, and fails the communicator when one fails. Collectives share one
 * {@link CallQueue}, which keeps their order. Sends to each rank, and receives from each, have
 * their own. Thread-safe.
 */
final class CallQueues {
  private final Group group;
  private final RankEndpoint endpoint;
  private final RankResources resources;
  private final Supplier<Gpu> gpu;
  private final CallQueue collectives;

  /** The sends to rank r are at 2r, and the receives from it at 2r + 1. */
  private final Map<Integer, CallQueue> pointToPoint = new HashMap<>();

  /** At most a thread for each queue and callback. They end as soon as they have nothing to do. */
  private final Executor threads =
      new ThreadPoolExecutor(
          0,
          Integer.MAX_VALUE,
          1,
          TimeUnit.SECONDS,
          new SynchronousQueue<>(),
          CallQueues::newThread);

  private volatile boolean closing;
  private volatile boolean left;
  private volatile @Nullable String failure;

  /** Takes ownership of the endpoint. */
  CallQueues(Group group, RankEndpoint endpoint, RankResources resources) {
    this.group = group;
    this.endpoint = endpoint;
    this.resources = resources;
    gpu = resources::gpu;
    collectives = newQueue(RankMessenger.Kind.COLLECTIVES);
  }

  <T> T call(CheckedCall<T> request) {
    try {
      CallQueue queue = queueOf(request.call);
      request.retain(gpu);
      queue.enter(request.call);
      try {
        return run(queue, request);
      } finally {
        queue.exit();
      }
    } finally {
      request.release();
    }
  }

  @SuppressWarnings("FutureReturnValueIgnored") // It is the future that is returned.
  <T> CompletableFuture<T> submit(CheckedCall<T> request) {
    CompletableFuture<T> outcome = new CompletableFuture<>();
    try {
      CallQueue queue = queueOf(request.call);
      request.retain(gpu);
      queue.submit(
          request.call,
          () -> {
            Runnable completion;
            try {
              T result;
              try {
                result = run(queue, request);
              } finally {
                request.release();
              }
              completion = () -> outcome.complete(result);
            } catch (Throwable e) {
              completion = () -> outcome.completeExceptionally(e);
            }
            threads.execute(completion); // A callback may wait for this queue.
          });
    } catch (RuntimeException e) {
      request.release();
      throw e;
    }
    return outcome;
  }

  /** The first use must come before any call, since it makes the planner that calls use. */
  long hostWindowBytes() {
    return collectives.numeric.hostWindowBytes();
  }

  boolean isClosed() {
    return closing;
  }

  /** Leaves the group because of a failure, which the other ranks will report. */
  void abort(String reason) {
    synchronized (this) {
      failure = failure != null ? failure : reason;
      closing = true;
    }
    leave();
  }

  /**
   * Waits for this rank's calls, but for no other rank. If two ranks' calls differed, the one that
   * closes later throws.
   */
  void close() {
    closing = true;
    List<CallQueue> queues = queues();
    if (!left && queues.stream().anyMatch(CallQueue::isBusy)) {
      // Those calls may wait for a rank that in turn waits for one that will now never come.
      group.closing(queues.stream().map(CallQueue::finalCall).filter(Objects::nonNull).toList());
    }
    queues.forEach(CallQueue::awaitIdle);
    String mismatch = leave();
    if (mismatch != null) {
      throw new CollectiveException(
          "Closing a communicator in " + group.name() + ": " + mismatch, null);
    }
  }

  private @Nullable String leave() {
    synchronized (this) {
      if (left) {
        return null;
      }
      left = true;
    }
    List<CallQueue> queues = queues();
    String reason = failure;
    String mismatch =
        group.leave(
            queues.stream().map(queue -> queue.lastCall).filter(Objects::nonNull).toList(),
            // After a failure, another thread may still be in a call.
            reason == null
                ? collectives.numeric.messageCounts(collectives.lastCall)
                : MessageCounts.NONE,
            reason);
    endpoint.close();
    queues.forEach(CallQueue::close);
    return mismatch;
  }

  private <T> T run(CallQueue queue, CheckedCall<T> request) {
    checkUsable(left);
    CollectiveCall last = queue.lastCall;
    CollectiveCall call = request.call.numbered(last == null ? 1 : last.number() + 1);
    queue.lastCall = call;
    long start = System.nanoTime();
    resources.listener().began(start);
    try {
      group.checkNotCancelled();
      T result = request.run(queue.numeric, call, resources.poolOf(MemoryKind.HOST));
      queue.numeric.trim();
      return result;
    } catch (IOException | RuntimeException e) {
      abort(e instanceof IOException ? String.valueOf(e.getMessage()) : e.toString());
      throw new CollectiveException(call.name() + " in " + group.name() + ": " + failure, e);
    } catch (Error e) {
      abort(e.toString());
      throw e;
    } finally {
      long payload = request.payloadBytes() + queue.numeric.takeNotedBytes();
      resources.listener().ended(call, payload, start, System.nanoTime());
    }
  }

  private void checkUsable(boolean closed) {
    if (failure != null) {
      throw new CollectiveException("This communicator failed earlier: " + failure, null);
    }
    if (closed) {
      throw new IllegalStateException("This communicator is closed.");
    }
  }

  private CallQueue queueOf(CollectiveCall call) {
    checkUsable(closing);
    if (!call.operation().isPointToPoint()) {
      return collectives;
    }
    boolean sends = call.operation() == CollectiveCall.Operation.SEND;
    synchronized (this) {
      return pointToPoint.computeIfAbsent(
          2 * call.argument() + (sends ? 0 : 1),
          key -> newQueue(sends ? RankMessenger.Kind.SENDS : RankMessenger.Kind.RECEIVES));
    }
  }

  private synchronized List<CallQueue> queues() {
    return Stream.concat(Stream.of(collectives), pointToPoint.values().stream()).toList();
  }

  private CallQueue newQueue(RankMessenger.Kind kind) {
    return new CallQueue(
        new NumericCollectives(
            new RankMessenger(group, endpoint.mailbox(), kind, this::sendsInDoubt), resources),
        threads);
  }

  /** Returns the last send to each rank whose connection has broken. */
  private List<CollectiveCall> sendsInDoubt() throws IOException {
    List<CollectiveCall> sends = new ArrayList<>();
    for (CallQueue queue : queues()) {
      CollectiveCall last = queue.lastCall;
      if (last != null
          && last.operation() == CollectiveCall.Operation.SEND
          && endpoint.mailbox().mayHaveLostMessages(group.addressOf(last.argument()).peer())) {
        sends.add(last);
      }
    }
    return sends;
  }

  private static Thread newThread(Runnable work) {
    Thread thread = new Thread(work, "busbar-collectives");
    thread.setDaemon(true);
    return thread;
  }
}
