package io.busbar.collectives.spark.internal.python;

import static java.util.Objects.requireNonNull;

import io.busbar.collectives.AsyncCommunicator;
import io.busbar.collectives.Communicator;
import io.busbar.collectives.Data;
import io.busbar.collectives.ReduceOp;
import java.util.Arrays;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** Decodes a worker's call on numbers, and makes it. One that works in place has only an input. */
final class NumericRequest {
  private final WorkerRequest request;
  private final @Nullable Data input;
  private final @Nullable Data output;
  private final long @Nullable [] counts;
  private final ReduceOp op;
  private final int peer;

  NumericRequest(
      WorkerRequest request,
      @Nullable Data input,
      @Nullable Data output,
      long @Nullable [] counts,
      ReduceOp op,
      int peer) {
    this.request = request;
    this.input = input;
    this.output = output;
    this.counts = counts;
    this.op = op;
    this.peer = peer;
  }

  void run(Communicator comm) {
    switch (request) {
      case BARRIER -> comm.barrier();
      case ALL_REDUCE -> comm.allReduce(in(), op);
      case BROADCAST -> comm.broadcast(in(), peer);
      case REDUCE -> comm.reduce(in(), op, peer);
      case SCAN -> comm.scan(in(), op);
      case ALL_GATHER -> {
        if (counts == null) {
          comm.allGather(in(), out());
        } else {
          comm.allGather(in(), out(), counts);
        }
      }
      case REDUCE_SCATTER -> {
        if (counts == null) {
          comm.reduceScatter(in(), out(), op);
        } else {
          comm.reduceScatter(in(), out(), counts, op);
        }
      }
      case GATHER -> comm.gather(in(), output, counts, peer);
      case SCATTER -> comm.scatter(input, out(), counts, peer);
      case ALL_TO_ALL -> {
        if (counts == null) {
          comm.allToAll(in(), out());
        } else {
          comm.allToAll(in(), half(counts, 0), out(), half(counts, 1));
        }
      }
      case SEND -> comm.send(in(), peer);
      case RECEIVE -> comm.receive(in(), peer);
      default -> throw new IllegalArgumentException(request + " is for the other request buffer.");
    }
  }

  CompletableFuture<Void> start(AsyncCommunicator async) {
    return switch (request) {
      case BARRIER -> async.barrier();
      case ALL_REDUCE -> async.allReduce(in(), op);
      case BROADCAST -> async.broadcast(in(), peer);
      case REDUCE -> async.reduce(in(), op, peer);
      case SCAN -> async.scan(in(), op);
      case ALL_GATHER ->
          counts == null ? async.allGather(in(), out()) : async.allGather(in(), out(), counts);
      case REDUCE_SCATTER ->
          counts == null
              ? async.reduceScatter(in(), out(), op)
              : async.reduceScatter(in(), out(), counts, op);
      case GATHER -> async.gather(in(), output, counts, peer);
      case SCATTER -> async.scatter(input, out(), counts, peer);
      case ALL_TO_ALL ->
          counts == null
              ? async.allToAll(in(), out())
              : async.allToAll(in(), half(counts, 0), out(), half(counts, 1));
      case SEND -> async.send(in(), peer);
      case RECEIVE -> async.receive(in(), peer);
      default -> throw new IllegalArgumentException(request + " is for the other request buffer.");
    };
  }

  private Data in() {
    return requireNonNull(input, "The call lacks its input.");
  }

  private Data out() {
    return requireNonNull(output, "The call lacks its output.");
  }

  private static long[] half(long[] both, int which) {
    return Arrays.copyOfRange(both, which * both.length / 2, (which + 1) * both.length / 2);
  }
}
