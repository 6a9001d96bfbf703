package io.busbar.ml.internal.loop;

import static java.util.Objects.requireNonNull;

import io.busbar.collectives.Communicator;
import io.busbar.collectives.Data;
import io.busbar.collectives.ReduceOp;
import io.busbar.memory.Buffer;
import io.busbar.memory.DataType;
import java.io.Serializable;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.jspecify.annotations.Nullable;

/**
 * One task of a fit's stage. Rank 0 runs the solver and broadcasts each order and point; every rank
 * does the order on its own rows, and the results are reduced to rank 0.
 */
final class FitTask {
  // An order's header.
  private static final int KIND = 0;
  private static final int WORK_BYTES = 1;
  private static final int POINT_LENGTH = 2;
  private static final int KEPT_VECTOR = 3;

  // Its kinds. Work of no bytes is that of the last order of its kind.
  private static final int STOP = 0;
  private static final int SUM = 1;
  private static final int SELECT = 2;
  private static final int SLICES = 3;

  // These have the same work as SLICES.
  private static final int GATHER_KEPT = 4;
  private static final int SCATTER_KEPT = 5;

  /**
   * With fewer numbers in a step, a {@link ExecutorGroup}'s barriers cost more than the copies they
   * save.
   */
  private static final int CREW_NUMBERS = 1 << 14;

  private final Communicator comm;
  private final LocalRows rows;
  private final int[] executors;
  private final boolean mayFormCrews;
  private final int[] header = new int[4];
  private final @Nullable Serializable[] works = new Serializable[SLICES + 1];
  private double[] slice = {};
  private double[] sliceResult = {};
  private double[] copy = {};
  private double[] sum = {};
  private boolean inAnOrder;
  private @Nullable ExecutorGroup crew;

  /** Takes the executor of each rank, and whether the ranks may use GPUs. */
  FitTask(Communicator comm, LocalRows rows, int[] executors, boolean onGpus) {
    this.executors = executors;
    mayFormCrews = !onGpus && IntStream.of(executors).distinct().count() < executors.length;
    this.comm = comm;
    this.rows = rows;
  }

  /** On rank 0: returns the sum over all ranks, which is valid until the next call. */
  double[] sum(Pass pass, double[] point) {
    order(SUM, pass, point.length);
    share(point);
    reduce(pass, point);
    inAnOrder = false;
    return sum;
  }

  /** On rank 0: returns what all ranks pick. */
  List<double[]> select(RowSelector selection, double[] point) {
    order(SELECT, selection, point.length);
    share(point);
    List<double[]> picked = gather(selection, point);
    inAnOrder = false;
    return picked;
  }

  /** On rank 0: has each rank do its slice of the work. */
  void inSlices(SlicedComputation work, double number, double[] vector, double[] result) {
    order(SLICES, work, vector.length);
    doSlice(work, number, Data.of(vector), Data.of(result));
    inAnOrder = false;
  }

  /** On rank 0: returns a vector of which each rank's copy of the work keeps a slice. */
  double[] gatherKept(SlicedComputation work, int vector, int length) {
    header[KEPT_VECTOR] = vector;
    order(GATHER_KEPT, work, length);
    double[] whole = new double[length];
    sendKept(Data.of(whole));
    inAnOrder = false;
    return whole;
  }

  /** On rank 0: the reverse of {@link #gatherKept}. */
  void scatterKept(SlicedComputation work, int vector, double[] whole) {
    header[KEPT_VECTOR] = vector;
    order(SCATTER_KEPT, work, whole.length);
    receiveKept(Data.of(whole));
    inAnOrder = false;
  }

  /** On rank 0: returns whether the last order has not ended, so that no other can follow. */
  boolean isInAnOrder() {
    return inAnOrder;
  }

  /** On rank 0: ends {@link #follow} on the others. */
  void dismiss() {
    header[KIND] = STOP;
    comm.broadcast(header, 0);
  }

  /** On the other ranks: does rank 0's orders. */
  void follow() {
    for (comm.broadcast(header, 0); header[KIND] != STOP; comm.broadcast(header, 0)) {
      if (header[WORK_BYTES] > 0) {
        byte[] bytes = new byte[header[WORK_BYTES]];
        comm.broadcast(bytes, 0);
        works[placeOf(header[KIND])] = (Serializable) JavaSerialization.read(bytes);
      }
      switch (header[KIND]) {
        case SUM -> reduce((Pass) work(), share(copy));
        case SELECT -> gather((RowSelector) work(), share(copy));
        case GATHER_KEPT -> sendKept(null);
        case SCATTER_KEPT -> receiveKept(null);
        default -> doSlice((SlicedComputation) work(), 0, null, null);
      }
    }
  }

  private Serializable work() {
    return requireNonNull(works[placeOf(header[KIND])]);
  }

  private static int placeOf(int kind) {
    return Math.min(kind, SLICES);
  }

  private void order(int kind, Serializable next, int length) {
    byte[] bytes = next.equals(works[placeOf(kind)]) ? new byte[0] : JavaSerialization.of(next);
    inAnOrder = true;
    works[placeOf(kind)] = next;
    header[KIND] = kind;
    header[WORK_BYTES] = bytes.length;
    header[POINT_LENGTH] = length;
    comm.broadcast(header, 0);
    if (bytes.length > 0) {
      comm.broadcast(bytes, 0);
    }
  }

  /** Takes the point on rank 0, and returns it on every rank. */
  private double[] share(double[] point) {
    if (isForCrews()) {
      return crew().broadcast(point, header[POINT_LENGTH]);
    }
    if (comm.rank() > 0 && copy.length != header[POINT_LENGTH]) {
      copy = new double[header[POINT_LENGTH]];
    }
    double[] target = comm.rank() == 0 ? point : copy;
    comm.broadcast(target, 0);
    return target;
  }

  private boolean isForCrews() {
    return mayFormCrews
        && header[KIND] == SUM
        && (long) header[POINT_LENGTH] + ((Pass) work()).length() >= CREW_NUMBERS;
  }

  private ExecutorGroup crew() {
    if (crew == null) {
      crew = new ExecutorGroup(comm, executors[comm.rank()]);
    }
    return crew;
  }

  private void reduce(Pass pass, double[] point) {
    sum = sum.length == pass.length() ? sum : new double[pass.length()];
    Buffer mine = rows.sum(pass, point, sum);
    if (mine != null) {
      comm.reduce(Data.of(mine, DataType.DOUBLE).slice(0, sum.length), ReduceOp.SUM, 0);
      if (comm.rank() == 0) {
        mine.read(0, sum);
      }
    } else if (isForCrews()) {
      crew().reduce(sum);
    } else {
      comm.reduce(Data.of(sum), ReduceOp.SUM, 0);
    }
  }

  /** Only rank 0 has the arguments. */
  private void doSlice(
      SlicedComputation work, double number, @Nullable Data vector, @Nullable Data result) {
    double[] shared = {number};
    comm.broadcast(shared, 0);
    long[] counts = sliceLengths();
    if (slice.length != counts[comm.rank()]) {
      slice = new double[(int) counts[comm.rank()]];
      sliceResult = new double[slice.length];
    }
    comm.scatter(vector, Data.of(slice), counts, 0);
    work.apply(shared[0], slice, sliceResult, sums -> comm.allReduce(sums, ReduceOp.SUM));
    comm.gather(Data.of(sliceResult), result, counts, 0);
  }

  private void sendKept(@Nullable Data whole) {
    comm.gather(
        Data.of(((SlicedComputation) work()).kept(header[KEPT_VECTOR])), whole, sliceLengths(), 0);
  }

  private void receiveKept(@Nullable Data whole) {
    long[] counts = sliceLengths();
    double[] mine = new double[(int) counts[comm.rank()]];
    comm.scatter(whole, Data.of(mine), counts, 0);
    ((SlicedComputation) work()).keep(header[KEPT_VECTOR], mine);
  }

  private long[] sliceLengths() {
    long[] counts = new long[comm.size()];
    Arrays.setAll(counts, rank -> ((long) header[POINT_LENGTH] + rank) / counts.length);
    return counts;
  }

  @SuppressWarnings("unchecked")
  private List<double[]> gather(RowSelector selection, double[] point) {
    TreeMap<Integer, List<double[]>> picked = rows.pick(selection, point);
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
