package io.busbar.ml.internal.loop;

import static java.util.Objects.requireNonNull;

import io.busbar.collectives.Communicator;
import io.busbar.collectives.Data;
import io.busbar.collectives.ReduceOp;
import io.busbar.memory.Buffer;
import io.busbar.memory.DataType;
import io.busbar.ml.internal.stage.JavaSerialization;
import java.io.Serializable;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.jspecify.annotations.Nullable;

/**
 * One task of a solver's stage. Rank 0 runs the solver, and broadcasts each of its requests as a
 * command: a header, the serialized operation, and the point. Every rank runs the command on its
 * own rows, and the results are reduced or gathered to rank 0.
 */
final class SolverTask {
  // The fields of a command's header.
  private static final int KIND = 0;
  private static final int OPERATION_BYTES = 1;
  private static final int POINT_LENGTH = 2;
  private static final int STATE_VECTOR = 3;

  // The kinds of command. If OPERATION_BYTES is 0, the kind's last operation is used again.
  private static final int STOP = 0;
  private static final int SUM = 1;
  private static final int SELECT = 2;
  private static final int SLICES = 3;

  // These two act on the same operation as SLICES.
  private static final int GATHER_STATE = 4;
  private static final int SCATTER_STATE = 5;

  /**
   * If a point and its sum have fewer doubles together, the barriers of an {@link ExecutorGroup}
   * cost more than the copies that it saves.
   */
  private static final int MIN_GROUP_DOUBLES = 1 << 14;

  /**
   * A sum up to this length leaves the GPU before it is reduced. Rank 0 needs it on the host
   * anyway, and ranks that finish early copy theirs while they wait.
   */
  private static final int MAX_HOST_SUM_DOUBLES = 1 << 14;

  private final Communicator comm;
  private final LocalRows rows;
  private final int[] executors;
  private final boolean mayGroupByExecutor;
  private final int[] header = new int[4];
  private final @Nullable Serializable[] operations = new Serializable[SLICES + 1];
  private double[] slice = {};
  private double[] sliceResult = {};
  private double[] copy = {};
  private double[] sum = {};
  private boolean inCommand;
  private @Nullable ExecutorGroup executorGroup;

  /**
   * {@code executors} has each rank's executor, and {@code onGpus} says whether the ranks may use
   * GPUs.
   */
  SolverTask(Communicator comm, LocalRows rows, int[] executors, boolean onGpus) {
    this.executors = executors;
    mayGroupByExecutor = !onGpus && IntStream.of(executors).distinct().count() < executors.length;
    this.comm = comm;
    this.rows = rows;
  }

  /** On rank 0: returns a pass's sum over all ranks. The array is valid until the next call. */
  double[] sum(Pass pass, double[] point) {
    sendCommand(SUM, pass, point.length);
    broadcastPoint(point);
    reduce(pass, point);
    inCommand = false;
    return sum;
  }

  /** On rank 0: returns the rows that all ranks select, in the order of their partitions. */
  List<double[]> select(RowSelector selector, double[] point) {
    sendCommand(SELECT, selector, point.length);
    broadcastPoint(point);
    List<double[]> picked = gather(selector, point);
    inCommand = false;
    return picked;
  }

  /** On rank 0: has each rank run the computation on its slice of the vector. */
  void inSlices(SlicedComputation operation, double number, double[] vector, double[] result) {
    sendCommand(SLICES, operation, vector.length);
    computeSlice(operation, number, Data.of(vector), Data.of(result));
    inCommand = false;
  }

  /** On rank 0: gathers the ranks' slices of one of the computation's state vectors. */
  double[] gatherState(SlicedComputation operation, int vector, int length) {
    header[STATE_VECTOR] = vector;
    sendCommand(GATHER_STATE, operation, length);
    double[] whole = new double[length];
    sendStateSlice(Data.of(whole));
    inCommand = false;
    return whole;
  }

  /** On rank 0: the reverse of {@link #gatherState}. */
  void scatterState(SlicedComputation operation, int vector, double[] whole) {
    header[STATE_VECTOR] = vector;
    sendCommand(SCATTER_STATE, operation, whole.length);
    receiveStateSlice(Data.of(whole));
    inCommand = false;
  }

  /** On rank 0: returns whether the last command is unfinished, so that no other can be sent. */
  boolean isInCommand() {
    return inCommand;
  }

  /** On rank 0: makes {@link #serveCommands} return on the other ranks. */
  void stopFollowers() {
    header[KIND] = STOP;
    comm.broadcast(header, 0);
  }

  /** On the other ranks: runs rank 0's commands until it stops them. */
  void serveCommands() {
    for (comm.broadcast(header, 0); header[KIND] != STOP; comm.broadcast(header, 0)) {
      if (header[OPERATION_BYTES] > 0) {
        byte[] bytes = new byte[header[OPERATION_BYTES]];
        comm.broadcast(bytes, 0);
        operations[operationIndex(header[KIND])] = (Serializable) JavaSerialization.read(bytes);
      }
      switch (header[KIND]) {
        case SUM -> reduce((Pass) operation(), broadcastPoint(copy));
        case SELECT -> gather((RowSelector) operation(), broadcastPoint(copy));
        case GATHER_STATE -> sendStateSlice(null);
        case SCATTER_STATE -> receiveStateSlice(null);
        default -> computeSlice((SlicedComputation) operation(), 0, null, null);
      }
    }
  }

  private Serializable operation() {
    return requireNonNull(operations[operationIndex(header[KIND])]);
  }

  private static int operationIndex(int kind) {
    return Math.min(kind, SLICES);
  }

  private void sendCommand(int kind, Serializable next, int length) {
    byte[] bytes =
        next.equals(operations[operationIndex(kind)]) ? new byte[0] : JavaSerialization.of(next);
    inCommand = true;
    operations[operationIndex(kind)] = next;
    header[KIND] = kind;
    header[OPERATION_BYTES] = bytes.length;
    header[POINT_LENGTH] = length;
    comm.broadcast(header, 0);
    if (bytes.length > 0) {
      comm.broadcast(bytes, 0);
    }
  }

  /** Returns rank 0's point on every rank. */
  private double[] broadcastPoint(double[] point) {
    if (usesExecutorGroup()) {
      return executorGroup().broadcast(point, header[POINT_LENGTH]);
    }
    if (comm.rank() > 0 && copy.length != header[POINT_LENGTH]) {
      copy = new double[header[POINT_LENGTH]];
    }
    double[] target = comm.rank() == 0 ? point : copy;
    comm.broadcast(target, 0);
    return target;
  }

  private boolean usesExecutorGroup() {
    return mayGroupByExecutor
        && header[KIND] == SUM
        && (long) header[POINT_LENGTH] + ((Pass) operation()).length() >= MIN_GROUP_DOUBLES;
  }

  private ExecutorGroup executorGroup() {
    if (executorGroup == null) {
      executorGroup = new ExecutorGroup(comm, executors[comm.rank()]);
    }
    return executorGroup;
  }

  private void reduce(Pass pass, double[] point) {
    sum = sum.length == pass.length() ? sum : new double[pass.length()];
    Buffer mine = rows.sum(pass, point, sum);
    if (mine != null && sum.length <= MAX_HOST_SUM_DOUBLES) {
      mine.read(0, sum);
      comm.reduce(Data.of(sum), ReduceOp.SUM, 0);
    } else if (mine != null) {
      comm.reduce(Data.of(mine, DataType.DOUBLE).slice(0, sum.length), ReduceOp.SUM, 0);
      if (comm.rank() == 0) {
        mine.read(0, sum);
      }
    } else if (usesExecutorGroup()) {
      executorGroup().reduce(sum);
    } else {
      comm.reduce(Data.of(sum), ReduceOp.SUM, 0);
    }
  }

  /**
   * Scatters the vector, computes this rank's slice, and gathers the result. Only rank 0 passes the
   * number and the arrays.
   */
  private void computeSlice(
      SlicedComputation operation, double number, @Nullable Data vector, @Nullable Data result) {
    double[] shared = {number};
    comm.broadcast(shared, 0);
    long[] counts = sliceLengths();
    if (slice.length != counts[comm.rank()]) {
      slice = new double[(int) counts[comm.rank()]];
      sliceResult = new double[slice.length];
    }
    comm.scatter(vector, Data.of(slice), counts, 0);
    operation.apply(shared[0], slice, sliceResult, sums -> comm.allReduce(sums, ReduceOp.SUM));
    comm.gather(Data.of(sliceResult), result, counts, 0);
  }

  private void sendStateSlice(@Nullable Data whole) {
    comm.gather(
        Data.of(((SlicedComputation) operation()).getSlice(header[STATE_VECTOR])),
        whole,
        sliceLengths(),
        0);
  }

  private void receiveStateSlice(@Nullable Data whole) {
    long[] counts = sliceLengths();
    double[] mine = new double[(int) counts[comm.rank()]];
    comm.scatter(whole, Data.of(mine), counts, 0);
    ((SlicedComputation) operation()).setSlice(header[STATE_VECTOR], mine);
  }

  private long[] sliceLengths() {
    long[] counts = new long[comm.size()];
    Arrays.setAll(counts, rank -> ((long) header[POINT_LENGTH] + rank) / counts.length);
    return counts;
  }

  @SuppressWarnings("unchecked")
  private List<double[]> gather(RowSelector selector, double[] point) {
    TreeMap<Integer, List<double[]>> picked = rows.pick(selector, point);
    byte[] mine = JavaSerialization.of(picked);
    long[] counts = new long[comm.size()];
    comm.gather(Data.of(new long[] {mine.length}), Data.of(counts), 0);
    if (comm.rank() > 0) {
      comm.gather(Data.of(mine), null, null, 0);
      return List.of();
    }
    byte[] all = new byte[Math.toIntExact(LongStream.of(counts).sum())];
    comm.gather(Data.of(mine), Data.of(all), counts, 0);
    int start = 0;
    for (long count : counts) {
      int end = start + (int) count;
      picked.putAll(
          (Map<Integer, List<double[]>>)
              JavaSerialization.read(Arrays.copyOfRange(all, start, end)));
      start = end;
    }
    return picked.values().stream().flatMap(List::stream).toList();
  }
}
