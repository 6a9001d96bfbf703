package io.busbar.collectives.internal.operations;

import static java.util.Objects.requireNonNull;

import io.busbar.collectives.ReduceOp;
import io.busbar.collectives.internal.data.Elements;
import io.busbar.collectives.internal.engine.Reducer;
import io.busbar.collectives.internal.group.CollectiveCall;
import io.busbar.collectives.internal.group.RankResources;
import io.busbar.collectives.internal.schedule.BlockLayout;
import io.busbar.collectives.internal.schedule.Range;
import io.busbar.collectives.internal.sharedgpu.GpuLease;
import io.busbar.collectives.internal.sharedgpu.LeaseMapper;
import io.busbar.memory.DataType;
import io.busbar.memory.internal.cuda.GpuEvent;
import io.busbar.memory.internal.cuda.GpuStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.LongStream;
import org.jspecify.annotations.Nullable;

/**
 * Reductions within a team of ranks on one GPU. Processes take turns on a GPU, so only the leader
 * uses it: the others lend their memory, and one kernel reads all operands and writes all results.
 *
 * <p>All ranks of the group make each call, each with its own team. Where any leader cannot reach a
 * lease, the call changes nothing, and returns false on all. Not thread-safe.
 */
final class SharedGpuReduce implements AutoCloseable {
  private final NumericCollectives numeric;
  private final RankResources resources;
  private final int rank;

  /** The ranks that know this one's process. */
  private final Set<Integer> told = new HashSet<>();

  /** The process of each rank that has led this one, and else 0. */
  private final long[] processes;

  private @Nullable LeaseMapper borrower;
  private @Nullable GpuStream stream;

  /** Queues a leader's kernels, given the addresses of its team. Returns the last. */
  private interface Kernels {
    @Nullable GpuEvent queue(long[] inputs, long[] outputs);
  }

  /** What the rank at a place in the team has for the kernels to write. */
  private interface OutputBytes {
    long at(int place);
  }

  SharedGpuReduce(NumericCollectives numeric, RankResources resources) {
    this.numeric = numeric;
    this.resources = resources;
    rank = numeric.group().rank();
    processes = new long[numeric.group().size()];
  }

  /** Leaves the result at one place in the team, or at all if that is -1. */
  boolean reduce(
      CollectiveCall call, List<Integer> team, Elements data, ReduceOp op, int divisor, int place)
      throws IOException {
    return run(
        call,
        team,
        data,
        data.part(0, 0),
        unused -> 0,
        (inputs, none) -> {
          long[] targets = place < 0 ? inputs : new long[] {inputs[place]};
          return combine(op, data.type(), inputs, targets, data.count(), divisor);
        });
  }

  /** Copies the leader's numbers to the others. */
  boolean spread(CollectiveCall call, List<Integer> team, Elements data) throws IOException {
    return run(
        call,
        team,
        data,
        data.part(0, 0),
        unused -> 0,
        (inputs, none) -> {
          long[] targets = Arrays.copyOfRange(inputs, 1, inputs.length);
          return combine(
              ReduceOp.SUM, data.type(), Arrays.copyOf(inputs, 1), targets, data.count(), 1);
        });
  }

  /** The team must be all ranks, in their order. */
  boolean reduceScatter(
      CollectiveCall call,
      List<Integer> team,
      Elements all,
      Elements mine,
      BlockLayout blocks,
      ReduceOp op,
      int divisor)
      throws IOException {
    int width = all.type().bytes();
    return run(
        call,
        team,
        all,
        mine,
        place -> blocks.of(place).count() * width,
        (inputs, outputs) -> {
          GpuEvent last = null;
          for (int place = 0; place < outputs.length; place++) {
            Range block = blocks.of(place);
            long[] parts = LongStream.of(inputs).map(at -> at + block.start() * width).toArray();
            if (block.count() > 0) {
              last =
                  combine(
                      op, all.type(), parts, new long[] {outputs[place]}, block.count(), divisor);
            }
          }
          return last;
        });
  }

  /** Leaves the mappings if a kernel may still run. */
  @Override
  public void close() {
    if (stream != null) {
      stream.close();
    }
    if (borrower != null) {
      borrower.close();
    }
  }

  private boolean run(
      CollectiveCall call,
      List<Integer> team,
      Elements input,
      Elements output,
      OutputBytes outputBytes,
      Kernels kernels)
      throws IOException {
    if (team.size() == 1) {
      return numeric.holdsOnAll(call, true);
    } else if (team.get(0) != rank) {
      return follow(call, team.get(0), input, output);
    }
    borrower = borrower != null ? borrower : new LeaseMapper(resources.gpu().driver());
    long[] inputs = new long[team.size()];
    long[] outputs = new long[team.size()];
    inputs[0] = addressOf(input);
    outputs[0] = addressOf(output);
    byte[] leases = new byte[2 * GpuLease.BYTES];
    for (int place = 1; place < team.size(); place++) {
      int lender = team.get(place);
      if (told.add(lender)) {
        long[] process = {ProcessHandle.current().pid()};
        send(call, Elements.ofArray(process, DataType.LONG, 1), List.of(lender));
      }
      receive(call, Elements.ofArray(leases, DataType.BYTE, leases.length), lender);
      inputs[place] = borrower.reach(lender, leaseAt(leases, 0), input.bytes());
      outputs[place] = borrower.reach(lender, leaseAt(leases, 1), outputBytes.at(place));
    }
    boolean reached =
        LongStream.concat(LongStream.of(inputs), LongStream.of(outputs))
            .noneMatch(address -> address == LeaseMapper.NOWHERE);
    boolean done = numeric.holdsOnAll(call, reached);
    GpuEvent last = done ? kernels.queue(inputs, outputs) : null;
    if (last != null) {
      last.await();
    }
    borrower.giveBack();
    send(call, Elements.ofArray(new byte[1], DataType.BYTE, 1), team.subList(1, team.size()));
    return done;
  }

  private boolean follow(CollectiveCall call, int leader, Elements input, Elements output)
      throws IOException {
    if (processes[leader] == 0) {
      receive(
          call,
          Elements.ofArray(processes, DataType.LONG, processes.length).part(leader, 1),
          leader);
    }
    int[] executors = numeric.group().topology().executors();
    boolean inProcess = executors[leader] == executors[rank];
    byte[] described = new byte[2 * GpuLease.BYTES];
    List<GpuLease> leases =
        List.of(
            new GpuLease(input, inProcess, leaseAt(described, 0)),
            new GpuLease(output, inProcess, leaseAt(described, 1)));
    boolean done;
    try {
      send(call, Elements.ofArray(described, DataType.BYTE, described.length), List.of(leader));
      done = numeric.holdsOnAll(call, true);
      receive(call, Elements.ofArray(new byte[1], DataType.BYTE, 1), leader);
      if (done) {
        resources.countLeased(input.bytes() + output.bytes());
      }
    } catch (IOException | RuntimeException | Error e) {
      leases.forEach(lease -> lease.endWith(processes[leader]));
      throw e;
    }
    leases.forEach(GpuLease::end);
    return done;
  }

  private GpuEvent combine(
      ReduceOp op, DataType type, long[] operands, long[] targets, long count, int divisor) {
    stream = stream != null ? stream : resources.gpu().newStream();
    return stream.combine(Reducer.operatorOf(op), type, operands, targets, count, divisor);
  }

  private void send(CollectiveCall call, Elements message, List<Integer> to) throws IOException {
    numeric.pass(call, message, to, message, -1);
  }

  private void receive(CollectiveCall call, Elements message, int from) throws IOException {
    numeric.pass(call, message, List.of(), message, from);
  }

  private static ByteBuffer leaseAt(byte[] leases, int place) {
    return ByteBuffer.wrap(leases).slice(place * GpuLease.BYTES, GpuLease.BYTES);
  }

  private static long addressOf(Elements data) {
    return data.count() == 0 ? 0 : requireNonNull(data.buffer()).address() + data.inBuffer(0);
  }
}
