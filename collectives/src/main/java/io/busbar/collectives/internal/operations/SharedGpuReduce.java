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
 * Reduces within a group of ranks that share one GPU. CUDA time-slices a GPU among processes, so
 * only the group's leader uses it. The other ranks lease their buffers to the leader, whose one
 * kernel reads all inputs and writes all outputs.
 *
 * <p>All ranks of the communicator make each call, each with its own group. If any leader cannot
 * map a leased buffer, the call changes nothing, and returns false on all ranks. Not thread-safe.
 */
final class SharedGpuReduce implements AutoCloseable {
  private final NumericCollectives numeric;
  private final RankResources resources;
  private final int rank;

  /** The ranks that know this one's process. */
  private final Set<Integer> knowOwnPid = new HashSet<>();

  /** The process of each rank that has led this one, and else 0. */
  private final long[] processes;

  private @Nullable LeaseMapper mapper;
  private @Nullable GpuStream stream;

  /** Queues a leader's kernels, given the addresses of its members' buffers. Returns the last. */
  private interface Kernels {
    @Nullable GpuEvent queue(long[] inputs, long[] outputs);
  }

  /** The size of the output of the member at an index. */
  private interface OutputBytes {
    long at(int index);
  }

  SharedGpuReduce(NumericCollectives numeric, RankResources resources) {
    this.numeric = numeric;
    this.resources = resources;
    rank = numeric.group().rank();
    processes = new long[numeric.group().size()];
  }

  /** Leaves the result with the member at an index, or with all if that is -1. */
  boolean reduce(
      CollectiveCall call,
      List<Integer> members,
      Elements data,
      ReduceOp op,
      int divisor,
      int index)
      throws IOException {
    return run(
        call,
        members,
        data,
        data.part(0, 0),
        unused -> 0,
        (inputs, none) -> {
          long[] targets = index < 0 ? inputs : new long[] {inputs[index]};
          return combine(op, data.type(), inputs, targets, data.count(), divisor);
        });
  }

  /** Copies the leader's numbers to the others. */
  boolean broadcast(CollectiveCall call, List<Integer> members, Elements data) throws IOException {
    return run(
        call,
        members,
        data,
        data.part(0, 0),
        unused -> 0,
        (inputs, none) -> {
          long[] targets = Arrays.copyOfRange(inputs, 1, inputs.length);
          return combine(
              ReduceOp.SUM, data.type(), Arrays.copyOf(inputs, 1), targets, data.count(), 1);
        });
  }

  /** The members must be all ranks, in their order. */
  boolean reduceScatter(
      CollectiveCall call,
      List<Integer> members,
      Elements all,
      Elements mine,
      BlockLayout blocks,
      ReduceOp op,
      int divisor)
      throws IOException {
    int width = all.type().bytes();
    return run(
        call,
        members,
        all,
        mine,
        index -> blocks.of(index).count() * width,
        (inputs, outputs) -> {
          GpuEvent last = null;
          for (int index = 0; index < outputs.length; index++) {
            Range block = blocks.of(index);
            long[] parts = LongStream.of(inputs).map(at -> at + block.start() * width).toArray();
            if (block.count() > 0) {
              last =
                  combine(
                      op, all.type(), parts, new long[] {outputs[index]}, block.count(), divisor);
            }
          }
          return last;
        });
  }

  /** If a kernel may still run, closing the stream throws, and the mappings stay. */
  @Override
  public void close() {
    if (stream != null) {
      stream.close();
    }
    if (mapper != null) {
      mapper.close();
    }
  }

  private boolean run(
      CollectiveCall call,
      List<Integer> members,
      Elements input,
      Elements output,
      OutputBytes outputBytes,
      Kernels kernels)
      throws IOException {
    if (members.size() == 1) {
      return numeric.isTrueOnAllRanks(call, true);
    } else if (members.get(0) != rank) {
      return leaseToLeader(call, members.get(0), input, output);
    }
    mapper = mapper != null ? mapper : new LeaseMapper(resources.gpu().driver());
    long[] inputs = new long[members.size()];
    long[] outputs = new long[members.size()];
    inputs[0] = addressOf(input);
    outputs[0] = addressOf(output);
    byte[] leases = new byte[2 * GpuLease.BYTES];
    for (int index = 1; index < members.size(); index++) {
      int owner = members.get(index);
      if (knowOwnPid.add(owner)) {
        long[] process = {ProcessHandle.current().pid()};
        send(call, Elements.ofArray(process, DataType.LONG, 1), List.of(owner));
      }
      receive(call, Elements.ofArray(leases, DataType.BYTE, leases.length), owner);
      inputs[index] = mapper.reach(owner, leaseAt(leases, 0), input.bytes());
      outputs[index] = mapper.reach(owner, leaseAt(leases, 1), outputBytes.at(index));
    }
    boolean reached =
        LongStream.concat(LongStream.of(inputs), LongStream.of(outputs))
            .noneMatch(address -> address == LeaseMapper.UNREACHABLE);
    boolean done = numeric.isTrueOnAllRanks(call, reached);
    GpuEvent last = done ? kernels.queue(inputs, outputs) : null;
    if (last != null) {
      last.await();
    }
    mapper.releaseLeases();
    send(call, Elements.ofArray(new byte[1], DataType.BYTE, 1), members.subList(1, members.size()));
    return done;
  }

  private boolean leaseToLeader(CollectiveCall call, int leader, Elements input, Elements output)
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
      done = numeric.isTrueOnAllRanks(call, true);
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
    numeric.sendReceive(call, message, to, message, -1);
  }

  private void receive(CollectiveCall call, Elements message, int from) throws IOException {
    numeric.sendReceive(call, message, List.of(), message, from);
  }

  private static ByteBuffer leaseAt(byte[] leases, int index) {
    return ByteBuffer.wrap(leases).slice(index * GpuLease.BYTES, GpuLease.BYTES);
  }

  private static long addressOf(Elements data) {
    return data.count() == 0 ? 0 : requireNonNull(data.buffer()).address() + data.inBuffer(0);
  }
}
