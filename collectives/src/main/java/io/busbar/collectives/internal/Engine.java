package io.busbar.collectives.internal;

import static java.util.Objects.requireNonNull;

import io.busbar.collectives.internal.Schedule.Step;
import io.busbar.memory.DataType;
import io.busbar.memory.MemoryKind;
import io.busbar.memory.internal.GpuStream;
import io.busbar.memory.internal.HostReduction;
import io.busbar.memory.internal.Operator;
import io.busbar.memory.internal.PooledBuffer;
import io.busbar.transport.internal.Label;
import io.busbar.transport.internal.Mailbox;
import io.busbar.transport.internal.Transfer;
import java.io.IOException;
import java.util.List;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** Runs any {@link Schedule} on any transport and memory kind, for one rank. Not thread-safe. */
final class Engine implements AutoCloseable {
  private static final long WAIT_SLICE_NANOS = TimeUnit.MILLISECONDS.toNanos(100);

  private final Group group;
  private final Mailbox mailbox;
  private final Memory memory;
  private final HostReduction hostReduction = new HostReduction();

  /** How many messages have gone to each rank, and been asked of each. The count is the tag. */
  private final int[] sent;

  private final int[] received;
  private @Nullable GpuStream stream;

  Engine(Group group, Mailbox mailbox, Memory memory) {
    this.group = group;
    this.mailbox = mailbox;
    this.memory = memory;
    sent = new int[group.size()];
    received = new int[group.size()];
  }

  /** Returns when {@code data} holds the result, on the GPU too. */
  void run(Call call, Schedule schedule, PooledBuffer data) throws IOException {
    Label label = call.label();
    for (List<Step> round : schedule.rounds()) {
      runRound(call, label, round, data);
    }
    data.awaitReadable();
  }

  private void runRound(Call call, Label label, List<Step> round, PooledBuffer data)
      throws IOException {
    Transfer[] transfers = new Transfer[round.size()];
    PooledBuffer[] buffers = new PooledBuffer[round.size()];
    try {
      for (int i = 0; i < transfers.length; i++) {
        Step step = round.get(i);
        buffers[i] =
            step.action() == Schedule.Action.REDUCE
                ? scratch(data.kind(), step.range().count() * call.elementBytes())
                : rangeOf(data, step, call);
        transfers[i] = start(step, label, buffers[i]);
      }
      for (int i = 0; i < transfers.length; i++) {
        await(call, label, round.get(i), transfers[i]);
      }
      for (int i = 0; i < transfers.length; i++) {
        if (round.get(i).action() == Schedule.Action.REDUCE && buffers[i].length() > 0) {
          try (PooledBuffer target = rangeOf(data, round.get(i), call)) {
            reduce(call, target, buffers[i]);
          }
        }
      }
    } finally {
      for (PooledBuffer buffer : buffers) {
        if (buffer != null) {
          buffer.close();
        }
      }
    }
  }

  private Transfer start(Step step, Label label, PooledBuffer buffer) throws IOException {
    int peer = step.peer();
    Group.Address address = group.addressOf(peer);
    return step.action() == Schedule.Action.SEND
        ? mailbox.send(
            address.peer(), address.mailbox(), tag(group.rank(), sent[peer]++), label, buffer)
        : mailbox.receive(address.peer(), tag(peer, received[peer]++), buffer);
  }

  private void await(Call call, Label label, Step step, Transfer transfer) throws IOException {
    long start = transfer.isDone() ? 0 : System.nanoTime();
    while (!isDone(call, label, step, transfer)) {
      group.whileWaiting(call, step.peer(), System.nanoTime() - start);
    }
  }

  private boolean isDone(Call call, Label label, Step step, Transfer transfer) throws IOException {
    IOException failure = null;
    try {
      if (!transfer.await(WAIT_SLICE_NANOS)) {
        return false;
      }
    } catch (IOException e) {
      failure = e;
    }
    if (transfer.length() >= 0 && !transfer.label().equals(label)) {
      throw new IOException(
          Call.disagreement(
              group.describe(step.peer()),
              Call.of(transfer.label()),
              group.describe(group.rank()),
              call));
    }
    if (failure != null) {
      throw new IOException(
          "rank " + step.peer() + " cannot be reached. " + failure.getMessage(), failure);
    }
    return true;
  }

  private void reduce(Call call, PooledBuffer target, PooledBuffer operand) {
    DataType type = requireNonNull(call.type());
    Operator operator =
        switch (requireNonNull(call.op())) {
          case SUM -> Operator.SUM;
          case MIN -> Operator.MIN;
          case MAX -> Operator.MAX;
        };
    if (target.kind() != MemoryKind.DEVICE) {
      hostReduction.reduce(operator, type, target, operand);
      return;
    }
    if (stream == null) {
      stream = target.gpu().newStream();
    }
    stream.reduce(operator, type, target, operand);
  }

  private PooledBuffer scratch(MemoryKind kind, long bytes) {
    return memory.poolOf(kind == MemoryKind.DEVICE ? kind : MemoryKind.HOST).allocate(bytes);
  }

  private static PooledBuffer rangeOf(PooledBuffer data, Step step, Call call) {
    return data.slice(
        step.range().start() * call.elementBytes(), step.range().count() * call.elementBytes());
  }

  /** Several ranks may share a peer, so the tag names the sender. */
  private static long tag(int sender, int message) {
    return (long) sender << 32 | Integer.toUnsignedLong(message);
  }

  @Override
  public void close() {
    mailbox.close();
    if (stream != null) {
      stream.close();
    }
  }
}
