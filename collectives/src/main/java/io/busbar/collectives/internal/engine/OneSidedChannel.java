package io.busbar.collectives.internal.engine;

import static java.util.Objects.requireNonNull;

import io.busbar.collectives.ReduceOp;
import io.busbar.collectives.internal.data.Elements;
import io.busbar.collectives.internal.group.CollectiveCall;
import io.busbar.collectives.internal.group.Group;
import io.busbar.collectives.internal.group.RankResources;
import io.busbar.collectives.internal.schedule.Schedule;
import io.busbar.memory.MemoryKind;
import io.busbar.memory.internal.RawMemory;
import io.busbar.memory.internal.pool.PooledBuffer;
import io.busbar.transport.internal.MemoryRegion;
import io.busbar.transport.internal.MessageLabel;
import io.busbar.transport.internal.Peer;
import io.busbar.transport.internal.Transfer;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.EnumSet;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Runs small schedules by one-sided writes: a rank puts its message in a slot that the receiver has
 * exposed to it, and then signals. Steps with its local peers go through their pipes. Not
 * thread-safe.
 *
 * <p>This serves only calls that no rank can finish before all have entered them, and that send at
 * most one message from one rank to another. So a writer is at most one such call ahead of its
 * reader, and two slots that take turns are enough. For the same reason the first call of each kind
 * can go by messages and expose the slots on its way: once it has ended, all are there.
 */
public final class OneSidedChannel implements AutoCloseable {
  /** A slot is a signal, which counts these calls, a label, and the payload. */
  private static final int LABEL = 8;

  private static final int LABEL_BYTES = 16;
  private static final int CACHE_LINE = 64;

  /** Schedules of one kind have the same peers. */
  public enum Kind {
    ALL_REDUCE,
    ALL_GATHER
  }

  private record Inbox(MemoryRegion region, PooledBuffer memory) {}

  private record Put(int to, Transfer transfer) {}

  private final RankMessenger wire;
  private final ScheduleEngine engine;
  private final ShmChannel pipes;
  private final Reducer reducer;
  private final RankResources resources;
  private final int payloadBytes;
  private final long slotBytes;
  private final @Nullable Inbox[] inboxes;
  private final Set<Kind> ready = EnumSet.noneOf(Kind.class);
  private final List<Put> puts = new ArrayList<>();

  /** A label and a payload on their way out, and then room for a copy of device memory. */
  private @Nullable PooledBuffer outbox;

  private long calls;

  public OneSidedChannel(
      RankMessenger wire,
      ScheduleEngine engine,
      ShmChannel pipes,
      Reducer reducer,
      RankResources resources) {
    this.wire = wire;
    this.engine = engine;
    this.pipes = pipes;
    this.reducer = reducer;
    this.resources = resources;
    payloadBytes = resources.tuning().slotBytes();
    slotBytes = (LABEL + LABEL_BYTES + payloadBytes + CACHE_LINE - 1L) / CACHE_LINE * CACHE_LINE;
    inboxes = new Inbox[wire.group.size()];
  }

  /**
   * As {@link ScheduleEngine#run}. Device memory is worked on in a copy, as a kernel would take
   * longer.
   */
  public void run(
      Kind kind,
      CollectiveCall call,
      Schedule schedule,
      Elements input,
      Elements output,
      ReduceOp op)
      throws IOException {
    Elements work = output;
    if (output.onDevice()) {
      work =
          Elements.ofBuffer(outbox(), output.type())
              .part((LABEL_BYTES + payloadBytes) / output.type().bytes(), output.count());
      if (schedule.copy() == null) {
        work.copyFrom(output);
      }
    }
    if (pipes.reachesEveryone()) {
      pipes.run(call, schedule, input, work, op);
    } else if (ready.add(kind)) {
      exposeFor(schedule);
      engine.run(call, schedule, input, work, op, payloadBytes, pipes);
    } else {
      calls = wire.nextSlotRun();
      ScheduleEngine.copyOwnPart(schedule, input, work);
      for (Schedule.Round round : schedule.rounds()) {
        runRound(call, round, work, op);
      }
    }
    output.copyFrom(work);
  }

  private PooledBuffer outbox() {
    if (outbox == null) {
      outbox = resources.poolOf(MemoryKind.HOST).allocate(LABEL_BYTES + 2L * payloadBytes);
    }
    return outbox;
  }

  private void exposeFor(Schedule schedule) throws IOException {
    for (Schedule.Round round : schedule.rounds()) {
      for (Schedule.Step step : round.steps()) {
        if (!step.action().sends() && !pipes.reaches(step.peer()) && inboxes[step.peer()] == null) {
          Peer writer = wire.group.addressOf(step.peer()).peer();
          PooledBuffer memory = resources.poolOf(MemoryKind.HOST).allocate(2 * slotBytes);
          memory.write(0, new long[] {0});
          memory.write(slotBytes, new long[] {0});
          inboxes[step.peer()] =
              new Inbox(wire.mailbox.expose(writer, step.peer(), memory), memory);
        }
      }
    }
  }

  /** All sends of a round have the same range. */
  private void runRound(CollectiveCall call, Schedule.Round round, Elements data, ReduceOp op)
      throws IOException {
    long slot = calls % 2 * slotBytes;
    puts.clear();
    for (Schedule.Step step : round.steps()) {
      if (step.action().sends() && !pipes.reaches(step.peer())) {
        put(call, step, data, slot);
      }
    }
    pipes.move(call, round, data, data, op, 0, payloadBytes);
    for (Schedule.Step step : round.steps()) {
      if (!step.action().sends() && !pipes.reaches(step.peer())) {
        long offset = step.range().start() * data.type().bytes();
        long bytes = step.range().count() * data.type().bytes();
        long payload = awaitPayload(call, step, call.label(step.range().count()), slot);
        if (step.action() == Schedule.Action.REDUCE) {
          reducer.onHost(op, data, offset, payload, bytes);
        } else {
          data.write(offset, payload, bytes);
        }
      }
    }
    for (Put put : puts) {
      wire.await(call, put.to, put.transfer);
      put.transfer.release();
    }
  }

  private void put(CollectiveCall call, Schedule.Step step, Elements data, long slot)
      throws IOException {
    PooledBuffer out = outbox();
    long bytes = step.range().count() * data.type().bytes();
    if (puts.isEmpty()) {
      MessageLabel label = call.label(step.range().count());
      RawMemory.putLong(out.address(), label.first());
      RawMemory.putLong(out.address() + Long.BYTES, label.second());
      data.read(step.range().start() * data.type().bytes(), out.address() + LABEL_BYTES, bytes);
    }
    Group.Address to = wire.group.addressOf(step.peer());
    long region = MemoryRegion.key(to.mailbox(), wire.group.rank());
    puts.add(
        new Put(
            step.peer(),
            wire.mailbox.putAndSignal(
                to.peer(), region, slot + LABEL, out, LABEL_BYTES + bytes, slot, calls)));
  }

  private long awaitPayload(CollectiveCall call, Schedule.Step step, MessageLabel label, long slot)
      throws IOException {
    Inbox inbox = requireNonNull(inboxes[step.peer()]);
    if (!inbox.region.pollSignal(slot, calls)) {
      Transfer signal = inbox.region.whenSignalled(slot, calls);
      wire.await(call, step.peer(), signal);
      signal.release();
    }
    if (inbox.region.signal(slot) != calls) {
      throw new IOException(
          wire.group.describe(step.peer())
              + " is two collectives ahead, and has overwritten this one.");
    }
    long address = inbox.memory.address() + slot + LABEL;
    long first = RawMemory.getLong(address);
    long second = RawMemory.getLong(address + Long.BYTES);
    if (first != label.first() || second != label.second()) {
      throw wire.disagreement(call, step, new MessageLabel(first, second));
    }
    return address + LABEL_BYTES;
  }

  /** The regions end with the mailbox, and hold the memory for as long as a peer may write. */
  @Override
  public void close() {
    Arrays.stream(inboxes).filter(Objects::nonNull).forEach(inbox -> inbox.memory.close());
    if (outbox != null) {
      outbox.close();
    }
  }
}
