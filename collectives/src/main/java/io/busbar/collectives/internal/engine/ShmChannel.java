package io.busbar.collectives.internal.engine;

import io.busbar.collectives.ReduceOp;
import io.busbar.collectives.internal.data.Elements;
import io.busbar.collectives.internal.group.CollectiveCall;
import io.busbar.collectives.internal.group.RankResources;
import io.busbar.collectives.internal.schedule.Schedule;
import io.busbar.collectives.internal.shm.Backoff;
import io.busbar.collectives.internal.shm.ShmRingBuffer;
import io.busbar.collectives.internal.shm.ShmRingBuffers;
import io.busbar.transport.internal.MessageLabel;
import java.io.IOException;
import java.util.List;
import java.util.concurrent.TimeUnit;

/**
 * Runs the steps between ranks of one host, through their {@link ShmRingBuffers}. It takes host
 * memory only. Not thread-safe.
 */
public final class ShmChannel implements AutoCloseable {
  private static final long CHECK_NANOS = TimeUnit.MILLISECONDS.toNanos(100);

  /** By then the group has said why a local peer has left, if it has. */
  private static final long UNMAPPED_NANOS = TimeUnit.SECONDS.toNanos(5);

  /** Bytes are counted in the executor's traffic in batches. */
  private static final long COUNT_BYTES = 1 << 20;

  private static final long DONE = Long.MAX_VALUE;

  private final RankMessenger wire;
  private final Reducer reducer;
  private final RankResources resources;
  private final ShmRingBuffers pipes;
  private final Backoff backoff = new Backoff();
  private final int[] executors;
  private final int ownExecutor;
  private final long maxCopiedBytes;

  /** How many bytes of each step of the round have been moved, or {@link #DONE}. */
  private long[] moved = new long[0];

  private long bytesInExecutor;
  private long bytesBetweenExecutors;

  public ShmChannel(RankMessenger wire, Reducer reducer, RankResources resources) {
    this.wire = wire;
    this.reducer = reducer;
    this.resources = resources;
    pipes =
        new ShmRingBuffers(
            wire.group.rank(), wire.group.inboxes(), resources.tuning().frameBytes());
    executors = wire.group.topology().executors();
    maxCopiedBytes = resources.tuning().sharedPieceBytes();
    ownExecutor = executors[wire.group.rank()];
  }

  boolean reaches(int rank) {
    return pipes.reach(rank);
  }

  public boolean reachesEveryone() {
    return pipes.reachEveryone();
  }

  /**
   * Returns whether a step of so many bytes with a local peer goes through its pipe. A large one
   * that is only copied goes as messages, which a local peer can read from a buffer without a
   * second copy.
   */
  boolean suits(CollectiveCall call, long bytes) {
    return call.op() != null || bytes <= maxCopiedBytes;
  }

  boolean takes(CollectiveCall call, Schedule.Step step, int width) {
    return pipes.reach(step.peer()) && suits(call, step.range().count() * width);
  }

  /** Runs a whole schedule, if this {@link #takes} all its steps. */
  public void run(
      CollectiveCall call, Schedule schedule, Elements input, Elements output, ReduceOp op)
      throws IOException {
    ScheduleEngine.copyOwnPart(schedule, input, output);
    List<Schedule.Round> rounds = schedule.rounds();
    for (int i = 0; i < rounds.size(); i++) {
      move(call, rounds.get(i), input, output, op, 0, DONE);
    }
  }

  /** Moves the bytes from one offset up to another of each step that this {@link #takes}. */
  void move(
      CollectiveCall call,
      Schedule.Round round,
      Elements input,
      Elements output,
      ReduceOp op,
      long from,
      long to)
      throws IOException {
    List<Schedule.Step> steps = round.steps();
    int width = output.type().bytes();
    int left = begin(call, steps, width, from);
    RankMessenger.Watchdog watchdog = null;
    for (long checkedNanos = 0; left > 0; ) {
      boolean hasMoved = false;
      // A reduction trails the sends of its range, and the reductions before it.
      long reducible = DONE;
      for (int i = 0; i < steps.size(); i++) {
        if (moved[i] == DONE) {
          continue;
        }
        Schedule.Step step = steps.get(i);
        long end = Math.min(to, step.range().count() * width);
        long bytes = Math.min(pipes.payloadBytes(), end - moved[i]);
        Schedule.Action action = step.action();
        if (round.repeatsPeers() && isBehindAnother(steps, i)) {
          reducible = action == Schedule.Action.REDUCE ? -1 : reducible;
          continue;
        }
        if (action.sends()
            ? send(call, step, action == Schedule.Action.SEND ? output : input, moved[i], bytes)
            : (action == Schedule.Action.RECEIVE || moved[i] < reducible)
                && receive(call, step, output, op, moved[i], bytes)) {
          hasMoved = true;
          moved[i] = moved[i] + bytes == end ? DONE : moved[i] + bytes;
          left -= moved[i] == DONE ? 1 : 0;
        }
        if (action == Schedule.Action.REDUCE || (round.inPlace() && action.sends())) {
          reducible = Math.min(reducible, moved[i]);
        }
      }
      if (hasMoved) {
        backoff.reset();
        checkedNanos = 0;
        watchdog = null;
        continue;
      }
      long waitedNanos = backoff.pause();
      if (waitedNanos - checkedNanos >= CHECK_NANOS) {
        checkedNanos = waitedNanos;
        Schedule.Step awaited = firstUnfinished(steps);
        watchdog = watchdog != null ? watchdog : wire.watchdog(call, awaited.peer(), resources);
        watchdog.check();
        checkMapped(awaited, waitedNanos);
      }
    }
  }

  /** Returns how many of the steps have something to move. An empty one does, so it is checked. */
  private int begin(CollectiveCall call, List<Schedule.Step> steps, int width, long from) {
    if (moved.length < steps.size()) {
      moved = new long[steps.size()];
    }
    int count = 0;
    for (int i = 0; i < steps.size(); i++) {
      Schedule.Step step = steps.get(i);
      boolean moves =
          takes(call, step, width) && (from == 0 || from < step.range().count() * width);
      moved[i] = moves ? from : DONE;
      if (moves) {
        wire.count(call, step);
        count++;
      }
    }
    return count;
  }

  private boolean send(
      CollectiveCall call, Schedule.Step step, Elements data, long offset, long bytes) {
    ShmRingBuffer pipe = pipes.to(step.peer());
    if (pipe == null || !pipe.hasRoom()) {
      return false;
    }
    MessageLabel label = call.label(step.range().count());
    data.read(step.range().start() * data.type().bytes() + offset, pipe.payload(bytes), bytes);
    pipe.publish(label.first(), label.second(), bytes);
    if (executors[step.peer()] != ownExecutor) {
      bytesBetweenExecutors += bytes;
    } else if (step.peer() != wire.group.rank()) {
      bytesInExecutor += bytes;
    }
    if (bytesInExecutor + bytesBetweenExecutors >= COUNT_BYTES) {
      countTraffic();
    }
    return true;
  }

  private boolean receive(
      CollectiveCall call, Schedule.Step step, Elements data, ReduceOp op, long offset, long bytes)
      throws IOException {
    ShmRingBuffer pipe = pipes.from(step.peer());
    if (pipe == null || !pipe.hasFrame()) {
      return false;
    }
    MessageLabel label = call.label(step.range().count());
    if (pipe.labelFirst() != label.first()
        || pipe.labelSecond() != label.second()
        || pipe.length() != bytes) {
      throw wire.disagreement(call, step, new MessageLabel(pipe.labelFirst(), pipe.labelSecond()));
    }
    long at = step.range().start() * data.type().bytes() + offset;
    if (step.action() == Schedule.Action.REDUCE) {
      reducer.onHost(op, data, at, pipe.payload(bytes), bytes);
    } else {
      data.write(at, pipe.payload(bytes), bytes);
    }
    pipe.release();
    return true;
  }

  private boolean isBehindAnother(List<Schedule.Step> steps, int index) {
    Schedule.Step step = steps.get(index);
    for (int i = 0; i < index; i++) {
      Schedule.Step other = steps.get(i);
      if (moved[i] != DONE
          && other.peer() == step.peer()
          && other.action().sends() == step.action().sends()) {
        return true;
      }
    }
    return false;
  }

  private Schedule.Step firstUnfinished(List<Schedule.Step> steps) {
    int i = 0;
    while (moved[i] == DONE) {
      i++;
    }
    return steps.get(i);
  }

  private void checkMapped(Schedule.Step step, long waitedNanos) throws IOException {
    if (waitedNanos > UNMAPPED_NANOS
        && (step.action().sends() ? pipes.to(step.peer()) : pipes.from(step.peer())) == null) {
      throw new IOException(
          "the memory that this rank shares with "
              + wire.group.describe(step.peer())
              + " cannot be mapped. Either has ended, or else set spark.busbar.transport=netty.");
    }
  }

  private void countTraffic() {
    resources.countPiped(bytesInExecutor, bytesBetweenExecutors);
    bytesInExecutor = 0;
    bytesBetweenExecutors = 0;
  }

  @Override
  public void close() {
    countTraffic();
    pipes.close();
  }
}
