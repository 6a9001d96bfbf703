package io.busbar.collectives.spark.internal.python;

import static java.util.Objects.requireNonNull;

import io.busbar.collectives.AsyncCommunicator;
import io.busbar.collectives.Communicator;
import io.busbar.collectives.Data;
import io.busbar.collectives.ReduceOp;
import io.busbar.collectives.SparseArray;
import io.busbar.collectives.internal.communicator.PiecewiseAllReduce;
import io.busbar.collectives.internal.communicator.TaskScope;
import io.busbar.collectives.spark.internal.stage.StageGroup;
import io.busbar.memory.DataType;
import io.busbar.memory.internal.pool.PooledBuffer;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** Turns a worker's {@link WorkerRequest}s into the calls of one communicator. */
final class WorkerCalls {
  private static final int NUMBER = 0;
  private static final int TYPE = 1;
  private static final int OPERATOR = 2;
  private static final int PEER = 3;
  private static final int INPUT = 4;
  private static final int OUTPUT = 7;
  private static final int COUNTS = 10;

  private static final DataType[] TYPES = DataType.values();
  private static final ReduceOp[] OPERATORS = ReduceOp.values();

  private final PythonWorker worker;
  private final WorkerMemory memory;
  private final AsyncResults results;
  private volatile @Nullable Communicator comm;
  private volatile boolean closed;
  private @Nullable String abortedFor;

  WorkerCalls(PythonWorker worker, WorkerMemory memory, AsyncResults results) {
    this.worker = worker;
    this.memory = memory;
    this.results = results;
  }

  void answer(RequestBuffer requests) {
    switch (requests.request()) {
      case OPEN -> opened(requests, StageGroup.open(worker.task, worker.runtime));
      case SPLIT ->
          opened(
              requests,
              worker.get(requests.word(0)).split(requests.intWord(1), requests.intWord(2)));
      case OPEN_NAMED ->
          opened(
              requests,
              StageGroup.openNamed(
                  worker.task,
                  worker.runtime,
                  requests.text(),
                  requests.intWord(0),
                  requests.intWord(1)));
      case CLOSE -> {
        closed = true;
        worker.forget(comm());
        comm().close();
      }
      case ABORT -> abort(requests.text());
      case ALLOCATE_DEVICE -> memory.allocateOnDevice(requests);
      case FREE_DEVICE -> memory.free(requests.word(0));
      case BROADCAST_OBJECT, ALL_GATHER_OBJECTS, ALL_REDUCE_OBJECT, ALL_REDUCE_SPARSE ->
          results.start(requests.word(NUMBER), () -> startOnObjects(requests));
      case ALL_REDUCE_PIECES -> results.start(requests.word(NUMBER), () -> startOnPieces(requests));
      default -> callOnNumbers(requests);
    }
  }

  boolean isClosed() {
    return closed;
  }

  /** Fails the other ranks too. Any thread may call it, also while the communicator is opening. */
  synchronized void abort(String reason) {
    closed = true;
    abortedFor = reason;
    if (comm != null) {
      worker.forget(comm());
      TaskScope.abort(comm(), reason);
    }
  }

  private synchronized void opened(RequestBuffer requests, Communicator opened) {
    comm = opened;
    requests.setWords(
        worker.add(opened), opened.rank(), opened.size(), PiecewiseAllReduce.pieceBytes(opened));
    requests.setText(memory.gpuUuid());
    if (abortedFor != null) {
      abort(abortedFor);
    }
  }

  private Communicator comm() {
    return requireNonNull(comm, "No communicator has been opened.");
  }

  private void callOnNumbers(RequestBuffer requests) {
    DataType type = TYPES[requests.intWord(TYPE)];
    try (PooledBuffer input = memory.operand(requests, INPUT, type.bytes());
        PooledBuffer output = memory.operand(requests, OUTPUT, type.bytes())) {
      var call =
          new NumericRequest(
              requests.request(),
              input == null ? null : Data.of(input, type),
              output == null ? null : Data.of(output, type),
              counts(requests),
              OPERATORS[requests.intWord(OPERATOR)],
              requests.intWord(PEER));
      if (requests.word(NUMBER) == 0) {
        call.run(comm());
      } else {
        results.start(
            requests.word(NUMBER), () -> call.start(comm().async()).thenApply(none -> List.of()));
      }
    }
  }

  private CompletableFuture<List<byte[]>> startOnPieces(RequestBuffer requests) {
    DataType type = TYPES[requests.intWord(TYPE)];
    long number = requests.word(NUMBER);
    try (PooledBuffer slots = requireNonNull(memory.operand(requests, INPUT, type.bytes()))) {
      return PiecewiseAllReduce.start(
              comm(),
              Data.of(slots, type),
              requests.word(PEER),
              OPERATORS[requests.intWord(OPERATOR)],
              piece -> results.copy(number, piece))
          .thenApply(none -> List.of());
    }
  }

  private long @Nullable [] counts(RequestBuffer requests) {
    try (PooledBuffer buffer = memory.operand(requests, COUNTS, Long.BYTES)) {
      if (buffer == null) {
        return null;
      }
      long[] counts = new long[Math.toIntExact(buffer.length() / Long.BYTES)];
      buffer.read(0, counts);
      return counts;
    }
  }

  private CompletableFuture<List<byte[]>> startOnObjects(RequestBuffer requests) {
    AsyncCommunicator async = comm().async();
    List<byte[]> parts = memory.readParts(requests, INPUT);
    byte[] mine = parts.get(0);
    long number = requests.word(NUMBER);
    return switch (requests.request()) {
      case BROADCAST_OBJECT ->
          async.broadcastObject(mine, requests.intWord(PEER)).thenApply(List::of);
      case ALL_GATHER_OBJECTS -> async.allGatherObjects(mine);
      case ALL_REDUCE_OBJECT ->
          async
              .allReduceObject(mine, (first, second) -> results.merge(number, first, second))
              .thenApply(List::of);
      default ->
          async
              .allReduceSparse(sparse(requests.intWord(PEER), mine, parts.get(1)))
              .thenApply(WorkerCalls::partsOf);
    };
  }

  private static SparseArray sparse(int length, byte[] indexBytes, byte[] valueBytes) {
    int[] indices = new int[indexBytes.length / Integer.BYTES];
    double[] values = new double[valueBytes.length / Double.BYTES];
    inNativeOrder(indexBytes).asIntBuffer().get(indices);
    inNativeOrder(valueBytes).asDoubleBuffer().get(values);
    return SparseArray.of(length, indices, values);
  }

  private static List<byte[]> partsOf(SparseArray sum) {
    byte[] indices = new byte[Math.multiplyExact(sum.stored(), Integer.BYTES)];
    byte[] values = new byte[Math.multiplyExact(sum.stored(), Double.BYTES)];
    inNativeOrder(indices).asIntBuffer().put(sum.indices());
    inNativeOrder(values).asDoubleBuffer().put(sum.values());
    return List.of(indices, values);
  }

  private static ByteBuffer inNativeOrder(byte[] bytes) {
    return ByteBuffer.wrap(bytes).order(ByteOrder.nativeOrder());
  }
}
