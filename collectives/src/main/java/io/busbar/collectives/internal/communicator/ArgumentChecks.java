package io.busbar.collectives.internal.communicator;

import static java.util.Objects.requireNonNull;

import io.busbar.collectives.Data;
import io.busbar.collectives.ReduceOp;
import io.busbar.collectives.SparseArray;
import io.busbar.collectives.internal.data.Elements;
import io.busbar.collectives.internal.data.Operand;
import io.busbar.collectives.internal.engine.Reducer;
import io.busbar.collectives.internal.group.CollectiveCall;
import io.busbar.collectives.internal.group.CollectiveCall.Operation;
import io.busbar.collectives.internal.group.Group;
import io.busbar.collectives.internal.group.RankEndpoint;
import io.busbar.collectives.internal.operations.NumericCollectives;
import io.busbar.collectives.internal.operations.ObjectCollectives;
import io.busbar.collectives.internal.operations.SparseAllReduce;
import io.busbar.collectives.internal.schedule.BlockLayout;
import io.busbar.collectives.internal.schedule.Planner;
import io.busbar.collectives.internal.schedule.Schedule;
import io.busbar.memory.DataType;
import java.io.IOException;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.function.BinaryOperator;
import java.util.function.Function;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Checks the arguments of each of a rank's calls, and makes its {@link CheckedCall}. */
final class ArgumentChecks {
  private static final Elements NOTHING = Elements.ofArray(new byte[0], DataType.BYTE, 0);

  /** As {@link CheckedCall.Work}, with no result. */
  interface Action {
    void run(NumericCollectives numeric, CollectiveCall call, Elements input, Elements output)
        throws IOException;
  }

  private final int rank;
  private final int size;

  ArgumentChecks(int rank, int size) {
    this.rank = rank;
    this.size = size;
  }

  CheckedCall<Void> barrier() {
    var call = new CollectiveCall(0, Operation.BARRIER, null, null, 0, 0);
    return request(
        call,
        NOTHING,
        NOTHING,
        false,
        (numeric, c, in, out) -> numeric.allReduce(c, out, ReduceOp.SUM));
  }

  CheckedCall<Void> allReduce(Data data, ReduceOp op) {
    Operand both = reducible(data, op);
    var call = new CollectiveCall(0, Operation.ALL_REDUCE, both.type(), op, 0, both.count());
    return request(call, both, both, true, (numeric, c, in, out) -> numeric.allReduce(c, out, op));
  }

  CheckedCall<Void> broadcast(Data data, int root) {
    Operand both = Operand.of(data);
    var call =
        new CollectiveCall(
            0, Operation.BROADCAST, both.type(), null, checkRank("root", root), both.count());
    return request(
        call, both, both, rank != root, (numeric, c, in, out) -> numeric.broadcast(c, out, root));
  }

  CheckedCall<Void> reduce(Data data, ReduceOp op, int root) {
    Operand both = reducible(data, op);
    var call =
        new CollectiveCall(
            0, Operation.REDUCE, both.type(), op, checkRank("root", root), both.count());
    return request(
        call, both, both, rank == root, (numeric, c, in, out) -> numeric.reduce(c, out, op, root));
  }

  CheckedCall<Void> scan(Data data, ReduceOp op) {
    Operand both = reducible(data, op);
    var call = new CollectiveCall(0, Operation.SCAN, both.type(), op, 0, both.count());
    return request(call, both, both, true, (numeric, c, in, out) -> numeric.scan(c, out, op));
  }

  /** Null counts mean equal blocks, here and below. */
  CheckedCall<Void> allGather(Data mine, Data all, long @Nullable [] counts) {
    Operand part = Operand.of(mine);
    Operand whole = Operand.of(all);
    BlockLayout blocks = blocksAround(part, whole, counts);
    var call =
        new CollectiveCall(
            0,
            Operation.ALL_GATHER,
            whole.type(),
            null,
            blocks.shape() & CollectiveCall.MAX_ARGUMENT,
            whole.count());
    return request(
        call, part, whole, true, (numeric, c, in, out) -> numeric.allGather(c, in, out, blocks));
  }

  CheckedCall<Void> reduceScatter(Data all, Data mine, long @Nullable [] counts, ReduceOp op) {
    Operand whole = reducible(all, op);
    Operand part = Operand.of(mine);
    BlockLayout blocks = blocksAround(part, whole, counts);
    var call =
        new CollectiveCall(
            0,
            Operation.REDUCE_SCATTER,
            whole.type(),
            op,
            blocks.shape() & CollectiveCall.MAX_ARGUMENT,
            whole.count());
    return request(
        call,
        whole,
        part,
        true,
        (numeric, c, in, out) -> numeric.reduceScatter(c, in, out, blocks, op));
  }

  CheckedCall<Void> gather(Data mine, @Nullable Data all, long @Nullable [] counts, int root) {
    Operand part = Operand.of(mine);
    Operand whole = checkRank("root", root) == rank ? Operand.of(all) : part;
    BlockLayout blocks = rank == root ? blocksAround(part, whole, counts) : BlockLayout.equal(0);
    return exchange(
        Operation.GATHER,
        root,
        planner -> planner.gather(root, blocks, part.count()),
        part,
        whole,
        rank == root);
  }

  CheckedCall<Void> scatter(@Nullable Data all, Data mine, long @Nullable [] counts, int root) {
    Operand part = Operand.of(mine);
    Operand whole = checkRank("root", root) == rank ? Operand.of(all) : part;
    BlockLayout blocks = rank == root ? blocksAround(part, whole, counts) : BlockLayout.equal(0);
    return exchange(
        Operation.SCATTER,
        root,
        planner -> planner.scatter(root, blocks, part.count()),
        whole,
        part,
        true);
  }

  CheckedCall<Void> allToAll(
      Data out, long @Nullable [] outCounts, Data in, long @Nullable [] inCounts) {
    Operand outgoing = Operand.of(out);
    Operand incoming = Operand.of(in);
    BlockLayout outBlocks = blocksOf(outgoing, outCounts);
    BlockLayout inBlocks = blocksOf(incoming, inCounts);
    checkAlike(blockOf(outgoing, outBlocks), blockOf(incoming, inBlocks));
    if (outgoing.overlaps(incoming) || (outgoing == incoming && outgoing.count() > 0)) {
      throw new IllegalArgumentException(
          "allToAll cannot receive into the memory that it sends from.");
    }
    return exchange(
        Operation.ALL_TO_ALL,
        0,
        planner -> planner.allToAll(outBlocks, inBlocks),
        outgoing,
        incoming,
        true);
  }

  CheckedCall<Void> send(Data data, int to) {
    return direct(Operation.SEND, Operand.of(data), checkRank("receiver", to));
  }

  CheckedCall<Void> receive(Data data, int from) {
    return direct(Operation.RECEIVE, Operand.of(data), checkRank("sender", from));
  }

  CheckedCall<SparseArray> allReduceSparse(SparseArray mine) {
    var call =
        new CollectiveCall(0, Operation.ALL_REDUCE_SPARSE, DataType.DOUBLE, null, 0, mine.length());
    return new CheckedCall<>(
        call,
        NOTHING,
        NOTHING,
        false,
        (numeric, c, in, out) -> SparseAllReduce.run(numeric, c, mine));
  }

  <T> CheckedCall<T> allReduceObject(T mine, BinaryOperator<T> merge) {
    requireNonNull(merge, "merge");
    return other(
        Operation.ALL_REDUCE_OBJECT,
        0,
        (numeric, c, in, out) -> ObjectCollectives.allReduce(numeric, c, mine, merge));
  }

  <T> CheckedCall<T> broadcastObject(@Nullable T value, int root) {
    return other(
        Operation.BROADCAST_OBJECT,
        checkRank("root", root),
        (numeric, c, in, out) -> ObjectCollectives.broadcast(numeric, c, value, root));
  }

  <T> CheckedCall<List<T>> allGatherObjects(T mine) {
    return other(
        Operation.ALL_GATHER_OBJECTS,
        0,
        (numeric, c, in, out) -> ObjectCollectives.allGather(numeric, c, mine));
  }

  /** Returns the group of the ranks of one color, which reach this rank at an endpoint. */
  CheckedCall<Group> split(int color, int key, RankEndpoint endpoint) {
    return other(
        Operation.SPLIT,
        0,
        (numeric, call, in, out) -> {
          long[] all = new long[4 * size];
          numeric.allGather(
              call,
              Elements.ofArray(
                  new long[] {color, key, endpoint.mailbox().id(), endpoint.inboxName()},
                  DataType.LONG,
                  4),
              Elements.ofArray(all, DataType.LONG, all.length),
              BlockLayout.equal(4));
          int[] ranks =
              IntStream.range(0, size)
                  .filter(other -> all[4 * other] == color)
                  .boxed()
                  .sorted(Comparator.comparingLong(other -> all[4 * other + 1]))
                  .mapToInt(other -> other)
                  .toArray();
          long[] mailboxes = Arrays.stream(ranks).mapToLong(other -> all[4 * other + 2]).toArray();
          long[] inboxes = Arrays.stream(ranks).mapToLong(other -> all[4 * other + 3]).toArray();
          return numeric.group().part(call.number(), color, ranks, mailboxes, inboxes);
        });
  }

  private static <T> CheckedCall<T> other(Operation operation, int root, CheckedCall.Work<T> work) {
    return new CheckedCall<>(
        new CollectiveCall(0, operation, null, null, root, CollectiveCall.VARIES),
        NOTHING,
        NOTHING,
        false,
        work);
  }

  private static CheckedCall<Void> exchange(
      Operation operation,
      int root,
      Function<Planner, Schedule> schedule,
      Operand input,
      Operand output,
      boolean writes) {
    var call = new CollectiveCall(0, operation, input.type(), null, root, CollectiveCall.VARIES);
    return request(
        call,
        input,
        output,
        writes,
        (numeric, c, in, out) -> numeric.exchange(c, schedule.apply(numeric.planner()), in, out));
  }

  private static CheckedCall<Void> direct(Operation operation, Operand data, int other) {
    var call = new CollectiveCall(0, operation, data.type(), null, other, data.count());
    return request(
        call,
        data,
        data,
        operation == Operation.RECEIVE,
        (numeric, c, in, out) -> numeric.pointToPoint(c, out, other));
  }

  @SuppressWarnings("NullAway") // Null is the one value of Void.
  static CheckedCall<Void> request(
      CollectiveCall call, Operand input, Operand output, boolean writes, Action action) {
    return new CheckedCall<>(
        call,
        input,
        output,
        writes,
        (numeric, numbered, in, out) -> {
          action.run(numeric, numbered, in, out);
          return null;
        });
  }

  static Operand reducible(Data data, ReduceOp op) {
    Operand operand = Operand.of(data);
    if (!Reducer.operatorOf(requireNonNull(op, "op")).appliesTo(operand.type())) {
      throw new IllegalArgumentException(op + " needs integers, not " + operand + ".");
    }
    return operand;
  }

  private int checkRank(String role, int other) {
    if (other < 0 || other >= size) {
      throw new IllegalArgumentException(
          "The " + role + " is " + other + ", but must be a rank from 0 to " + (size - 1) + ".");
    }
    return other;
  }

  /**
   * Returns the layout of the whole, after checking that this rank's block has the type and count
   * of its part.
   */
  private BlockLayout blocksAround(Operand part, Operand whole, long @Nullable [] counts) {
    BlockLayout blocks = blocksOf(whole, counts);
    Operand own = blockOf(whole, blocks);
    checkAlike(own, part);
    if (part.overlaps(whole) && !part.coincidesWith(own)) {
      throw new IllegalArgumentException(
          "A rank's own data may be its block of the whole, but must not overlap it otherwise.");
    }
    return blocks;
  }

  private Operand blockOf(Operand whole, BlockLayout blocks) {
    return whole.slice(blocks.of(rank).start(), blocks.of(rank).count());
  }

  private void checkAlike(Operand block, Operand other) {
    if (block.type() != other.type() || block.count() != other.count()) {
      throw new IllegalArgumentException(
          "The block of rank "
              + rank
              + " has "
              + block
              + " on one side, but "
              + other
              + " on the other.");
    }
  }

  private BlockLayout blocksOf(Operand whole, long @Nullable [] counts) {
    if (counts == null) {
      if (whole.count() % size != 0) {
        throw new IllegalArgumentException(
            whole + " do not make " + size + " equal blocks. Pass the count of each.");
      }
      return BlockLayout.equal(whole.count() / size);
    }
    if (counts.length != size
        || Arrays.stream(counts).anyMatch(count -> count < 0 || count > whole.count())
        || Arrays.stream(counts).sum() != whole.count()) {
      throw new IllegalArgumentException(
          "There must be "
              + size
              + " counts, none negative, that add up to the "
              + whole
              + "; but there are "
              + counts.length
              + ", which add up to "
              + Arrays.stream(counts).sum()
              + ".");
    }
    return BlockLayout.of(counts);
  }
}
